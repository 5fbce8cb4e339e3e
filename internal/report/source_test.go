package report

import (
	"strings"
	"testing"

	"reprise/internal/record"
	"reprise/internal/results"
	"reprise/internal/summary"
)

func TestOnlyAReportWithMeasurementsIsPartlyPredicted(t *testing.T) {
	for other, isPartly := range map[record.Source]bool{record.Measured: true, record.Simulated: false} {
		r := &Report{Answer: &results.Answer{Results: []*results.Result{
			{Source: record.Predicted, Summary: &summary.Summary{}},
			{Source: other, Summary: &summary.Summary{}},
		}}}
		note := r.sourceNote()
		if !strings.Contains(note, "PREDICTED") || strings.Contains(note, "Partly") != isPartly {
			t.Errorf("beside %s runs: %q", other, note)
		}
	}
}
