package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"reprise/internal/base/format"
	"reprise/internal/store"
)

// unstated is the kind of the failures that totals only count.
const unstated store.Kind = "unstated"

// summaryOfTotals stands in for Summary where a run has no records. Totals have no intervals.
func (b *Builder) summaryOfTotals(t *store.Totals) *Summary {
	set := &b.run.Settings
	b.users = nil
	b.settleFleet()
	s := &Summary{
		Schema: store.Schema, Source: b.run.Source, Model: b.run.Server.Model, Labels: b.run.Labels,
		Window:   store.Round(b.close - b.open),
		Requests: Requests{Sent: t.OK + t.Failed, OK: t.OK, Failed: t.Failed, Kinds: map[store.Kind]int{}},
		Tokens:   Tokens{Input: int64(math.Round(t.Input)), Output: int64(math.Round(t.Output))},
		TTFT:     describeSpread(t.TTFT, t.OK), TPOT: describeSpread(t.TPOT, t.OK), E2E: describeSpread(t.E2E, t.OK),
		SLO:   boundSLO(t, set.SLO()),
		Cache: Cache{IdealHitRate: b.run.Foreign.IdealHitRate, HitRate: t.HitRate},
	}
	if t.Failed > 0 {
		s.Requests.Kinds[unstated], b.firstError[unstated] = t.Failed, "the totals give no reason"
	}
	s.Interactivity = speedsOf(s.TPOT)
	rates := func(seconds float64) Rates {
		return Rates{
			Requests: ratio(t.OK, seconds),
			Input:    ratio(t.Input, seconds), Output: ratio(t.Output, seconds), Total: ratio(t.Input+t.Output, seconds),
		}
	}
	s.Throughput.Rates = rates(s.Window)
	if set.GPUs > 0 {
		s.GPUs, s.PerGPU = &set.GPUs, new(rates(s.Window*float64(set.GPUs)))
		s.Throughput.PerGPU = s.PerGPU
	}
	b.describeWorkload(s)
	s.Workload.ActiveShare = nil
	b.describeServer(s)
	if s.Cache.GPUHitRate == nil && t.GPUHitRate != nil {
		s.Cache.GPUHitRate, s.Cache.OffloadHitRate = t.GPUHitRate, t.OffloadHitRate
		s.Cache.HitRate = cmp.Or(s.Cache.HitRate, new(*t.GPUHitRate+or(t.OffloadHitRate, 0)))
	}
	if s.Scenario = b.describeScenario(s); s.Scenario != nil {
		s.Scenario.Interactivity = speedsOf(describeSpread(t.E2EPerToken, t.OK))
	}
	s.Verdict = b.judge(s)
	judgeTotals(&s.Verdict, s, t)
	judgeScenario(&s.Verdict, s.Scenario)
	return s
}

// describeSpread leaves null the percentiles that the totals lack.
func describeSpread(times store.Spread, n int) Distribution {
	d := Distribution{Mean: times.Mean}
	for name, level := range levels {
		if value, ok := times.At[level]; ok {
			*d.field(name) = &value
		}
	}
	if d.Mean != nil || len(times.At) > 0 {
		d.N = n
	}
	return d
}

// speedsOf turns the ms for a token into tokens a second.
func speedsOf(perToken Distribution) map[string]*float64 {
	speeds := map[string]*float64{}
	for _, name := range Percentiles {
		speeds[name] = ratio(1000, or(perToken.At(name), 0))
	}
	return speeds
}

func judgeTotals(v *Verdict, s *Summary, t *store.Totals) {
	if _, most := within(t.TTFT, t.OK, 1000*s.SLO.TTFT); percent(t.OK-most, t.OK) > 10 {
		v.Add(Overloaded, "At least %s of %s waited over %g s for a first token. %s",
			format.Count(t.OK-most), format.Plural(t.OK, "request"), s.SLO.TTFT, overloadAdvice(v))
	}
	if s.SLO.IsOpen() {
		v.Add(OpenSLO, "By its percentiles, %.1f%% to %.1f%% of the requests were fast enough, and the SLO needs %g%%.",
			100*s.SLO.Bounds[0], 100*s.SLO.Bounds[1], 100*s.SLO.Share)
	}
}

// judgeCourse finds imported runs that stalled or ended early. Their tools call those a success, and leave out the
// requests that never ended, so the figures look like those of a slow server.
func (b *Builder) judgeCourse(v *Verdict, s *Summary) {
	const (
		// A user may think for this long at the end, and a server may take as long over some prompts.
		ordinaryPause = 120
		// An overloaded server spends up to two fifths of its tokens on replies that the end cuts off, and the
		// counters of a fleet may have each token twice.
		mostGenerated = 3
	)
	f := b.run.Foreign
	if f == nil {
		return
	}
	if f.Planned-s.Window > max(ordinaryPause, f.Planned/10) && s.Requests.OK > 0 && !v.Partial {
		v.Add(Aborted, "Its last reply ended after %.0f s, of the %.0f s that it was to last.", s.Window, f.Planned)
	}
	median := or(s.TTFT.P50, math.Inf(1)) / 1000
	longest := or(cmp.Or(s.TTFT.Max, s.TTFT.P999, s.TTFT.P99, s.TTFT.P95, s.TTFT.P90), 0) / 1000
	generated, delivered := or(s.Server.Grew(store.Generated), 0), float64(s.Tokens.Output)
	switch {
	case f.Silence > max(ordinaryPause, s.Window/10):
		v.Add(Stalled, "For %.0f s, the server held requests and wrote no token.", f.Silence)
	case longest > max(ordinaryPause, s.Window/3, 100*median):
		v.Add(Stalled, "Some requests waited %.0f s of the %.0f s for a first token, and the median one %.1f s.",
			longest, s.Window, median)
	case s.Window > ordinaryPause && delivered > 0 && generated > mostGenerated*delivered:
		v.Add(Stalled, "Only %.0f%% of the tokens that the server wrote are in replies that ended.",
			percent(delivered, generated))
	}
}

const unknownIdleCap = "Its files do not say for how long a session was idle, which AgentX has changed over time."

// IsOpen reports whether an imported run may be comparable with today's results, but does not show it.
func (s *Scenario) IsOpen() bool { return slices.Equal(s.Departures, []string{unknownIdleCap}) }

// importedDepartures say how a run that AIPerf made under the scenario differs from today's.
func importedDepartures(set *store.Settings) []string {
	const idleCap = 300
	switch set.SessionIdleCap {
	case idleCap:
		return nil
	case 0:
		return []string{unknownIdleCap}
	}
	const text = "A session was idle for at most %g s, where today's AgentX has %d s, so a user was another load."
	return []string{fmt.Sprintf(text, set.SessionIdleCap, idleCap)}
}
