package report

import (
	"cmp"
	"fmt"
	"slices"

	"reprise/internal/format"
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
		m, hit, output := r.Results[i], format.Unknown, format.Unknown
		if a, b := p.Summary.Cache.HitRate, m.Summary.Cache.HitRate; a != nil && b != nil {
			hit = fmt.Sprintf("%+.1f points", 100*(*a-*b))
		}
		if a, b := p.Summary.Throughput.Output, m.Summary.Throughput.Output; a != nil && b != nil && *b > 0 {
			output = fmt.Sprintf("%+.1f%%", 100*(*a / *b - 1))
		}
		if rows == nil {
			rows = [][]string{{"Cell", "Run", "Hit rate", "Predicted", "Error", "Output tokens/s", "Predicted", "Error"}}
		}
		rows = append(rows, []string{p.Cell.Name, string(m.Source), format.Maybe(m.Summary.Cache.HitRate, format.Percent), format.Maybe(p.Summary.Cache.HitRate, format.Percent), hit,
			format.Maybe(m.Summary.Throughput.Output, format.Number), format.Maybe(p.Summary.Throughput.Output, format.Number), output})
	}
	return rows
}
