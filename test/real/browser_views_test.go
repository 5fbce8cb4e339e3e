//go:build real

package real

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"reprise/internal/store"
	"reprise/test/mock"
)

// These pages come from predictions, stored files and runs of a few seconds, so that they cost little time.

// pagesFolder outlives the test if REPRISE_KEEP names a folder.
func pagesFolder(t *testing.T) string {
	return filepath.Join(cmp.Or(os.Getenv("REPRISE_KEEP"), t.TempDir()), t.Name())
}

func TestTwoKindsOfGPUInABrowser(t *testing.T) {
	dir := pagesFolder(t)
	for _, hardware := range []string{"h200", "b200"} {
		reprise(t, 0, "plan", "--model", "MiniMaxAI/MiniMax-M2.5", "--hardware", hardware, "--tp", "4,8",
			"--offload", "off,1000", "--traces", "synth", "--users", "1,2,3,4,16,64", "--duration", "300", "--no-figures",
			"--out", filepath.Join(dir, hardware))
	}
	for name, prices := range map[string]string{
		"unpriced": "", "partly": "b200=5", "even": "b200=5,h200=3", "dear": "b200=50,h200=2.5",
	} {
		command := []string{"report", dir + "/h200", dir + "/b200", "--no-figures", "--out", filepath.Join(dir, name)}
		if prices != "" {
			command = append(command, "--gpu-hour-price", prices)
		}
		reprise(t, 0, command...)
	}
	// With pools this small, a tier carries more users.
	memory := []string{"report", "--no-figures", "--dram-price", "40"}
	for _, hardware := range []string{"h200", "b200"} {
		memory = append(memory, t.TempDir())
		reprise(t, 0, "plan", "--model", "MiniMaxAI/MiniMax-M2.5", "--hardware", hardware, "--tp", "4", "--kv-cache", "8",
			"--offload", "off,1000", "--traces", "synth", "--users", "auto", "--duration", "300", "--no-figures",
			"--out", memory[len(memory)-1])
	}
	reprise(t, 0, append(memory, "--out", dir+"/memory")...)
	reprise(t, 0, append(memory, "--gpu-hour-price", "b200=5,h200=3", "--out", dir+"/memory-even")...)
	reprise(t, 0, append(memory, "--gpu-hour-price", "b200=500,h200=300", "--out", dir+"/memory-dear")...)
	browse(t, "kinds", "kinds", dir)
}

func TestTheOtherViewsInABrowser(t *testing.T) {
	dir := pagesFolder(t)
	t.Run("pages", func(t *testing.T) {
		for name, makePage := range map[string]func(t *testing.T, out string){
			"variants": planVariants, "history": runOnThreeDays, "profile": profileTheSimulator, "day": planADay,
			"probe": reportAProbe, "inferencex": planBesideInferenceX, "traces": listManyTraces,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				makePage(t, filepath.Join(dir, name))
			})
		}
	})
	browse(t, "views", "views", dir)
}

// Its users never pause, so a server that runs at most N requests at once carries just N of them.
func planVariants(t *testing.T, out string) {
	const settings = `{model: Qwen/Qwen3-32B-FP8, hardware: h200, offload: off, traces: %q, timing: none, duration: 40,
slo_ttft: 0.3, slo_speed: 1, slo_share: 99%%, tp2: {users: auto},
variants: {small: {--max-num-seqs: 4}, large: {--max-num-seqs: 16}, middle: {--max-num-seqs: 8}}}`
	file := write(t, "s.yaml", fmt.Sprintf(settings, write(t, "t.jsonl", mock.Sessions(4, 4, 900))))
	reprise(t, 0, "plan", file, "--no-figures", "--out", out)
	reprise(t, 0, "plan", file, "--no-figures", "--out", out+"-race", "--budget", "100")
}

