// Bench measures what the client costs and how far its timing is off, against a mock in another process.
// test/bench.sh runs it. It prints each figure beside its target, and fails if one is missed.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"reprise/internal/store"
	"reprise/internal/summary"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) > 0 && args[0] == "mock":
		err = serveMock(args[1:])
	case len(args) == 3 && args[0] == "bare":
		err = bareLoop(args[1:])
	case len(args) >= 3:
		err = (&bench{reprise: args[0], traces: args[1], work: args[2]}).run(args[3:])
	default:
		err = errors.New("usage: bench REPRISE TRACES WORK_DIR [PART...]")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type bench struct {
	reprise, traces, work string
	runs, missed          int
}

func (b *bench) run(names []string) error {
	parts := map[string]func() error{
		"cpu":    b.cpu,
		"load":   b.load,
		"sim":    b.sim,
		"timing": func() error { return b.timing(256) },
		"crowd":  func() error { return b.timing(2048) },
		"fleet":  b.fleet,
		"whole":  b.whole,
		"aiperf": b.sideBySide,
		"record": b.record,
		"flood":  b.flood,
		"import": b.importLogs,
	}
	if len(names) == 0 {
		names = strings.Fields("cpu whole timing crowd fleet sim load record flood import aiperf")
	}
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("no part is called %q", name)
		}
		if err := parts[name](); err != nil {
			fmt.Printf("the part %s FAILED: %v\n", name, err)
			b.missed++
		}
	}
	if b.missed > 0 {
		return fmt.Errorf("%d targets missed", b.missed)
	}
	return nil
}

func (b *bench) show(name string, value float64, unit string, most float64) {
	b.judge(name, value, unit, fmt.Sprintf("at most %.3g", most), value <= most)
}

func (b *bench) showLeast(name string, value float64, unit string, least float64) {
	b.judge(name, value, unit, fmt.Sprintf("at least %.3g", least), value >= least)
}

func (b *bench) judge(name string, value float64, unit, target string, met bool) {
	verdict := "ok"
	if !met {
		verdict = "MISSED"
		b.missed++
	}
	fmt.Printf("%-44s %8.2f %-3s %-13s %s\n", name, value, unit, target, verdict)
}

func (b *bench) newDir() string {
	b.runs++
	return filepath.Join(b.work, "run"+strconv.Itoa(b.runs))
}

func (b *bench) replay(url string, flags ...string) (dir string, c cost, err error) {
	dir = b.newDir()
	c, err = measure(nil, append([]string{b.reprise, "run", "--url", url, "--traces", b.traces, "--out", dir}, flags...)...)
	return dir, c, err
}

// cpu plays the whole corpus with no delays on either side.
func (b *bench) cpu() error {
	m, err := startMock()
	if err != nil {
		return err
	}
	defer m.stop()
	ours, bare, err := b.flatOut(m, "256", b.traces)
	if err != nil {
		return err
	}
	b.show("CPU over the bare loop's", ours.cpu.Seconds()/bare.cpu.Seconds(), "x", 2)
	b.show("peak memory, 256 users, no delays", ours.peakMB, "MB", 150)
	return nil
}

// flatOut plays some traces with no gaps, and then the same sizes through the bare loop.
func (b *bench) flatOut(m *mock, users string, traces ...string) (ours, bare cost, err error) {
	dir := b.newDir()
	command := []string{b.reprise, "run", "--url", m.url, "--out", dir, "--users", users, "--timing", "none"}
	for _, path := range traces {
		command = append(command, "--traces", path)
	}
	if ours, err = measure(nil, command...); err != nil && !isOnlyTooFast(dir) {
		return ours, bare, err
	}
	s, err := summary.Of(dir, store.DefaultSLO)
	if err != nil {
		return ours, bare, err
	}
	var sizes bytes.Buffer
	_, err = store.ReadRequests(dir, func(r *store.Request) { fmt.Fprintln(&sizes, r.Input, r.Output) })
	if err != nil {
		return ours, bare, err
	}
	bare, err = measure(&sizes, os.Args[0], "bare", m.url, users)
	n := float64(s.Requests.Sent)
	const line = "%.0f requests with no delays: reprise %.2f ms of CPU each at %.0f a second, " +
		"the bare loop %.2f ms at %.0f\n"
	fmt.Printf(line, n,
		1000*ours.cpu.Seconds()/n, n/ours.wall.Seconds(), 1000*bare.cpu.Seconds()/n, n/bare.wall.Seconds())
	return ours, bare, err
}

