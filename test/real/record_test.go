//go:build real

package real

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprise/internal/trace"
)

// recording is a running `reprise record`.
type recording struct {
	url, out string
	cmd      *exec.Cmd
	stdout   *bufio.Reader
	stderr   bytes.Buffer
}

func startRecording(t *testing.T, upstream string) *recording {
	r := &recording{out: filepath.Join(t.TempDir(), "recorded.jsonl")}
	r.cmd = exec.CommandContext(t.Context(), setting(t, "REPRISE"),
		"record", "--listen", "0", "--upstream", upstream, "--out", r.out)
	r.cmd.Stderr = &r.stderr
	stdout, _ := r.cmd.StdoutPipe()
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	r.stdout = bufio.NewReader(stdout)
	line, _ := r.stdout.ReadString('\n')
	r.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line)
	if r.url == "" || r.url == upstream {
		t.Fatalf("it does not listen on loopback: %q", line)
	}
	return r
}

// stop ends it as Ctrl-C does, and returns its traces.
func (r *recording) stop(t *testing.T) *trace.Corpus {
	r.cmd.Process.Signal(os.Interrupt)
	report, _ := io.ReadAll(r.stdout)
	if err := r.cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &r.stderr)
	}
	t.Logf("%s", report)
	return readTraces(t, r.out)
}

func readTraces(t *testing.T, paths ...string) *trace.Corpus {
	traces, problems := trace.ReadFiles(t.Context(), paths, trace.Options{})
	if errors, _ := problems.Split(); len(errors) > 0 {
		t.Fatal(errors)
	}
	return trace.NewCorpus(traces)
}

// startCounter serves replies at once. It takes each space in a request for a token.
func startCounter(t *testing.T) (url string) {
	replyLength := regexp.MustCompile(`"max_tokens":(\d+)`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		body.Grow(int(r.ContentLength) + bytes.MinRead)
		body.ReadFrom(r.Body)
		reply := replyLength.FindSubmatch(body.Bytes()[:min(400, body.Len())])
		switch {
		case r.URL.Path == "/v1/models":
			io.WriteString(w, `{"data":[{"id":"counter"}]}`)
		case reply == nil:
			http.NotFound(w, r)
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			io.WriteString(w, `data: {"choices":[{"delta":{"content":" the"},"finish_reason":"length"}]}`+"\n\n")
			const usage = `data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%s}}` + "\n\n"
			fmt.Fprintf(w, usage+"data: [DONE]\n\n", bytes.Count(body.Bytes(), []byte(" ")), reply[1])
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

type lengths struct{ in, out int }

// lengthsOf counts the requests of some traces by the lengths that a replay sends. It leaves out the preflight's.
func lengthsOf(traces ...*trace.Trace) map[lengths]int {
	counts := map[lengths]int{}
	for _, t := range traces {
		for r := range t.All() {
			if r.In > 200 {
				counts[lengths{r.In, r.Reply()}]++
			}
		}
	}
	return counts
}

// inRightSession pairs each original with one recorded trace at most, the closest pairs first, and counts the
// requests that they have in common. So both splitting and merging lose.
func inRightSession(original, recorded *trace.Corpus) (right int) {
	type pair struct{ original, recorded *trace.Trace }
	owners := map[lengths]map[*trace.Trace]int{}
	for _, t := range original.Traces {
		for key, n := range lengthsOf(t) {
			if owners[key] == nil {
				owners[key] = map[*trace.Trace]int{}
			}
			owners[key][t] = n
		}
	}
	common := map[pair]int{}
	for _, t := range recorded.Traces {
		for key, n := range lengthsOf(t) {
			for owner, theirs := range owners[key] {
				common[pair{owner, t}] += min(n, theirs)
			}
		}
	}
	paired := map[*trace.Trace]bool{}
	for _, p := range slices.SortedFunc(maps.Keys(common), func(a, b pair) int { return common[b] - common[a] }) {
		if !paired[p.original] && !paired[p.recorded] {
			paired[p.original], paired[p.recorded] = true, true
			right += common[p]
		}
	}
	return right
}

// It takes every 16th weka trace, and all of them with REPRISE_LONG.
func TestRealTracesComeBackFromRecord(t *testing.T) {
	files, _ := filepath.Glob(corpus(t, "weka/*.json"))
	dir := t.TempDir()
	for i, file := range files {
		if i%16 == 0 || os.Getenv("REPRISE_LONG") != "" {
			os.Symlink(file, filepath.Join(dir, filepath.Base(file)))
		}
	}
	original := readTraces(t, dir)
	proxy := startRecording(t, startCounter(t))
	// The run is flat out, so it may be called invalid for sending late. Its requests are checked below.
	args := []string{"run", "--url", proxy.url, "--traces", dir, "--out", t.TempDir(), "--users=8", "--timing=none"}
	said, _ := exec.CommandContext(t.Context(), setting(t, "REPRISE"), args...).CombinedOutput()
	recorded := proxy.stop(t)

	if diff := cmp.Diff(lengthsOf(original.Traces...), lengthsOf(recorded.Traces...)); diff != "" {
		t.Fatalf("the lengths differ:\n%.2000s\n%s", diff, said)
	}
	want, got := *original.Sum(0).IdealHitRate, *recorded.Sum(0).IdealHitRate
	all := original.Sum(0).Requests
	share := float64(inRightSession(original, recorded)) / float64(all)
	t.Logf("%d requests; ideal hit rate %.2f%% before and %.2f%% after; %.2f%% in the right session",
		all, 100*want, 100*got, 100*share)
	if math.Abs(got-want) > 0.01 || share < 0.95 {
		t.Error("want the hit rate within a point, and 95% in the right session")
	}
}

func TestAKilledRecordingLosesNoRequest(t *testing.T) {
	proxy := startRecording(t, startCounter(t))
	file := corpus(t, "weka/trace_0001.json")
	replay(t, proxy.url, "--traces", file, "--timing", "none")
	proxy.cmd.Process.Kill()
	proxy.cmd.Wait()

	reprise(t, 2, "record", "--listen", "0", "--upstream", proxy.url, "--out", proxy.out)
	reprise(t, 0, "traces", "import", proxy.out+".journal", "--out", proxy.out, "--strict")
	original, recorded := readTraces(t, file), readTraces(t, proxy.out)
	if diff := cmp.Diff(lengthsOf(original.Traces...), lengthsOf(recorded.Traces...)); diff != "" {
		t.Error(diff)
	}
	if want, got := *original.Sum(0).IdealHitRate, *recorded.Sum(0).IdealHitRate; math.Abs(got-want) > 0.01 {
		t.Errorf("the ideal hit rate is %g, want %g", got, want)
	}
}