// The server takes 60 ms for a token on two days, and 15 ms on the third.
func runOnThreeDays(t *testing.T, out string) {
	traces := write(t, "t.jsonl", mock.Sessions(30, 3, 5))
	command := []string{"report", "--no-figures", "--out", out}
	for day, tpot := range []time.Duration{60, 60, 15} {
		url := serveMock(t, func(c *mock.Call) {
			time.Sleep(time.Second) // beside this, a client on a busy machine is not late
			c.Stream(c.Max, tpot*time.Millisecond)
			c.Finish()
		})
		dir := t.TempDir()
		reprise(t, 0, "run", "--url", url, "--traces", traces, "--users", "9", "--duration", "6", "--timing", "none",
			"--no-figures", "--out", dir)
		var run store.Run
		path := filepath.Join(dir, store.RunFile)
		if err := store.ReadJSON(path, &run); err != nil {
			t.Fatal(err)
		}
		run.Started = time.Date(2026, 3, 1+day, 12, 0, 0, 0, time.UTC)
		if err := store.WriteJSON(path, run); err != nil {
			t.Fatal(err)
		}
		command = append(command, dir)
	}
	reprise(t, 0, command...)
}

func profileTheSimulator(t *testing.T, out string) {
	port := freePort(t)
	url := "http://127.0.0.1:" + port
	start(t, url+"/health", nil, setting(t, "REPRISE"), "sim", "--port", port, "--model", "Qwen/Qwen3-32B-FP8", "--tp", "2")
	reprise(t, 0, "profile", "--url", url, "--tp", "2", "--hardware", "h200", "--duration", "30", "--shrink", "16", "--out", out)
}

// A session begins every 20 s, but from minute 5 to minute 6 two begin every second. Their contexts overfill the pool.
func planADay(t *testing.T, out string) {
	var sessions []string
	for at := 0.0; at < 600; at += 20 {
		var requests []string
		for turn := range 10 {
			requests = append(requests, mock.Request(2*float64(turn), 4096+64*turn, 2))
		}
		const session = `{"id":"s%d","block_size":64,"session_start":%g,"requests":[%s]}`
		sessions = append(sessions, fmt.Sprintf(session, len(sessions), at, strings.Join(requests, ",")))
		if at >= 300 && at < 360 {
			at -= 19.5
		}
	}
	reprise(t, 0, "plan", "--model", "nvidia/Llama-3.3-70B-Instruct-FP8", "--hardware", "h200", "--tp", "1",
		"--traces", write(t, "day.jsonl", strings.Join(sessions, "\n")), "--timing", "sessions", "--kv-cache", "4",
		"--slo-speed", "0", "--slo-ttft", "3", "--replicas", "2", "--routing", "sticky", "--offload", "off,200",
		"--gpu-hour-price", "3", "--no-figures", "--out", out)
}

func reportAProbe(t *testing.T, out string) {
	reprise(t, 0, "report", write(t, "probe.jsonl", mock.Probe()), "--out", out)
}

func planBesideInferenceX(t *testing.T, out string) {
	planned := t.TempDir()
	reprise(t, 0, "plan", "--model", "Qwen/Qwen3-32B", "--hardware", "h200", "--engine", "sglang", "--tp", "4",
		"--offload", "1000", "--users", "8", "--traces", write(t, "t.jsonl", mock.Sessions(8, 6, 200)), "--duration", "30",
		"--max-users", "16", "--no-figures", "--out", planned)
	reprise(t, 0, "report", planned, "../../internal/interop/imported/testdata/inferencex/today.json", "--no-figures", "--out", out)
}

// The last of 2,100 traces has the most requests. A second page has that one first.
func listManyTraces(t *testing.T, out string) {
	requests := []string{mock.Request(0, 128, 5), mock.Request(1, 256, 5), mock.Request(2, 384, 5)}
	traces := write(t, "t.jsonl", mock.Sessions(2099, 1, 5)+mock.Trace("last", requests...))
	if err := os.MkdirAll(out, 0o777); err != nil {
		t.Fatal(err)
	}
	for name, flags := range map[string][]string{"all.html": nil, "last.html": {"--trace", "last"}} {
		reprise(t, 0, slices.Concat([]string{"traces", "stats", traces, "--html", filepath.Join(out, name)}, flags)...)
	}
}
