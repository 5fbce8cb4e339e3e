package summary

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprise/internal/base/format"
	"reprise/internal/store"
)

// Verdict says whether the figures can be used.
type Verdict struct {
	Valid    bool      `json:"valid"`
	Partial  bool      `json:"partial"`
	Findings []Finding `json:"findings"`
}

// Finding is one thing that the reader of the figures must know. Its message has the evidence and what to do.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
}

// Add appends a finding, after those that weigh as much or more. The code's advice follows the given evidence.
func (v *Verdict) Add(code Code, pattern string, args ...any) {
	v.addAs(kinds[code].severity, code, pattern, args...)
}

// addAs is Add for a mild case, which weighs less than its code does.
func (v *Verdict) addAs(severity Severity, code Code, pattern string, args ...any) {
	message := fmt.Sprintf(pattern, args...)
	if advice := kinds[code].advice; advice != "" {
		message += " " + advice
	}
	v.Findings = append(v.Findings, Finding{code, severity, message})
	rank := func(f Finding) int { return slices.Index([]Severity{Invalid, Warning, Info}, f.Severity) }
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return rank(a) - rank(b) })
	v.Valid = v.Valid && severity != Invalid
}

// Has reports whether there is a finding with any of the codes.
func (v *Verdict) Has(codes ...Code) bool {
	return slices.ContainsFunc(v.Findings, func(f Finding) bool { return slices.Contains(codes, f.Code) })
}

func percent[A, B int | int64 | float64](part A, whole B) float64 {
	return 100 * or(ratio(part, whole), 0)
}

func (b *Builder) judge(s *Summary) Verdict {
	v := Verdict{Valid: true, Partial: b.run.State != store.Complete || b.torn || b.isDamaged()}
	b.judgeIntegrity(&v, s)
	b.judgeEnding(&v, s)
	b.judgeCourse(&v, s)
	b.judgeFailures(&v, s)
	b.noteDeath(&v, s)
	b.judgeClient(&v, s)
	departures := strings.Join(b.run.Departures, " ")
	if b.imported() {
		b.judgeHits(&v, s)
		b.judgeLoad(&v, s)
		v.Add(Imported, "%s measured this, so its prompts and counts are unchecked and its figures not comparable "+
			"with reprise's. %s", b.run.Version, departures)
		return v
	}
	if departures != "" {
		v.Add(NotComparable, "Results of kv-cache-tester are not comparable with this run; "+
			"measure your baseline again. %s", departures)
	}
	b.judgeCounts(&v, s)
	b.judgeServer(&v, s)
	b.judgeHits(&v, s)
	b.judgeCell(&v, s)
	b.judgeLoad(&v, s)
	b.diagnose(&v, s)
	return v
}

func (b *Builder) judgeEnding(v *Verdict, s *Summary) {
	switch {
	case b.run.State == store.Aborted:
		v.Add(Aborted, "The run stopped early: %s.", b.run.Reason)
	case b.run.State == store.Interrupted:
		v.Add(Partial, "The run was interrupted after %.1f s of its window.", s.Window)
	case v.Partial && !b.isDamaged():
		v.Add(Partial, "The run was killed or is still going; %.1f s of its window are here. "+
			"Requests in flight left no record, so throughput is too low and the slowest are missing.", s.Window)
	}
	if s.Requests.OK == 0 {
		advice := "Check the server, or allow more --duration or --grace."
		if 2*s.Requests.Failed > s.Requests.Sent || b.deathText(s) != "" {
			advice = "See the server's log."
		}
		v.Add(NothingCompleted, "No request completed in the window (%s sent, %s failed, %s cancelled). %s",
			format.Count(s.Requests.Sent), format.Count(s.Requests.Failed), format.Count(s.Requests.Cancelled), advice)
	}
	for _, url := range slices.Sorted(maps.Keys(b.timelines)) {
		if server := b.timelines[url]; server.hasStalled(s.Window) {
			v.Add(Stalled, "The server sent nothing to any request in the last %.1f s, "+
				"while the longest TTFT before was %.1f s.", server.silence(), server.longestTTFT)
			break
		}
	}
}

func (b *Builder) judgeFailures(v *Verdict, s *Summary) {
	if n := s.Requests; n.Failed > 0 {
		var commonest store.Kind
		for _, kind := range slices.Sorted(maps.Keys(b.firstError)) {
			if n.Kinds[kind] > n.Kinds[commonest] {
				commonest = kind
			}
		}
		code, advice := SomeFailures, "See the server's log and requests.jsonl."
		if float64(n.Failed) > b.run.Settings.MaxErrorRate*float64(n.Sent) {
			code = ErrorRate
		}
		switch {
		case b.imported():
			advice = "See the server's log."
		case commonest == store.KindOverflow:
			advice = "Give the server's real limit with --max-context."
		}
		v.Add(code, "%s of %s failed (%.1f%%; --max-error-rate is %.3g%%), most often with %s: %q. %s",
			format.Count(n.Failed), format.Plural(n.Sent, "request"), percent(n.Failed, n.Sent), 100*b.run.Settings.MaxErrorRate,
			commonest, b.firstError[commonest], advice)
	}
	if b.failedPrimings > 0 {
		v.Add(PrimingFailed, "%s failed, so %s began cold.",
			format.Plural(b.failedPrimings, "priming request"), format.Plural(b.failedPrimings, "user"))
	}
}

