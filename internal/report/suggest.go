package report

import (
	"cmp"
	"fmt"
	"slices"

	"reprise/internal/record"
)

// Suggest names the cells worth measuring, a quarter of all at most (but two): those on either side of the
// capacity of the best configuration, then of its baseline, and then of the others by their promise.
func (r *Report) Suggest() (names []string) {
	ranked := slices.SortedStableFunc(slices.Values(r.Configs), func(a, b *Config) int { return cmp.Compare(b.rate(), a.rate()) })
	var first []*Config
	for _, k := range r.Cohorts {
		if best := k.Best(); best != nil {
			first = append(first, best)
			if i := slices.IndexFunc(k.Configs, func(c *Config) bool { return c.Cell.Offload.IsOff() && c.Cell.TP == best.Cell.TP }); i >= 0 {
				first = append(first, k.Configs[i])
			}
		}
	}
	budget := max(2, len(r.Results)/4)
	for _, c := range append(first, ranked...) {
		var pair []string
		for _, result := range c.Results {
			if users := result.Cell.Users; (users == c.Capacity || users == c.Missed) && result.Cell.Repeat <= 1 && !slices.Contains(names, result.Cell.Name) {
				pair = append(pair, result.Cell.Name)
			}
		}
		if len(names)+len(pair) <= budget {
			names = append(names, pair...)
		}
	}
	return names
}

// ErrorTable holds each prediction against the run of the same cell and workload. It is nil if there is none.
func (r *Report) ErrorTable() (rows [][]string) {
	for _, p := range usable(r.Results) {
		i := slices.IndexFunc(r.Results, func(m *Result) bool {
			return p.Source == record.Predicted && m.Source != record.Predicted && m.Usable() && m.Cell.TP == p.Cell.TP && m.Cell.Users == p.Cell.Users &&
				m.Cell.Offload.Label == p.Cell.Offload.Label && m.Summary.Workload.Fingerprint == p.Summary.Workload.Fingerprint &&
				m.Cell.Model == p.Cell.Model && cmp.Or(m.Cell.Hardware, p.Cell.Hardware) == p.Cell.Hardware
		})
		if i < 0 {
			continue
		}
		m, hit, output := r.Results[i], unknown, unknown
		if a, b := p.Summary.Cache.HitRate, m.Summary.Cache.HitRate; a != nil && b != nil {
			hit = fmt.Sprintf("%+.1f points", 100*(*a-*b))
		}
		if a, b := p.Summary.Throughput.Output, m.Summary.Throughput.Output; a != nil && b != nil && *b > 0 {
			output = fmt.Sprintf("%+.1f%%", 100*(*a / *b - 1))
		}
		if rows == nil {
			rows = [][]string{{"Cell", "Run", "Hit rate", "Predicted", "Error", "Output tokens/s", "Predicted", "Error"}}
		}
		rows = append(rows, []string{p.Cell.Name, string(m.Source), show(m.Summary.Cache.HitRate, Percent), show(p.Summary.Cache.HitRate, Percent), hit,
			show(m.Summary.Throughput.Output, Number), show(p.Summary.Throughput.Output, Number), output})
	}
	return rows
}
