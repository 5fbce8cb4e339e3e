package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/summary"
)

// Answer is what a configuration can carry.
type Answer struct {
	// Capacity is the most users at which the run, and every run with fewer, meets the SLO; 0 if none does.
	// Missed is the next count, which did not, and 0 if that is not known.
	Capacity, Missed int
	// Cliff is the fewest users at which the hit rate is over 10 points below the ideal; 0 if there is none.
	Cliff int
	// Least and Most are the range of users with a usable result, and hitKnown the most with a hit rate.
	Least, Most, hitKnown int
	// At capacity: output tokens a second for each GPU and in all, the cost of a million, and the run itself.
	PerGPU, Output, Cost *float64
	At                   *summary.Summary
}

// steps groups results, which are in order, by their users.
func steps(results []*Result) (groups [][]*Result) {
	for i, r := range results {
		if i == 0 || r.Cell.Users != results[i-1].Cell.Users {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

func mean(results []*Result, of func(*summary.Summary) *float64) *float64 {
	sum := 0.0
	for _, r := range results {
		v := of(r.Summary)
		if v == nil {
			return nil
		}
		sum += *v
	}
	return new(sum / float64(len(results)))
}

func usable(results []*Result) []*Result {
	return slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return !r.Usable() })
}

func answer(c *Config, price float64) (a Answer) {
	climbing := true
	for _, step := range steps(c.Results) {
		users, runs := step[0].Cell.Users, usable(step)
		if users == 0 {
			continue
		}
		if len(runs) == 0 {
			// A count that broke may be one that the server cannot carry, so the capacity ends below it.
			climbing = climbing && (a.Capacity == 0 || step[0].Status == record.Pending)
			continue
		}
		a.Least, a.Most = cmp.Or(a.Least, users), users
		if climbing && slices.ContainsFunc(runs, func(r *Result) bool { return !r.Summary.SLO.Met }) {
			climbing, a.Missed = false, users
		} else if climbing {
			a.Capacity, a.At = users, runs[0].Summary
			a.Output = mean(runs, func(s *summary.Summary) *float64 { return s.Throughput.Output })
			a.PerGPU = mean(runs, func(s *summary.Summary) *float64 { return perGPU(s).Output })
		}
		hit := mean(runs, func(s *summary.Summary) *float64 { return s.Cache.HitRate })
		if ideal := mean(runs, func(s *summary.Summary) *float64 { return s.Cache.IdealHitRate }); hit != nil && ideal != nil {
			if a.hitKnown = users; a.Cliff == 0 && *ideal-*hit > summary.CliffLoss {
				a.Cliff = users
			}
		}
	}
	if price > 0 && a.PerGPU != nil && *a.PerGPU > 0 {
		a.Cost = new(price / 3600 / *a.PerGPU * 1e6)
	}
	return a
}

// CapacityText says so where the capacity lies outside what was run.
func (c *Config) CapacityText() string {
	switch {
	case c.Most == 0:
		return "no valid run"
	case c.Capacity == 0 && c.Missed == 1:
		return "0"
	case c.Capacity == 0:
		return fmt.Sprint("below ", c.Missed)
	case c.Missed == 0:
		return fmt.Sprint("at least ", c.Capacity)
	}
	return fmt.Sprint(c.Capacity)
}

// CliffText does the same for the cliff.
func (c *Config) CliffText() string {
	switch {
	case c.Cell.Offload.NoPrefix:
		return "no cache"
	case c.hitKnown == 0:
		return "unknown"
	case c.Cliff == 0:
		return fmt.Sprint("beyond ", c.hitKnown)
	case c.Cliff == c.Least && c.Least > 1:
		return fmt.Sprint(c.Cliff, " or fewer")
	}
	return fmt.Sprint(c.Cliff)
}

func (c *Config) rate() float64 { return *cmp.Or(c.PerGPU, c.Output, new(0.0)) }

// Best is the configuration with the most output for each GPU at its capacity, or nil if none meets the SLO.
// Of those within 2% of it, that with the least offload wins.
func (k *Cohort) Best() (best *Config) {
	for _, c := range k.Configs {
		if c.Capacity > 0 && (best == nil || c.rate() > 1.02*best.rate()) {
			best = c
		}
	}
	return best
}

// mostOfTheGain is the share of the best offload's added users that a smaller size must reach.
const mostOfTheGain = 0.8

// offloadAdvice compares the arms of one server with its baseline.
func (k *Cohort) offloadAdvice(base *Config) string {
	var arms []*Config
	for _, c := range k.Configs {
		same := c.Cell
		same.Name, same.Users, same.Repeat, same.Offload = base.Cell.Name, base.Cell.Users, base.Cell.Repeat, base.Cell.Offload
		if same == base.Cell && (c.Cell.Offload.DRAM > 0 || c.Cell.Offload.Label == "on") && c.Most > 0 {
			arms = append(arms, c)
		}
	}
	if len(arms) == 0 {
		return ""
	}
	top := slices.MaxFunc(arms, func(a, b *Config) int { return a.Capacity - b.Capacity })
	switch {
	case top.Capacity <= base.Capacity && base.Cliff == 0 && base.Missed == 0:
		return fmt.Sprintf("%s: every run met the SLO with no cliff in sight, so offload had nothing to gain yet; run more users.", base.Name)
	case top.Capacity <= base.Capacity:
		return fmt.Sprintf("%s: no offload size that was run raises the capacity of %s.", base.Name, base.CapacityText())
	}
	least := arms[slices.IndexFunc(arms, func(c *Config) bool {
		return float64(c.Capacity-base.Capacity) >= mostOfTheGain*float64(top.Capacity-base.Capacity)
	})]
	return fmt.Sprintf("At TP%d, offload raises the capacity from %s to %s users, and the cliff goes from %s to %s. The smallest size that gets most of the gain is %s.",
		base.Cell.TP, base.CapacityText(), top.CapacityText(), base.CliffText(), top.CliffText(), OffloadText(least.Cell.Offload))
}

// Words is the answer in sentences.
func (r *Report) Words() (sentences []string) {
	for _, k := range r.Cohorts {
		say := func(pattern string, args ...any) {
			text := fmt.Sprintf(pattern, args...)
			if k.Source != record.Measured {
				text = fmt.Sprintf("(%s) %s", k.Source, text)
			}
			sentences = append(sentences, text)
		}
		if best := k.Best(); best != nil {
			unit, slo, cost := "output tokens/s", best.At.SLO, ""
			if best.PerGPU != nil {
				unit += " per GPU"
			}
			if best.Cost != nil {
				cost = fmt.Sprintf(", at %s per million output tokens", format.Number(*best.Cost))
			}
			say("Best: %s. It carries %s users within the SLO, with %s %s%s.", best.Name, best.CapacityText(), format.Number(best.rate()), unit, cost)
			say("The SLO is a first token within %g s and %g tokens/s, for %g%% of requests. The users stand for this workload: %s.", slo.TTFT, slo.Speed, 100*slo.Share, workloadText(&best.At.Workload))
		} else if slices.ContainsFunc(k.Configs, func(c *Config) bool { return c.Most > 0 }) {
			say("No configuration meets the SLO, even with the fewest users that were run. Run fewer, or relax the SLO.")
		}
		for _, c := range k.Configs {
			if c.Cell.Offload.IsOff() && c.Most > 0 {
				if advice := k.offloadAdvice(c); advice != "" {
					say("%s", advice)
				}
			}
		}
	}
	if bad := len(r.Results) - len(usable(r.Results)); bad == len(r.Results) {
		sentences = append(sentences, "No run is whole and valid, so there is no answer. The table says why.")
	} else if bad > 0 {
		sentences = append(sentences, fmt.Sprintf("%d of %d cells are failed, invalid, partial or not run, and count toward nothing here.", bad, len(r.Results)))
	} else if len(sentences) == 0 {
		sentences = append(sentences, "These runs have no one count of users, and so no capacity.")
	}
	if r.unlikeWorkloads() {
		sentences = append(sentences, "These runs have unlike workloads or models. Each has its own frontier and answer; do not compare across them.")
	}
	return sentences
}

func (r *Report) unlikeWorkloads() bool {
	kinds := map[string]bool{}
	for _, c := range r.Configs {
		if s := c.first(); s != nil {
			kinds[s.Workload.Fingerprint+c.Cell.Model] = true
		}
	}
	return len(kinds) > 1
}

// AnswerTable has a heading, and a row for each configuration.
func (r *Report) AnswerTable() [][]string {
	unit := "Output tokens/s"
	if r.PerGPU {
		unit += "/GPU"
	}
	rows := [][]string{{"Configuration", "Source", "Capacity, users", "Cliff, users", unit, "User active", "Gap cap", "Skipped"}}
	if r.GPUHourPrice > 0 {
		rows[0] = append(rows[0], "Cost per 1M output")
	}
	for _, c := range r.Configs {
		rate, w := c.Output, &summary.Workload{}
		if r.PerGPU {
			rate = c.PerGPU
		}
		if c.At != nil {
			w = &c.At.Workload
		}
		row := []string{c.Name, string(c.Source), c.CapacityText(), c.CliffText(), format.Maybe(rate, format.Number), format.Maybe(w.ActiveShare, format.Percent),
			format.Maybe(w.MaxDelay, func(s float64) string { return fmt.Sprintf("%g s", math.Round(s*w.TimeScale*1000)/1000) }), format.Maybe(w.SkippedShare, format.Percent)}
		if r.GPUHourPrice > 0 {
			row = append(row, format.Maybe(c.Cost, format.Number))
		}
		rows = append(rows, row)
	}
	return rows
}

// Line is a run's result in a few words.
func Line(s *summary.Summary) string {
	parts := []string{format.Maybe(s.Throughput.Output, format.Number) + " output tokens/s", "TTFT p90 " + format.Maybe(s.TTFT.P90, format.Latency), "hit rate " + format.Maybe(s.Cache.HitRate, format.Percent), "SLO met"}
	if !s.SLO.Met {
		parts[3] = "SLO missed"
	}
	if s.Source != record.Measured {
		parts = append(parts, string(s.Source))
	}
	return strings.Join(parts, ", ")
}
