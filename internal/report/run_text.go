package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/base/textfile"
	"reprise/internal/store"
	"reprise/internal/summary"
)

// printRun writes a run's result to be taken in at a glance.
func (r *Report) printRun(w io.Writer, result *answer.Result) error {
	s := result.Summary
	var p terminal
	p.WriteString("\n")
	if note := sourceNotes[s.Source]; note != "" {
		p.WriteString(note + "\n")
	}
	load := "open loop"
	if s.Users != nil {
		load = format.Plural(*s.Users, "user")
	} else if s.Day != nil {
		load = levelText(store.LevelOf(s.Day.Load))
	} else if s.Source == store.Imported {
		load = "no one count of users"
	}
	server := format.List(s.Model, gpusOf(result.Cell.GPUs(), result.Cell.Hardware))
	p.row("Run", "%s", format.List(server, load, format.Clock(s.Window)+" window"))
	p.row("Workload", "%s", workloadSentences(result))
	p.row("Verdict", "%s", verdictText(s))
	if result.Costs() != nil {
		p.row("Cost", "%s", r.runCost(result).Text)
	}
	p.throughput(s)
	p.latencies(s)
	p.excerpt(periodsTable(s), lowest("Good"))
	// The line on requests counts the cancelled ones.
	if slices.ContainsFunc(result.Detail.Errors, func(e answer.ErrorCount) bool { return e.Outcome == store.Failed }) {
		p.table(errorTable(result))
	}
	p.excerpt(workersTable(s), highest("Pool use, most"))
	p.WriteString("\n")
	p.details(s)
	for _, f := range s.Verdict.Findings {
		heading := string(f.Severity)
		if f.Severity == summary.Invalid {
			heading = "INVALID"
		}
		p.row(heading, "%s [%s]", f.Message, f.Code)
	}
	fmt.Fprintf(&p, "%-12s%s\n", "Files", textfile.Plain(r.out))
	return p.writeTo(w)
}

func verdictText(s *summary.Summary) string {
	text := "valid"
	if !s.Verdict.Valid {
		text = "INVALID, do not use these figures"
	}
	if s.Verdict.Partial {
		text += "; PARTIAL"
	}
	if !s.Verdict.Valid {
		return text
	}
	met := "SLO met"
	if s.SLO.IsOpen() {
		met = "SLO not settled"
	} else if !s.SLO.Met {
		met = "SLO missed"
	}
	good := goodField(s.SLO).Text
	if s.Day != nil && len(s.Day.Misses) > 0 {
		const missed = "%s; SLO missed from %s: %s of requests were fast enough then, %s in all, and %g%% must be"
		worst := s.Day.Worst()
		return fmt.Sprintf(missed, text, worst.When(), format.Percent(*worst.GoodShare), good, 100*s.SLO.Share)
	}
	return fmt.Sprintf("%s; %s: %s of requests were fast enough, and %g%% must be", text, met, good, 100*s.SLO.Share)
}

func (p *terminal) throughput(s *summary.Summary) {
	rates, path, unit := &s.Throughput.Rates, "throughput", "tokens/s"
	if s.PerGPU != nil {
		rates, path, unit = s.PerGPU, "per_gpu", "tokens/s per GPU"
	}
	headline := format.Maybe(rates.Output, format.Number) + " " + unit
	if in := s.Intervals[path+".output"]; in != nil {
		headline += fmt.Sprintf(" (95%%: %s to %s)", format.Number(in[0]), format.Number(in[1]))
	}
	if s.PerGPU != nil {
		headline += fmt.Sprintf(", %s on %s", format.Maybe(s.Throughput.Output, format.Number),
			format.Plural(*s.GPUs, "GPU"))
	} else {
		headline += "; --gpus gives it per GPU"
	}
	p.row("Output", "%s", headline)
	p.row("Input", "%s uncached %s; %s with cached input and output",
		format.Maybe(rates.UncachedInput, format.Number), unit, format.Maybe(rates.Total, format.Number))
	if s.Scenario != nil {
		p.row("AgentX", "%s", scenarioText(s))
	}
	p.cache(s)
	if s.Energy != nil {
		p.row("Power", "%s", powerText(s.Energy))
	}
}

