package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"reprise/internal/trace"
)

// made is what an import or a recording wrote.
type made struct {
	*outcome
	path   string
	corpus *trace.Corpus
}

func (l *lab) importPaths(args ...string) *made {
	l.Helper()
	path := filepath.Join(l.TempDir(), "out.jsonl")
	return l.reprise(append([]string{"traces", "import", "--out", path}, args...)...).exits(0).wrote(path)
}

// importRows fails if a row is bad.
func (l *lab) importRows(rows ...string) *made {
	l.Helper()
	return l.importPaths(l.file("log.jsonl", strings.Join(rows, "\n")), "--strict")
}

func (o *outcome) wrote(path string) *made {
	o.Helper()
	traces, problems := trace.ReadFiles(o.T.Context(), []string{path}, trace.Options{})
	if errors, _ := problems.Split(); len(errors) > 0 {
		o.Fatal(errors)
	}
	return &made{o, path, trace.NewCorpus(traces)}
}

func (m *made) text() string {
	text, _ := os.ReadFile(m.path)
	return string(text)
}

// each writes something of every request: traces between bars, and a trace's subagents after plus signs.
func (m *made) each(describe func(r *trace.Request) any) string {
	var traces []string
	for _, t := range m.corpus.Traces {
		var streams []string
		for _, s := range t.Streams {
			var requests []string
			for i := range s.Requests {
				requests = append(requests, fmt.Sprint(describe(&s.Requests[i])))
			}
			streams = append(streams, strings.Join(requests, " "))
		}
		traces = append(traces, strings.Join(streams, " + "))
	}
	return strings.Join(traces, " | ")
}

// prompts checks the sessions by the lengths of their prompts.
func (m *made) prompts(want string) *made {
	m.Helper()
	m.equal("prompts", m.each(func(r *trace.Request) any { return r.In }), want)
	return m
}

func (m *made) replies(want string) *made {
	m.Helper()
	m.equal("replies", m.each(func(r *trace.Request) any { return r.Out }), want)
	return m
}

// times checks each request's start and duration.
func (m *made) times(want string) *made {
	m.Helper()
	m.equal("times", m.each(func(r *trace.Request) any { return fmt.Sprint(r.Start, "/", r.APITime) }), want)
	return m
}

// reuses checks the ideal cached tokens, in blocks of 64.
func (m *made) reuses(blocks int) *made {
	m.Helper()
	m.equal("reusable blocks", float64(m.corpus.Sum(0).IdealCachedTokens)/64, float64(blocks))
	return m
}

// said is a message of exactly 256 bytes a block with its template, so that it counts as 64 tokens a block.
func said(role, topic string, blocks int) string {
	text := strings.Repeat(topic+" ", blocks*256)[:blocks*256-16]
	return fmt.Sprintf(`{"role":%q,"content":%q}`, role, text)
}

// asked is a row for a request that takes one second. The fields come first in it.
func asked(second, tokens int, fields string, messages ...string) string {
	const row = `{%s"timestamp":%d,"duration":1,"usage":{"prompt_tokens":%d,"completion_tokens":10},"messages":[%s]}`
	return fmt.Sprintf(row, fields, second, tokens, strings.Join(messages, ","))
}

// counted is a row of LiteLLM's log without text.
func counted(second, tokens, cached int, fields string) string {
	const row = `{%s"call_type":"acompletion","startTime":%d,"endTime":%[2]d.5,"trace_id":"t%[2]d",` +
		`"prompt_tokens":%d,"completion_tokens":10,"messages":[{"role":"user","content":"redacted-by-litellm"}],` +
		`"metadata":{"usage_object":{"prompt_tokens_details":{"cached_tokens":%d}}}}`
	return fmt.Sprintf(row, fields, second, tokens, cached)
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}
