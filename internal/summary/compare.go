package summary

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"reprise/internal/record"
)

// Change is one figure of two runs.
type Change struct {
	Name string   `json:"name"`
	A    *float64 `json:"a"`
	B    *float64 `json:"b"`
	// Share is B over A, less 1. Its 95% Interval is null with fewer than 8 users.
	Share    *float64  `json:"change"`
	Interval *Interval `json:"interval"`
	// Verdict is better, worse, "no clear change" where the interval spans zero, or unknown.
	Verdict string `json:"verdict"`
	// Loss is Share, turned so that more is worse.
	Loss float64 `json:"-"`
}

// statistic is a figure for some draw of the users.
type statistic func(draw []int32) float64

// Figures are those that Compare gives.
var Figures = []string{"throughput.output", "throughput.total", "throughput.good_requests", "cache.hit_rate", "slo.good_share",
	"ttft_ms.p50", "ttft_ms.p90", "ttft_ms.p99", "tpot_ms.p50", "tpot_ms.p90", "tpot_ms.p99", "e2e_ms.p50", "e2e_ms.p90", "e2e_ms.p99"}

// Comparable is a summary that can still be resampled.
type Comparable struct {
	*Summary
	users      []int
	values     map[string]*float64
	statistics map[string]statistic
	sections   map[string]bySection
}

// Comparable ends the gathering, as Summary does.
func (b *Builder) Comparable() *Comparable {
	s := b.Summary()
	order, place := b.ordered()
	c := &Comparable{Summary: s, statistics: map[string]statistic{}, sections: map[string]bySection{}, values: map[string]*float64{
		"throughput.output": s.Throughput.Output, "throughput.total": s.Throughput.Total, "throughput.good_requests": s.Throughput.GoodRequests,
		"cache.hit_rate": s.Cache.HitRate, "slo.good_share": s.SLO.GoodShare,
	}}
	for _, u := range order {
		c.users = append(c.users, u.id)
	}
	for i, pair := range [][2]int{{outputRate, one}, {totalRate, one}, {endedGood, one}, {cached, countedInput}, {good, judged}} {
		top, bottom, scale := column(order, pair[0]), column(order, pair[1]), 1.0
		if pair[1] == one {
			scale = float64(len(order)) / s.Window
		}
		parts := b.sectionRatios(pair[0], pair[1])
		for i := range parts {
			parts[i] *= scale
		}
		c.sections[Figures[i]] = parts
		c.statistics[Figures[i]] = func(draw []int32) float64 { return scale * sumRatio(draw, top, bottom) }
	}
	for path, sorted := range map[string]samples{"ttft_ms.": b.ttft, "tpot_ms.": b.tpot, "e2e_ms.": b.e2e} {
		parts := sorted.parts(sections, sectionOf)
		for _, name := range []string{"p50", "p90", "p99"} {
			if level := levels[name]; len(sorted) > 0 {
				below, all := sorted.split(level, place)
				c.values[path+name], c.sections[path+name] = new(sorted.quantile(level)), quantiles(parts, level)
				c.statistics[path+name] = func(draw []int32) float64 {
					if share := sumRatio(draw, below, all); !math.IsNaN(share) {
						return sorted.quantile(2*level - share)
					}
					return math.NaN()
				}
			}
		}
	}
	return c
}

// Compare gives each difference an interval of its own. Where both runs had the same users on the same
// workload it resamples them in pairs, which takes out the luck of the traces that they drew.
func Compare(a, b *Comparable) (changes []Change, paired bool) {
	var draws *resampler
	paired = slices.Equal(a.users, b.users) && a.Workload.Fingerprint == b.Workload.Fingerprint && a.Source != record.Imported
	if paired && len(a.users) >= minUsers {
		draws = newResampler(len(a.users))
	}
	for _, name := range Figures {
		c := Change{Name: name, A: a.values[name], B: b.values[name], Verdict: "unknown"}
		if c.A != nil && c.B != nil && *c.A > 0 {
			c.Share = new(*c.B / *c.A - 1)
			if c.Loss = -*c.Share; strings.Contains(name, "_ms.") {
				c.Loss = *c.Share
			}
			// Changes are factors, so their margins are logarithms. The floor keeps a figure of 0 from making them infinite.
			floor := min(*c.A, cmp.Or(*c.B, *c.A)) / 1000
			apart := func(x, y float64) float64 { return math.Log(max(y, floor) / max(x, floor)) }
			if x, y := a.Intervals[name], b.Intervals[name]; draws != nil {
				margin := pairedMargin(a, b, name, draws, apart)
				c.judge(apart(*c.A, *c.B), margin, margin)
			} else if x != nil && y != nil {
				c.judge(apart(*c.A, *c.B), math.Hypot(apart(y[0], *c.B), apart(*c.A, x[1])), math.Hypot(apart(*c.B, y[1]), apart(x[0], *c.A)))
			}
		}
		changes = append(changes, c)
	}
	return changes, paired
}

func pairedMargin(a, b *Comparable, name string, draws *resampler, apart func(x, y float64) float64) float64 {
	var differences []float64
	for _, draw := range draws.draws {
		differences = append(differences, apart(a.statistics[name](draw), b.statistics[name](draw)))
	}
	parts := b.sections[name]
	for i, v := range a.sections[name] {
		parts[i] = apart(v, parts[i])
	}
	return math.Hypot(draws.spread*deviation(differences), parts.margin())
}

// judge takes the logarithm of B over A, and its margins.
func (c *Change) judge(change, below, above float64) {
	switch c.Interval = (&Interval{min(*c.Share, math.Expm1(change-below)), max(*c.Share, math.Expm1(change+above))}); {
	case c.Interval[0] <= 0 && 0 <= c.Interval[1]:
		c.Verdict = "no clear change"
	case c.Loss > 0:
		c.Verdict = "worse"
	default:
		c.Verdict = "better"
	}
}