// isOnlyTooFast reports whether a run is invalid only for its times. Flat out, a client is rightly told that it was late,
// or that replies came in bursts. Its cost is what matters then.
func isOnlyTooFast(dir string) bool {
	s, err := summary.Of(dir, store.DefaultSLO)
	if err != nil || s.Verdict.Valid || s.Requests.OK != s.Requests.Sent {
		return false
	}
	return !slices.ContainsFunc(s.Verdict.Findings, func(f summary.Finding) bool {
		return f.Severity == summary.Invalid && f.Code != summary.LateClient && f.Code != summary.BufferedStream
	})
}

// pacedMock has the flags of a mock that takes its time.
var pacedMock = []string{"-ttft", fmt.Sprint(mockTTFT, "ms"), "-tpot", fmt.Sprint(mockTPOT, "ms")}

const mockTTFT, mockTPOT = 100, 20

// timing keeps the recorded gaps.
func (b *bench) timing(users int) error {
	m, err := startMock(pacedMock...)
	if err != nil {
		return err
	}
	defer m.stop()
	dir, c, err := b.replay(m.url, "--users", strconv.Itoa(users), "--duration", "60", "--grace", "1")
	if err != nil {
		return err
	}
	first, _, err := m.progress()
	if err != nil {
		return err
	}
	s, err := summary.Of(dir, store.DefaultSLO)
	if err != nil {
		return err
	}
	fmt.Printf("%d requests from %d users with recorded gaps, at %.0f%% of a core\n", s.TTFT.N, users, 100**s.Client.CPUShare)
	b.show("time to the first request", first.Sub(c.started).Seconds(), "s", 3)
	b.show(fmt.Sprintf("peak memory, %d users", users), c.peakMB, "MB", max(150, float64(users)/7))
	b.show("TTFT error at p50", *s.TTFT.P50-mockTTFT, "ms", 3)
	b.show("TTFT error at p99", *s.TTFT.P99-mockTTFT, "ms", 10)
	b.show("TPOT error at p99", *s.TPOT.P99-mockTPOT, "ms", 0.5)
	return nil
}

// sim has the simulator serve 256 full-size users on one core, on a model that is fast enough to keep them busy.
func (b *bench) sim() error {
	config := filepath.Join(b.work, "config.json")
	if err := os.WriteFile(config, []byte(`{"model_type":"llama","num_hidden_layers":8,"hidden_size":2048,"num_attention_heads":16,
		"num_key_value_heads":2,"intermediate_size":8192,"vocab_size":32000,"max_position_embeddings":1048576}`), 0o666); err != nil {
		return err
	}
	m, err := startServer(b.reprise, "sim", "--port", "0", "--model", config, "--hardware", "b200", "--tp", "2")
	if err != nil {
		return err
	}
	dir, c, err := b.replay(m.url, "--users", "256", "--duration", "60", "--grace", "1")
	if m.stop(); err != nil {
		return err
	}
	s, err := summary.Of(dir, store.DefaultSLO)
	if err != nil {
		return err
	}
	cpu := m.cmd.ProcessState.UserTime() + m.cmd.ProcessState.SystemTime()
	fmt.Printf("the simulator served 256 users %.0f simulated tokens a second, at %.0f%% of a core\n", *s.Throughput.Output, 100*cpu.Seconds()/c.wall.Seconds())
	b.show("time lost against its own clock", *s.Server.Grew(store.SimBehind), "s", 0)
	return nil
}

// load validates the corpus, and then once and ten times as much as one JSON Lines stream.
func (b *bench) load() error {
	folder, err := measure(nil, b.reprise, "traces", "validate", b.traces)
	once, err2 := b.validateStream(1)
	tenfold, err3 := b.validateStream(10)
	if err := cmp.Or(err, err2, err3); err != nil {
		return err
	}
	b.show("validating the corpus", folder.wall.Seconds(), "s", 3)
	b.show("its peak memory", folder.peakMB, "MB", 150)
	b.show("CPU for ten times as much, over once", tenfold.cpu.Seconds()/once.cpu.Seconds(), "x", 13)
	b.show("its peak memory", tenfold.peakMB, "MB", 300)
	return nil
}

func (b *bench) validateStream(times int) (c cost, err error) {
	files, _ := filepath.Glob(filepath.Join(b.traces, "*.json"))
	feed := onCore(mockCore, append([]string{"sed", "-s", "$a\\"}, slices.Repeat(files, times)...)...)
	stream, err := feed.StdoutPipe()
	if err = cmp.Or(err, feed.Start()); err != nil {
		return c, err
	}
	c, err = measure(stream, b.reprise, "traces", "validate", "/dev/stdin")
	stream.Close()
	return c, cmp.Or(err, feed.Wait())
}
