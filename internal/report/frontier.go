package report

import (
	"cmp"
	"slices"

	"reprise/internal/format"
	"reprise/internal/summary"
)

// point is better the further up and right it is.
type point struct {
	x, y float64
	id   int
}

// frontier returns the points that no other beats in one way and equals or beats in the other, by rising x.
func frontier(points []point) (front []point) {
	points = slices.SortedStableFunc(slices.Values(points), func(a, b point) int { return cmp.Or(cmp.Compare(b.x, a.x), cmp.Compare(b.y, a.y)) })
	for _, p := range points {
		if last := len(front) - 1; last < 0 || p.y > front[last].y || p.x == front[last].x && p.y == front[last].y {
			front = append(front, p)
		}
	}
	slices.Reverse(front)
	return front
}

// The choices for a frontier's axes.
var (
	xAxes       = []string{"interactivity", "ttft", "e2e"}
	yAxes       = []string{"output", "input", "total"}
	percentiles = []string{"p50", "p90", "p99", "p999"}
)

// estimate is a figure with its interval, if it has one.
type estimate struct {
	Value    float64           `json:"v"`
	Interval *summary.Interval `json:"ci,omitzero"`
	// Bound says that the truth is at least this.
	Bound bool `json:"bound,omitzero"`
}

func estimateOf(value *float64, in *summary.Interval, convert func(float64) float64) *estimate {
	if value == nil || *value <= 0 {
		return nil
	}
	e := &estimate{Value: convert(*value)}
	if in != nil && (in[0] > 0 || convert(2) > convert(1)) {
		e.Interval = &summary.Interval{min(convert(in[0]), convert(in[1])), max(convert(in[0]), convert(in[1]))}
	}
	return e
}

// xOf is in tokens a second for interactivity, and else in seconds.
func xOf(s *summary.Summary, axis, percentile string) *estimate {
	if axis == "interactivity" {
		return estimateOf(s.TPOT.At(percentile), s.Intervals["tpot_ms."+percentile], func(ms float64) float64 { return 1000 / ms })
	}
	d := map[string]*summary.Distribution{"ttft": &s.TTFT, "e2e": &s.E2E}[axis]
	e := estimateOf(d.At(percentile), s.Intervals[axis+"_ms."+percentile], func(ms float64) float64 { return ms / 1000 })
	if e != nil {
		e.Bound = slices.Contains(d.LowerBounds, percentile)
	}
	return e
}

func (r *Report) yOf(s *summary.Summary, axis string) *estimate {
	rates, path := &s.Throughput.Rates, "throughput."
	if r.PerGPU {
		rates, path = perGPU(s), "per_gpu."
	}
	value := map[string]*float64{"output": rates.Output, "input": rates.Input, "total": rates.Total}[axis]
	return estimateOf(value, s.Intervals[path+axis], func(v float64) float64 { return v })
}

// frontierOf returns the usable results of the configurations that lie on their frontier.
func (r *Report) frontierOf(configs []*Config, xAxis, percentile, yAxis string) (front []*Result) {
	var results []*Result
	var points []point
	for _, c := range configs {
		for _, result := range usable(c.Results) {
			if x, y := xOf(result.Summary, xAxis, percentile), r.yOf(result.Summary, yAxis); x != nil && y != nil {
				p := point{x.Value, y.Value, len(results)}
				if xAxis != "interactivity" {
					p.x = -p.x
				}
				points, results = append(points, p), append(results, result)
			}
		}
	}
	for _, p := range frontier(points) {
		front = append(front, results[p.id])
	}
	return front
}

// modes groups a cohort's configurations by offload.
func (k *Cohort) modes() (groups [][]*Config) {
	for _, c := range k.Configs {
		i := slices.IndexFunc(groups, func(g []*Config) bool { return OffloadText(g[0].Cell.Offload) == OffloadText(c.Cell.Offload) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}

// style numbers a configuration's colour, which is its offload, and its marker, which is the rest of its server.
func (r *Report) style(c *Config) (colour, marker int) {
	var offloads, servers []string
	for _, other := range r.Configs {
		offload, server := OffloadText(other.Cell.Offload), serverText(other)
		if !slices.Contains(offloads, offload) {
			offloads = append(offloads, offload)
		}
		if !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	return slices.Index(offloads, OffloadText(c.Cell.Offload)), slices.Index(servers, serverText(c))
}

func serverText(c *Config) string {
	text := c.Cell.Engine + c.Cell.Hardware + format.Count(c.Cell.TP)
	if s := c.first(); s != nil {
		text += s.Workload.Fingerprint + labelText(s)
	}
	return text
}
