package cli

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"reprise/internal/record"
	"reprise/internal/summary"
	"reprise/internal/trace"
)

// workloadFlags decide what is sent and when, and how it is judged.
type workloadFlags struct {
	Traces     []string   `group:"Workload" sep:"none" placeholder:"PATH" help:"Trace file or folder, hf://org/name, a pressure manifest, or synth for built-in synthetic ones. Repeatable."`
	Duration   seconds    `group:"Workload" placeholder:"TIME" help:"Length of the measured window; users draw new traces until it ends. Without it, each trace plays once."`
	Warmup     *seconds   `group:"Workload" placeholder:"TIME" help:"Unmeasured time between priming and the window (default: a tenth of the duration)."`
	StartRange shareRange `group:"Workload" default:"0:0.7" help:"Where in its first trace a user starts, with --duration."`
	MaxUsers   int        `group:"Workload" default:"1024" help:"The most that --users auto tries."`
	Seed       uint64     `group:"Workload" default:"1" help:"Decides each user's traces and start points."`
	Timing     string     `group:"Workload" enum:",recorded,think,none,arrivals" default:"" placeholder:"MODE" help:"Gaps between requests: recorded, think, none, or arrivals for an open loop (default: recorded; arrivals for Mooncake without sessions)."`
	MaxDelay   seconds    `group:"Workload" default:"60s" help:"Cap on each gap."`
	TimeScale  amount     `group:"Workload" default:"1" help:"Multiply each gap by this, after the cap."`

	Layout       string `group:"Prompts" enum:"flat,turns" default:"flat" help:"flat: one user message. turns: system, user and assistant messages."`
	MaxContext   int    `group:"Prompts" placeholder:"TOKENS" help:"Skip requests whose prompt and reply exceed this (default: the server's limit)."`
	Shrink       int    `group:"Prompts" default:"1" help:"Divide all lengths by this and keep the sharing pattern, for small models."`
	SharedPrefix share  `group:"Prompts" default:"0" help:"Share of the tools and system prompt that all plays have in common."`
	readFlags    `group:"Prompts"`
	NaturalStop  bool `group:"Prompts" help:"Let the model end replies early: do not send ignore_eos."`

	SLOTTFT           seconds `group:"Judging" name:"slo-ttft" default:"5s" help:"A good request gets its first token within this."`
	SLOSpeed          amount  `group:"Judging" name:"slo-speed" default:"30" help:"A good request gets at least so many tokens a second."`
	SLOShare          share   `group:"Judging" name:"slo-share" default:"90%" help:"A run meets the SLO if this share of requests is good."`
	MaxErrorRate      share   `group:"Judging" default:"1%" help:"More failures than this make the run invalid."`
	FirstTokenTimeout seconds `group:"Judging" default:"20m" help:"Give up on a request with no first token."`
	StallTimeout      seconds `group:"Judging" default:"5m" help:"Give up on a reply that falls silent."`
	Grace             seconds `group:"Judging" default:"60s" help:"Time for requests in flight when the window closes."`
}

func (f *workloadFlags) settings(users int) (record.Settings, error) {
	s := record.Settings{
		Traces: f.Traces, Users: users, MaxUsers: f.MaxUsers, Duration: float64(f.Duration), Warmup: float64(f.Duration) / 10, Seed: f.Seed,
		StartRange: [2]float64{float64(f.StartRange[0]), float64(f.StartRange[1])},
		Timing:     f.Timing, MaxDelay: float64(f.MaxDelay), TimeScale: float64(f.TimeScale),
		Layout: f.Layout, SharedPrefix: float64(f.SharedPrefix), Shrink: f.Shrink, BlockSize: f.BlockSize,
		MaxContext: f.MaxContext, NaturalStop: f.NaturalStop,
		FirstTokenTimeout: float64(f.FirstTokenTimeout), StallTimeout: float64(f.StallTimeout), Grace: float64(f.Grace),
		SLOTTFT: float64(f.SLOTTFT), SLOSpeed: float64(f.SLOSpeed), SLOShare: float64(f.SLOShare), MaxErrorRate: float64(f.MaxErrorRate),
	}
	if f.Warmup != nil {
		s.Warmup = float64(*f.Warmup)
	}
	unless := func(ok bool, message string) error {
		if ok {
			return nil
		}
		return errors.New(message)
	}
	if err := errors.Join(
		unless(len(f.Traces) > 0, "--traces is missing; give a trace file, a folder or hf://org/name, or try `--traces synth`, which needs no file"),
		within("--users", users, 1, summary.MaxUsers),
		within("--max-users", f.MaxUsers, 1, summary.MaxUsers),
		within("--shrink", f.Shrink, 1, trace.MaxBlockSize),
		within("--max-context", f.MaxContext, 0, math.MaxInt32),
		unless(s.TimeScale <= 1e6, "--time-scale: give at most 1000000"),
		unless(s.Duration > 0 || s.Warmup == 0, "--warmup needs --duration; without one, each trace plays once and all of it is measured"),
		positive("--first-token-timeout", f.FirstTokenTimeout),
		positive("--stall-timeout", f.StallTimeout),
	); err != nil {
		return s, badInput{err}
	}
	return s, nil
}

// loadWorkload reads and shrinks the traces, and settles the timing that depends on them.
func (a *app) loadWorkload(s *record.Settings, f readFlags) (*trace.Corpus, error) {
	corpus, commits, err := a.loadTraces(s.Traces, f, true)
	if err != nil {
		return nil, err
	}
	s.Commits = commits
	if err := corpus.Shrink(s.Shrink); err != nil {
		return nil, badInputf("--shrink %v", err)
	}
	if s.Timing == "" {
		if s.Timing = record.TimingRecorded; corpus.Lone() {
			s.Timing = record.TimingArrivals
		}
	}
	return corpus, nil
}

func parseLabels(list []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, label := range list {
		key, value, ok := strings.Cut(label, "=")
		if !ok || key == "" {
			key, value = "name", label
		}
		if _, twice := labels[key]; twice {
			return nil, badInput{fmt.Errorf("--label: %q is given twice; write each as KEY=VALUE with a key of its own", key)}
		}
		labels[key] = value
	}
	return labels, nil
}
