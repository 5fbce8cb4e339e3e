package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"reprise/internal/base/textfile"
	"reprise/test/mock"
)

const samples = "testdata/traffic/"

// The lengths are those that the clients saw while the files were written.
func TestImportOfRealGatewaysAndSpans(t *testing.T) {
	const long, short = "392 506 620", "392 495 598"
	inLab(t, func(l *lab) {
		l.importPaths(samples + "litellm.jsonl").
			prompts(strings.Join([]string{long, long, short}, " | ")).replies("32 32 32 | 32 32 32 | 20 20 20")
		spans := l.importPaths(samples + "spans.jsonl.gz").
			prompts(strings.Join([]string{long, long, long, long, short, short}, " | "))
		// These are the same spans again.
		l.importPaths(samples+"spans-console.json.gz", samples+"spans.jsonl.gz").
			reuses(int(spans.corpus.Sum(0).IdealCachedTokens/64)).exits(0, "18 read before")
	})
}

func TestImportOfRealTranscripts(t *testing.T) {
	inLab(t, func(l *lab) {
		// 3 + 11,167 + 12,610 tokens, and 3 + 15,113. Seven rows hold the two replies. The second was written with a
		// count of 1, and has 156 bytes of text and 78 in three calls of tools.
		l.importPaths(samples+"claude-code").prompts("23780 + 15116").replies("278 + 59").
			times("0/4.952 + 394.8/0.764").exits(0, "32.4% recorded", "1 request had a reply length far below")
		// A request ends with its last item, and not with its counts, which wait for the tools.
		l.importPaths(samples + "codex").prompts("10264 10350 10454 10606 + 8080 8167").replies("17 18 20 22 + 20 21").
			times("0/0.376 1.511/0.341 1.905/0.354 6.37/0.329 + 1.947/0.34 3.379/0.338")
	})
}

func claudeRow(second int, kind, fields string) string {
	return fmt.Sprintf(`{"type":%q,"sessionId":"s","timestamp":"2026-01-01T00:00:%02dZ"%s}`, kind, second, fields)
}

func claudeReply(second int, id string, fresh, cached int, fields string) string {
	const message = `,"message":{"id":%q,"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":9}}`
	return claudeRow(second, "assistant", fmt.Sprintf(message, id, fresh, cached)+fields)
}

func TestAReplyOfAnUnknownTypeIsNotLostInSilence(t *testing.T) {
	inLab(t, func(l *lab) {
		misspelt := strings.Replace(claudeReply(2, "b", 64, 0, ""), "assistant", "Assistant", 1)
		path := l.file("log.jsonl", claudeReply(1, "a", 64, 0, "")+"\n"+misspelt)
		l.reprise("traces", "import", path, "--strict", "--out", filepath.Join(l.TempDir(), "t.jsonl")).exits(2, "line 2: type")
	})
}

func TestClaudeCodeCompactsAndResumes(t *testing.T) {
	inLab(t, func(l *lab) {
		rows := []string{
			claudeRow(0, "user", ""), claudeReply(1, "a", 6400, 0, ""),
			claudeRow(2, "user", `,"isSidechain":true,"uuid":"x"`),
			claudeRow(2, "user", `,"isSidechain":true,"uuid":"y"`),
			claudeReply(3, "x1", 640, 0, `,"isSidechain":true,"parentUuid":"x","uuid":"x1"`),
			claudeReply(4, "y1", 60, 640, `,"isSidechain":true,"parentUuid":"y","uuid":"y1"`),
			`{"type":"a-new-kind-of-row"}`,
			claudeRow(5, "system", `,"subtype":"compact_boundary"`), claudeReply(7, "b", 5720, 1280, ""),
			claudeRow(8, "assistant", `,"message":{"id":"e","model":"<synthetic>"}`),
		}
		l.importRows(rows...).prompts("6400 7000 + 640 + 700").times("0/1 5/2 + 2/1 + 2/2").reuses(10 + 20)

		// A resumed session starts with a copy of the old one, under a new id.
		resumed := strings.ReplaceAll(strings.Join(append(rows, claudeReply(9, "c", 8000, 0, "")), "\n"), `"s"`, `"r"`)
		l.importPaths(l.file("a.jsonl", strings.Join(rows, "\n")), l.file("b.jsonl", resumed)).
			prompts("6400 7000 8000 + 640 + 700").reuses(10 + 20 + 109)
	})
}

