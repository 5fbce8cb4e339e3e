package report

import (
	"cmp"
	"fmt"
	"slices"

	"reprise/internal/record"
)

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
