//go:build real

package real

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprise/internal/trace"
)

func needTraffic(t *testing.T) {
	if os.Getenv("REPRISE_TRAFFIC") == "" {
		t.Skip("test/traffic.sh runs it")
	}
}

// sessionsOf lists the prompt and reply lengths of each trace.
func sessionsOf(c *trace.Corpus) (sessions [][][2]int) {
	for _, t := range c.Traces {
		var requests [][2]int
		for _, r := range t.ByStart() {
			requests = append(requests, [2]int{r.In, r.Out})
		}
		sessions = append(sessions, requests)
	}
	return sessions
}

// converse runs test/traffic/clients.py, and returns the lengths that its libraries saw.
func converse(t *testing.T, env string, args ...string) (sessions [][][2]int) {
	command := append([]string{"env", env, installed(t, "traffic/bin/python"), "../traffic/clients.py"}, args...)
	var counts []struct{ Conversation, In, Out int }
	if err := json.Unmarshal(output(t, 0, command...), &counts); err != nil || len(counts) < 9 {
		t.Fatal(err, counts)
	}
	for _, c := range counts {
		if c.Conversation == len(sessions) {
			sessions = append(sessions, nil)
		}
		sessions[c.Conversation] = append(sessions[c.Conversation], [2]int{c.In, c.Out})
	}
	return sessions
}

func importTraffic(t *testing.T, paths ...string) *trace.Corpus {
	out := filepath.Join(t.TempDir(), "imported.jsonl")
	t.Logf("%s", reprise(t, 0, append([]string{"traces", "import", "--strict", "--out", out}, paths...)...))
	return readTraces(t, out)
}

func sameSessions(t *testing.T, want [][][2]int, got *trace.Corpus) {
	t.Helper()
	if diff := cmp.Diff(want, sessionsOf(got)); diff != "" {
		t.Error(diff)
	}
}

func TestTrafficOfRealClients(t *testing.T) {
	needTraffic(t)
	url := startVLLM(t, nil, "--enable-auto-tool-choice", "--tool-call-parser", "hermes")
	const capture = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="

	t.Run("official clients", func(t *testing.T) {
		proxy := startRecording(t, url)
		sameSessions(t, converse(t, "DO_NOT_TRACK=1", "clients", proxy.url), proxy.stop(t))
	})
	t.Run("LiteLLM", func(t *testing.T) {
		log := filepath.Join(t.TempDir(), "litellm.jsonl")
		sameSessions(t, converse(t, "LITELLM_LOCAL_MODEL_COST_MAP=True", "litellm", url, log), importTraffic(t, log))
	})
	t.Run("spans with text", func(t *testing.T) {
		spans := filepath.Join(t.TempDir(), "spans.jsonl")
		want := converse(t, capture+"SPAN_ONLY", "spans", url, spans)
		sameSessions(t, want, importTraffic(t, spans))
		sameSessions(t, want, importTraffic(t, spans+".console"))
	})
	t.Run("spans without text", func(t *testing.T) {
		spans := filepath.Join(t.TempDir(), "spans.jsonl")
		var want int64
		for _, session := range converse(t, capture+"NO_CONTENT", "spans", url, spans) {
			want += int64(session[0][0] + session[1][0] + session[2][0])
		}
		got := importTraffic(t, spans)
		if got.Sum(0).InputTokens != want || got.Traces[0].Sharing != trace.SharingFromCounts {
			t.Errorf("%+v from %s, want %d tokens", got.Sum(0), got.Traces[0].Sharing, want)
		}
	})
	t.Run("Codex", func(t *testing.T) { recordCodex(t, url) })
}

// recordCodex holds two sessions, and compares the recording with what Codex itself wrote down.
func recordCodex(t *testing.T, url string) {
	proxy := startRecording(t, url)
	home := t.TempDir()
	settings := fmt.Sprintf(`model = "standin"
model_provider = "local"
web_search = "disabled"
[model_providers.local]
name = "local"
base_url = "%s/v1"
env_key = "LOCAL_KEY"
`, proxy.url)
	os.WriteFile(filepath.Join(home, "config.toml"), []byte(settings), 0o666)
	programs, _ := filepath.Glob(installed(t, "traffic/node_modules/@openai/codex-*/vendor/*/bin/codex"))
	for _, args := range []string{"Hello", "resume --last More", "resume --last Again", "Hi", "resume --last More"} {
		command := append([]string{"exec", "--skip-git-repo-check"}, strings.Fields(args)...)
		codex := exec.CommandContext(t.Context(), programs[0], command...)
		codex.Dir = home
		codex.Env = []string{"HOME=" + home, "CODEX_HOME=" + home, "PATH=/usr/bin:/bin", "LOCAL_KEY=none"}
		if said, err := codex.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, said)
		}
	}
	recorded, rollouts := proxy.stop(t), importTraffic(t, filepath.Join(home, "sessions"))
	sameSessions(t, sessionsOf(rollouts), recorded)
	if total := recorded.Sum(0); total.Traces != 2 || total.Requests != 5 {
		t.Errorf("%+v", total)
	}
}

// The rows are from real sessions, in the documents of daaain/claude-code-log. jq counts them apart from reprise.
func TestTrafficOfPublicTranscripts(t *testing.T) {
	needTraffic(t)
	files, _ := filepath.Glob(installed(t, "traffic/claude_code_log-*/dev-docs/messages/claude-code/*/*.jsonl"))
	samples, _ := filepath.Glob("../../internal/cli/testdata/traffic/claude-code/*.jsonl")
	files = append(files, samples...)
	const query = `map(.message? | select(.usage)) | group_by(.id) | map({
		In: (last.usage | .input_tokens + .cache_read_input_tokens + .cache_creation_input_tokens),
		Out: last.usage.output_tokens, IsFinal: (last.stop_reason != null),
		Bytes: (map(.content[] | .text, .thinking, .name, .input | values | tojson | utf8bytelength) | add)})`
	var replies []struct {
		In, Out, Bytes int
		IsFinal        bool
	}
	if err := json.Unmarshal(output(t, 0, append([]string{"jq", "-s", query}, files...)...), &replies); err != nil {
		t.Fatal(err)
	}
	// No two of these prompts have the same length.
	imported := map[int]int{}
	for _, session := range importTraffic(t, files...).Traces {
		for request := range session.All() {
			imported[int(request.In)] = int(request.Out)
		}
	}
	if len(imported) != len(replies) || len(replies) < 20 {
		t.Errorf("%d requests are imported, and jq counts %d", len(imported), len(replies))
	}
	for _, reply := range replies {
		// A count that is not final may give way to the text's size, and must if it is a hundredth of that.
		least, most := reply.Out, reply.Out
		if !reply.IsFinal {
			most = max(most, reply.Bytes/4)
		}
		if reply.Bytes > 100*reply.Out {
			least = reply.Bytes / 8
		}
		if out := imported[reply.In]; out < least || out > most {
			t.Errorf("the reply to %d tokens has %d, and not %d to %d", reply.In, out, least, most)
		}
	}
}