func TestCodexCountsEachRequestOnce(t *testing.T) {
	row := func(second int, kind, payload string) string {
		return fmt.Sprintf(`{"timestamp":"2026-01-01T00:00:%02dZ","type":%q,"payload":{%s}}`, second, kind, payload)
	}
	count := func(second, total, last int) string {
		const info = `"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},` +
			`"last_token_usage":{"input_tokens":%d,"cached_input_tokens":64,"output_tokens":5}}`
		return row(second, "event_msg", fmt.Sprintf(info, total, last))
	}
	inLab(t, func(l *lab) {
		// Older versions write a reply's items after its counts.
		parent := strings.Join([]string{
			row(0, "session_meta", `"id":"p"`), row(1, "response_item", `"role":"user"`),
			row(1, "event_msg", `"type":"token_count","info":null`), count(3, 640, 640), count(4, 640, 640),
			row(8, "response_item", `"type":"function_call"`), row(8, "response_item", `"type":"function_call_output"`),
			count(9, 20_000_000, 700), "",
		}, "\n")
		fork := row(20, "session_meta", `"id":"f","forked_from_id":"p"`) + "\n" + parent +
			row(21, "response_item", `"role":"user"`) + "\n" + count(22, 20_000_800, 800)
		l.importPaths(l.file("1.jsonl", parent), l.file("2.jsonl", fork), "--strict").
			prompts("640 700 800").times("0/2 7/1 20/1").reuses(10 + 10)
	})
}

func TestSpansOfAgentsAndFailuresAreNoRequests(t *testing.T) {
	span := func(second int, operation, attributes string) string {
		const text = `{"trace_id":"t","start_time":%d,"end_time":%[1]d.5,"attributes":{"gen_ai.operation.name":%q,` +
			`"gen_ai.usage.output_tokens":7,%s}}`
		return fmt.Sprintf(text, second, operation, attributes)
	}
	const second = `"gen_ai.usage.input_tokens":100,"gen_ai.usage.cache_read.input_tokens":6400,` +
		`"gen_ai.response.id":"r"`
	inLab(t, func(l *lab) {
		l.importRows(`{"spans":[`+strings.Join([]string{
			span(0, "invoke_agent", `"gen_ai.usage.input_tokens":9999`),
			span(1, "chat", `"gen_ai.usage.input_tokens":6400,"gen_ai.input.messages":"[{\"role\":\"us"`),
			span(2, "chat", `"gen_ai.usage.input_tokens":6500,"error.type":"timeout"`),
			span(3, "chat", second), span(3, "chat", second),
		}, ",")+`]}`).prompts("6400 6500").reuses(100).exits(0, "1 failed, 1 not for a chat model")
	})
}

func TestSuspectRowsAreNamedAndKept(t *testing.T) {
	inLab(t, func(l *lab) {
		const id = `"session_id":"s",`
		m := l.importRows(counted(0, 6400, 0, id), counted(1, 13000, 0, id), counted(2, 6600, 0, id)).
			prompts("6400 13000 6600")
		m.exits(0, "log.jsonl: line 2: suspect", "1 request had a prompt that doubled")

		spans := l.file("spans.jsonl", `{"start_time":1,"attributes":{"tokens":5}}`)
		l.reprise("traces", "import", spans, "--out", m.path+".gz").exits(2, "1 span had neither gen_ai.usage")
	})
}

func TestTheOrderOfPathsDoesNotMatter(t *testing.T) {
	inLab(t, func(l *lab) {
		a := l.file("a.jsonl", `{"messages":[`+rules+`,`+user("a")+`]}`)
		b := l.file("b.jsonl", `{"messages":[`+rules+`,`+user("a")+`,`+replied+`,`+user("b")+`]}`)
		l.equal("traces", l.importPaths(b, a).prompts("768 960").text(), l.importPaths(a, b).text())
	})
}

func TestTheManualsExamplesImport(t *testing.T) {
	examplesIn := func(text string) [][]string {
		return regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(text, -1)
	}
	page, _ := os.ReadFile("../../docs/traces.md")
	rules, _ := os.ReadFile("../../docs/dev/imports.md")
	traces, logs, _ := strings.Cut(string(page)+string(rules), "## What is imported")
	inLab(t, func(l *lab) {
		l.equal("examples of logs", len(examplesIn(logs)), 7)
		for _, example := range examplesIn(logs) {
			l.importRows(example[1]).prompts("1200").replies("40").times("0/2.5").exits(0, "85.3% recorded")
		}
		l.equal("examples of traces", len(examplesIn(traces)), 6)
		for _, example := range examplesIn(traces) {
			path := l.file("t.jsonl", example[1])
			l.reprise("traces", "validate", path, "--strict").exits(0, "2 requests")
		}
	})
}

