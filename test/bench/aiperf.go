package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"reprise/internal/store"
	"reprise/internal/summary"
)

// trial is one load for both clients. Without gaps, the mock has no delays either.
type trial struct {
	users int
	gaps  bool
}

type outcome struct {
	watched
	// errorMS is how far the reported TTFT lies above the mock's, at p50 and p99.
	errorMS [2]float64
}

const trialSeconds = "60"

// sideBySide runs reprise and AIPerf in turn on every 16th trace: AIPerf needs more memory for all than a small machine has.
// It builds its prompts in the first trial and finds them on disk in the others, so the ratios are against its quicker start.
func (b *bench) sideBySide() error {
	subset := filepath.Join(b.work, "subset")
	files, _ := filepath.Glob(filepath.Join(b.traces, "*.json"))
	err := os.Mkdir(subset, 0o777)
	for i := 15; i < len(files) && err == nil; i += 16 {
		var text []byte
		if text, err = os.ReadFile(files[i]); err == nil {
			err = os.WriteFile(filepath.Join(subset, filepath.Base(files[i])), text, 0o666)
		}
	}
	if err != nil {
		return err
	}
	fmt.Printf("%-20s %-8s %14s %12s %9s %11s %24s\n", "", "", "first request", "CPU/request", "memory", "requests/s", "TTFT error p50, p99")
	results := map[trial][2]outcome{}
	for _, t := range []trial{{8, true}, {64, true}, {256, true}, {64, false}} {
		var pair [2]outcome
		for i, client := range []func(*mock, trial, string) (outcome, error){b.runReprise, b.runAIPerf} {
			m, err := startMock(t.mockFlags()...)
			if err != nil {
				return err
			}
			pair[i], err = client(m, t, subset)
			if m.stop(); err != nil {
				return err
			}
			pair[i].print(t, []string{"reprise", "AIPerf"}[i])
		}
		results[t] = pair
	}
	flatOut, many := results[trial{64, false}], results[trial{256, true}]
	b.showLeast("AIPerf's CPU over ours, no delays", flatOut[1].cpuMS/flatOut[0].cpuMS, "x", 10)
	b.showLeast("its start-up over ours, 256 users", many[1].toFirstRequest/many[0].toFirstRequest, "x", 100)
	b.showLeast("its memory over ours, 256 users", many[1].peakMB/many[0].peakMB, "x", 100)
	return nil
}

func (t trial) mockFlags() []string {
	if t.gaps {
		return pacedMock
	}
	return nil
}

func (o outcome) print(t trial, client string) {
	load, timing := "no delays", "-"
	if t.gaps {
		load, timing = "gaps", fmt.Sprintf("%.1f ms, %.1f ms", o.errorMS[0], o.errorMS[1])
	}
	fmt.Printf("%3d users, %-9s %-8s %12.2f s %9.2f ms %6.0f MB %11.1f %24s\n", t.users, load, client, o.toFirstRequest, o.cpuMS, o.peakMB, o.rate, timing)
}

func (b *bench) runReprise(m *mock, t trial, traces string) (o outcome, err error) {
	dir := b.newDir()
	command := []string{b.reprise, "run", "--url", m.url, "--traces", traces, "--out", dir, "--users", strconv.Itoa(t.users), "--duration", trialSeconds, "--grace", "1"}
	if !t.gaps {
		command = append(command, "--timing", "none")
	}
	o.watched, err = watch(m, nil, command...)
	if _, hasExited := errors.AsType[*exec.ExitError](err); hasExited && !t.gaps && isOnlyTooFast(dir) {
		return o, nil
	}
	if err != nil {
		return o, err
	}
	s, err := summary.Of(dir, store.DefaultSLO)
	if err == nil {
		o.errorMS = [2]float64{*s.TTFT.P50 - mockTTFT, *s.TTFT.P99 - mockTTFT}
	}
	return o, err
}

func (b *bench) runAIPerf(m *mock, t trial, traces string) (o outcome, err error) {
	dir := b.newDir()
	command := []string{filepath.Join(os.Getenv("REPRISE_TEST_CACHE"), "aiperf/bin/aiperf"), "profile", "--url", m.url, "--model", "mock", "--endpoint-type", "chat",
		"--streaming", "--use-server-token-count", "--tokenizer", "HuggingFaceTB/SmolLM2-135M-Instruct", "--custom-dataset-type", "weka_trace", "--input-file", traces,
		"--extra-inputs", "ignore_eos:true", "--no-gpu-telemetry", "--ui", "none", "--random-seed", "42", "--artifact-dir", dir,
		"--concurrency", strconv.Itoa(t.users), "--benchmark-duration", trialSeconds, "--benchmark-grace-period", "1"}
	if t.gaps { // as InferenceX runs it
		command = append(command, "--scenario", "inferencex-agentx-mvp", "--unsafe-override", "--burst-phase-starts", "--trace-idle-gap-cap-seconds", "60")
	} else {
		command = append(command, "--ignore-trace-delays", "--no-fixed-schedule")
	}
	env := []string{"AIPERF_DATASET_MMAP_CACHE_DIR=" + filepath.Join(b.work, "prompts"), "AIPERF_DATASET_MMAP_BASE_PATH=" + b.work}
	if o.watched, err = watch(m, env, command...); err != nil {
		return o, err
	}
	var result struct {
		TTFT summary.Distribution `json:"time_to_first_token"`
	}
	if err = store.ReadJSON(filepath.Join(dir, "profile_export_aiperf.json"), &result); err == nil {
		o.errorMS = [2]float64{*result.TTFT.P50 - mockTTFT, *result.TTFT.P99 - mockTTFT}
	}
	return o, err
}