// judgeCounts holds what the server reported against what was sent.
func (b *Builder) judgeCounts(v *Verdict, s *Summary) {
	if off := percent(b.inputMismatch, b.plannedInput); off > 1 {
		v.Add(PromptLength, "The server's prompt lengths are %.1f%% off the intended ones.", off)
	}
	if b.hits > b.possibleHits {
		v.Add(ImpossibleHits, "The server reported %s cached tokens, but at most %s had been sent before. "+
			"Its cache was warm or its count is wrong; leave out --salt, or restart it.", format.Count(b.hits), format.Count(b.possibleHits))
	} else if b.hitsOverPrompt > 0 {
		v.Add(ImpossibleHits, "For %s the server reported more cached tokens than the prompt has. "+
			"Its counts cannot be trusted; check its version.", format.Plural(b.hitsOverPrompt, "request"))
	}
	if long := percent(b.outputExcess, b.plannedOutput); long > 1 {
		v.Add(LongReplies, "The server reported %.1f%% more output than max_tokens allows.", long)
	}
	if 2*b.silent > s.Requests.OK {
		v.Add(NoOutput, "%s of %s claimed tokens but streamed none, so nothing could be timed.",
			format.Count(b.silent), replies(s.Requests.OK))
	} else if b.untimed > 0 {
		v.Add(HiddenTokens, "%s came in too few chunks to time the tokens. Such replies have no TPOT, "+
			"and their TTFT may be late.", replies(b.untimed))
	}
	if short := percent(b.outputShortfall, b.plannedOutput); short > 1 {
		advice := "Check that the server honours ignore_eos or min_tokens, and that --max-context is not above its " +
			"limit."
		if b.run.Settings.NaturalStop {
			advice = "That is what --natural-stop allows; leave it out to compare servers."
		}
		v.Add(ShortReplies, "Replies were %.1f%% shorter than recorded. %s", short, advice)
	}
	if b.noUsage > 0 {
		v.Add(NoUsage, "%s of %s had no usage, so their token counts are unchecked: the requested ones, "+
			"or for a reply that ended early, the words or chunks that arrived.", format.Count(b.noUsage), replies(s.Requests.OK))
	}
	if n := s.Requests.Raised; n > 0 {
		v.Add(RaisedPrompts, "%s of %s fell short of the chat template and went at the least possible "+
			"length.", format.Count(n), format.Plural(s.Requests.Sent, "prompt"))
	}
}

func replies(n int) string { return format.Counted(n, "reply", "replies") }

// overloadAdvice blames the load only where nothing else is wrong.
func overloadAdvice(v *Verdict) string {
	if v.Valid {
		return "This load is past the server's capacity; try fewer users."
	}
	return "If that stays once the run is valid, try fewer users."
}

// judgeLoad comes after all that can make a run invalid, since running longer would mend none of that.
func (b *Builder) judgeLoad(v *Verdict, s *Summary) {
	set, w := &b.run.Settings, &b.run.Workload
	answered := s.Requests.OK + s.Requests.Cancelled
	if b.neverStarted > 0 || percent(b.slowStarts, answered) > 10 {
		v.Add(Overloaded, "%s of %s waited over %g s for a first token, and %s timed out waiting. %s",
			format.Count(b.slowStarts), format.Plural(answered, "request"), set.SLOTTFT, format.Count(b.neverStarted), overloadAdvice(v))
	}
	if skipped := percent(w.OverLimit, w.Requests); skipped > 5 {
		v.Add(ManySkipped, "The context limit of %s tokens removes %s of the traces' %s (%.0f%%).",
			format.Count(w.ContextLimit), format.Count(w.OverLimit), format.Plural(w.Requests, "request"), skipped)
	}
	if n := s.Requests.OK; n > 0 && n < 100 && v.Valid && b.deathText(s) == "" {
		v.Add(FewSamples, "Only %s completed, too few for the upper percentiles.", format.Plural(n, "request"))
	}
	if set.Duration == 0 && !w.OpenLoop && set.Users > w.Traces {
		v.Add(IdleUsers, "Only %s of %s users had a trace to play.", format.Count(w.Traces), format.Count(set.Users))
	}
	if halves := b.ttft.parts(2, halfOfWindow); v.Valid && !v.Partial && !w.OpenLoop && min(halves[0].n, halves[1].n) >= 30 {
		before, after := halves[0].quantile(0.5), halves[1].quantile(0.5)
		first, second := b.halfInput[0], b.halfInput[1]
		slower := max(before, after) > 2*min(before, after)+50
		if lighter := max(first, second) > 1.5*min(first, second); slower || lighter {
			v.Add(Drifting, "The load had not settled: from the first half of the window to the second, median TTFT "+
				"went from %.0f to %.0f ms and prompt tokens changed by %+.0f%%.",
				before, after, percent(second, first)-100)
		}
	}
}