func (p *terminal) cache(s *summary.Summary) {
	ideal := format.Maybe(s.Cache.IdealHitRate, format.Percent)
	cache := "hit rate not reported; ideal " + ideal
	if s.Cache.HitRate != nil {
		cache = format.Percent(*s.Cache.HitRate) + " hit rate, of an ideal " + ideal
	}
	if gpu, offload := s.Cache.GPUHitRate, s.Cache.OffloadHitRate; gpu != nil && offload != nil {
		cache += fmt.Sprintf(" (by its counters: GPU %s, offload %s)", format.Percent(*gpu), format.Percent(*offload))
	}
	p.row("Cache", "%s", cache)
	a := s.Audit
	if a == nil {
		return
	}
	share := func(tokens int64) string { return format.Percent(a.Share(tokens)) }
	p.row("Audit", "%s new, %s hit, %s block rounding, %s lost",
		share(a.New), share(a.Hit), share(a.Rounding), share(a.Lost))
	if a.Lost == 0 {
		return
	}
	p.row("Causes", "%s", causesText(a))
	var losses []string
	for _, bucket := range a.ByIdle {
		losses = append(losses, fmt.Sprintf("%gs:%.0f%%", bucket.From, 100*bucket.LostShare))
	}
	if len(losses) > 0 {
		p.row("Lost", "by idle time, from %s", strings.Join(losses, " "))
	}
}

func powerText(e *summary.Energy) string {
	if e == nil {
		return ""
	}
	joules := format.Maybe(e.PerOutputToken, format.Number)
	return fmt.Sprintf("%s W, %s joules an output token", format.Number(e.MeanPower), joules)
}

func requestsText(n summary.Requests) string {
	text := fmt.Sprintf("%s ok, %s failed, %s cancelled",
		format.Count(n.OK), format.Count(n.Failed), format.Count(n.Cancelled))
	if n.Skipped > 0 {
		text += ", " + format.Count(n.Skipped) + " skipped"
	}
	return text
}

// latencies has its figures flush right.
func (p *terminal) latencies(s *summary.Summary) {
	for i, line := range latencyTable(s).texts() {
		if i == 0 {
			p.WriteString("\n")
		}
		text := fmt.Sprintf("%-12s", line[0])
		for _, figure := range line[1:] {
			text += fmt.Sprintf("%12s", figure)
		}
		p.WriteString(strings.TrimRight(text, " ") + "\n")
	}
}

func (p *terminal) details(s *summary.Summary) {
	requests := requestsText(s.Requests)
	if n := s.Requests.Retried; n > 0 {
		requests += fmt.Sprintf(", %s retried", format.Count(n))
	}
	p.row("Requests", "%s; %s a second", requests, format.Maybe(s.Throughput.Requests, format.Number))
	p.row("Pace", "%s", workloadText(&s.Workload))
	if lag := s.Client.SendLag.P99; lag != nil && s.Client.CPUShare != nil {
		p.row("Client", "send lag %s at p99, %s of a core, up to %s in flight",
			format.Latency(*lag), format.Percent(*s.Client.CPUShare), format.Count(s.Client.PeakInFlight))
	}
}

// workloadText says what a user stands for.
func workloadText(w *summary.Workload) string {
	text := "recorded gaps"
	switch {
	case w.Timing == "":
		text = "the other tool's gaps"
	case w.Timing == store.TimingArrivals:
		text = "recorded arrival times"
	case w.Timing == store.TimingSessions:
		text = "recorded starts and gaps"
	case w.Timing == store.TimingNone:
		text = "no gaps"
	case w.MaxDelay != nil:
		text = fmt.Sprintf("gaps capped at %g s", *w.MaxDelay)
	}
	if w.TimeScale != 1 && w.Timing != store.TimingNone {
		text += fmt.Sprintf(" and scaled by %g", w.TimeScale)
	}
	if w.SessionIdleCap > 0 {
		text += fmt.Sprintf(", a session idle for at most %g s", w.SessionIdleCap)
	}
	if w.SystemIdleCap > 0 {
		text += fmt.Sprintf(", the system idle for at most %g s", w.SystemIdleCap)
	}
	if w.Shrink > 1 {
		text += fmt.Sprintf(", lengths divided by %d", w.Shrink)
	}
	if w.SkippedShare != nil {
		text += ", " + format.Percent(*w.SkippedShare) + " of requests too long"
	}
	if w.ActiveShare != nil {
		text += ", a user is active " + format.Percent(*w.ActiveShare) + " of the time"
	}
	return text
}
