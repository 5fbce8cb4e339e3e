//go:build real

package real

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"reprise/test/mock"
)

// browse runs one of the files in test/browser on the pages in a folder, in Chromium and in Firefox.
// The name begins those of the pictures that it keeps, and the flags are node's.
func browse(t *testing.T, tests, name, folder string, flags ...string) {
	t.Helper()
	flags = append(flags, "--test-reporter=spec", "../browser/"+tests+".test.js")
	cmd := exec.CommandContext(t.Context(), "node", flags...)
	cmd.Env = append(os.Environ(), "REPRISE_PAGES="+folder, "REPRISE_PAGES_NAME="+name)
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	if err != nil {
		t.Error("the browser tests failed:", err)
	}
}

func TestTheDemoShowsACliffInABrowser(t *testing.T) {
	dir := t.TempDir()
	t.Logf("%s", reprise(t, 0, "demo", "--out", dir))
	off, on := open(t, dir+"/tp4_users64_offloadoff"), open(t, dir+"/tp4_users64_offload100")
	if *off.Cache.HitRate > 0.5 || *on.Cache.HitRate < 0.8 {
		t.Errorf("at 64 users the hit rate is %.2f without offload and %.2f with it", *off.Cache.HitRate, *on.Cache.HitRate)
	}
	// Two other sweeps try the links and the switches.
	browse(t, "sweep", "demo", dir, "--test-name-pattern=first screen|looks whole")
}

func TestAPredictedSweepInABrowser(t *testing.T) {
	dir := t.TempDir()
	reprise(t, 0, "plan", "--model", "MiniMaxAI/MiniMax-M2.5", "--hardware", "b200", "--tp", "2,4",
		"--traces", corpus(t, "weka"), "--users", "4,16,64", "--offload", "off,1000", "--no-figures", "--out", dir)
	browse(t, "sweep", "predicted", dir)
}

func TestTheWorkloadViewInABrowser(t *testing.T) {
	dir := t.TempDir()
	reprise(t, 0, "traces", "stats", corpus(t, "weka"), "--html", filepath.Join(dir, "workload.html"))
	browse(t, "workload", "weka", dir)
}

func TestASizingInABrowser(t *testing.T) {
	dir := pagesFolder(t)
	question := []string{"size", "--agents", "100", "--model", "MiniMaxAI/MiniMax-M2.5", "--hardware", "h200,b200"}
	reprise(t, 0, append(question, "--gpu-hour-price", "h200=3,b200=5", "--out", dir)...)
	reprise(t, 0, append(question, "--out", dir+"/unpriced")...)
	reprise(t, 0, append(question, "--gpu-hour-price", "h200=3,b200=50", "--out", dir+"/dear")...)
	browse(t, "size", "priced", dir)
}

func TestThinAndOddResultsInABrowser(t *testing.T) {
	const odd = "</script><b id=x>bold"
	traces := write(t, "traces.jsonl", strings.Join([]string{
		mock.Trace(odd, mock.Request(0, 128, 5)),
		mock.Trace("second", mock.Request(0, 128, 5)),
		mock.Trace("long", mock.Request(0, 640, 5)),
	}, ""))
	refusing := serveMock(t, func(c *mock.Call) {
		if len(c.Words()) > 400 {
			c.Refuse(429, "slow down")
		} else {
			c.Refuse(500, odd)
		}
	})
	dir, working := pagesFolder(t), serveMock(t, nil)
	reprise(t, 0, "run", "--url", working, "--traces", traces, "--label", "note="+odd, "--out", dir+"/good")
	for hardware, gpus := range map[string]string{"b200": "1", "h200": "2"} {
		reprise(t, 0, "run", "--url", working, "--traces", traces, "--hardware", hardware, "--gpus", gpus,
			"--out", filepath.Join(dir, hardware))
	}
	reprise(t, 0, "report", dir+"/b200", dir+"/h200", "--out", dir+"/kinds")
	reprise(t, 3, "run", "--url", refusing, "--traces", traces, "--out", dir+"/bad")
	reprise(t, 0, "traces", "stats", traces, "--html", dir+"/workload.html")
	reprise(t, 3, "report", "../../internal/interop/imported/testdata", dir+"/good", "--out", dir+"/mixed")
	runWithFindings(t, dir, working, traces)
	browse(t, "odd", "odd", dir)
}

// runWithFindings makes a run that skips the longest of three requests, one whose server dies, and one on two workers
// whose pools are 5 and 95% full.
func runWithFindings(t *testing.T, dir, working, traces string) {
	reprise(t, 0, "run", "--url", working, "--traces", traces, "--max-context", "400", "--out", dir+"/skipping")

	dying := serveMock(t, func(c *mock.Call) {
		if c.N >= 2 {
			c.Refuse(503, "gone")
		} else {
			c.Answer()
		}
	})
	sessions := write(t, "sessions.jsonl", mock.Sessions(1, 6, 5))
	reprise(t, 3, "run", "--url", dying, "--traces", sessions, "--timing", "none", "--out", dir+"/dead")

	fleet := []string{"run", "--url", working, "--traces", sessions, "--timing", "none", "--duration", "3", "--out", dir + "/fleet"}
	for _, use := range []float64{0.05, 0.95} {
		worker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintln(w, "vllm:kv_cache_usage_perc", use)
		}))
		t.Cleanup(worker.Close)
		fleet = append(fleet, "--metrics-url", worker.URL)
	}
	reprise(t, 0, fleet...)
}

func serveMock(t *testing.T, reply func(*mock.Call)) string {
	server := httptest.NewServer(&mock.Server{Reply: reply})
	t.Cleanup(server.Close)
	return server.URL
}