func TestBadRowsAreNamedAndLeftOut(t *testing.T) {
	good := asked(0, 768, "", rules, user("a"))
	inLab(t, func(l *lab) {
		path := l.file("log.jsonl", strings.Join([]string{
			"Exported on Monday",
			good,
			`{"messages":[{"role":"user","content":"torn`,
			`{"messages":`, // which takes the next row for its value
			strings.Replace(good, `"prompt_tokens":768`, `"prompt_tokens":-1`, 1),
			"",
			strings.Replace(good, `"timestamp":0`, `"timestamp":"noon"`, 1),
			`{"request":{"messages":7}}`,
			`{"some":"thing"}`,
			strings.Repeat("[", 20000),
			asked(5, 769, "", rules, user("b")),
			good[:100],
		}, "\r\n"))
		var report struct {
			Problems []struct {
				File, Field string
				Line        int
			}
		}
		m := l.importPaths(path, "--json").prompts("768 | 769")
		json.Unmarshal([]byte(m.stdout), &report)
		var places []string
		for _, p := range report.Problems {
			l.equal("file", p.File, path)
			places = append(places, fmt.Sprint(p.Line, p.Field))
		}
		l.equal("places", fmt.Sprint(places), "[1 3 4 5usage.prompt_tokens 7timestamp 8request.messages 9 10 12]")

		out := filepath.Join(l.TempDir(), "out.jsonl")
		l.reprise("traces", "import", path, "--strict", "--out", out).exits(2, "line 7: timestamp")
		traces := l.file("t.jsonl", mock.Sessions(1, 1, 1))
		l.reprise("traces", "import", traces, "--out", out).exits(2, "a trace already")
		l.reprise("traces", "import", l.TempDir(), "--out", out).exits(2, "no request")
		packed, _ := os.ReadFile(samples + "spans-console.json.gz")
		l.reprise("traces", "import", l.file("cut.json.gz", string(packed[:2000])), "--out", out).exits(2, "cut off")
		l.equal("something was written", holdsData(out), false)

		before := m.text()
		l.reprise("traces", "import", samples+"codex", "--out", m.path).exits(2, "exists")
		l.equal("the old file", m.text(), before)
	})
}

var spared = regexp.MustCompile(`(?i)type$|time|^(key|role|intValue)$`)

// marked puts a mark into every string of some JSON, and adds a marked field to every object. It spares the
// strings that tell a reader what a row is, and times.
func marked(value any, name string) any {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			value[name] = marked(field, name)
		}
		value["MARKED name"] = "MARKED value"
	case []any:
		for i := range value {
			value[i] = marked(value[i], name)
		}
	case string:
		var inner []any
		if json.Unmarshal([]byte(value), &inner) == nil {
			encoded, _ := json.Marshal(marked(inner, name))
			return string(encoded)
		}
		if !spared.MatchString(name) && value != "chat" {
			return "MARKED" + value
		}
	}
	return value
}

func TestNothingOfTheTrafficReachesTheOutput(t *testing.T) {
	inLab(t, func(l *lab) {
		dir := filepath.Join(l.TempDir(), "MARKED folder")
		os.Mkdir(dir, 0o777)
		texts := []string{asked(0, 768, `"session_id":"s","agent_id":"a","model":"m",`, rules, user("a"))}
		for _, name := range []string{"litellm.jsonl", "spans.jsonl.gz", "claude-code/main.jsonl",
			"claude-code/agent-c8d9b115.jsonl", "codex/rollout-1.jsonl", "codex/rollout-2.jsonl"} {
			text, _ := textfile.ReadAll(samples+name, 1<<20)
			texts = append(texts, string(text))
		}
		for i, text := range texts {
			var rows []byte
			for line := range strings.Lines(text) {
				var row any
				json.Unmarshal([]byte(line), &row)
				encoded, _ := json.Marshal(marked(row, ""))
				rows = append(append(rows, encoded...), '\n')
			}
			os.WriteFile(filepath.Join(dir, fmt.Sprint("MARKED", i, ".jsonl")), rows, 0o666)
		}
		// A message has to name a bad row's file, but nothing in the row.
		bad := l.file("bad.jsonl", strings.Join([]string{
			texts[0], `{"MARKED":MARKED}`, `{"MARKED":"\MARKED"}`, `"MARKED"`, `{"MARKED":1}`,
			`{"messages":["a"],"timestamp":"MARKED"}`, `{"messages":["a"],"usage":{"input_tokens":"MARKED"}}`,
			`{"messages":{"MARKED":1}}`, `{"request":"MARKED"}`, `{"input":"a","usage":["MARKED"]}`,
			`{"messages":["a"],"response":{"choices":{"MARKED":"MARKED"}}}`, `{"MARKED":"MARK`,
		}, "\n"))
		for _, flag := range []string{"--json=true", "--json=false"} {
			m := l.importPaths(dir, bad, flag)
			l.equal("requests", m.corpus.Sum(0).Requests, 1+9+18+2+6+1)
			l.holdsNoText(m.text())
			l.equal("marks in the report", strings.Count(m.stdout+m.stderr, "MARK"), 0)
		}
	})
}

// holdsNoText checks that every string in a trace is one of the format's own, and that no time is of a real day.
func (l *lab) holdsNoText(traces string) {
	l.Helper()
	own := regexp.MustCompile(`^"(id|models?|imported|block_size|hash_id_(scope|space)|local|global|[0-9a-f]{16}|` +
		`sharing_from|text|counts|lengths_from|estimates|(tool|system)_tokens|requests|t|type|s|in|out|` +
		`(api|think)_time|hash_ids|(session|agent)_\d+|session_start|subagent(_type)?|agent_id|status|completed|duration_ms)"$`)
	for _, text := range regexp.MustCompile(`"[^"]*"|[:,]\d{9}`).FindAllString(traces, -1) {
		if !own.MatchString(text) {
			l.Errorf("the traces hold %s", text)
		}
	}
}
