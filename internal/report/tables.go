package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"reprise/internal/capacity"
	"reprise/internal/format"
	"reprise/internal/results"
	"reprise/internal/summary"
)

// Each table here has its heading as its first row. The terminal, the page and Markdown share them.

// answerTable has a row for each configuration.
func (r *Report) answerTable() [][]string {
	unit := "Output tokens/s"
	if r.PerGPU {
		unit += "/GPU"
	}
	heading := []string{
		"Configuration", "Source", "Capacity, users", "Offload", "Cliff, users", unit, "User active", "Gap cap", "Skipped",
	}
	if len(r.Prices) > 0 {
		heading = append(heading, r.Currency+" per user-hour", r.Currency+" per 1M output")
	}
	rows := [][]string{heading}
	for _, c := range r.Configurations {
		rate := c.Output
		if r.PerGPU {
			rate = c.OutputPerGPU
		}
		workload := cmp.Or(c.At, &summary.Summary{}).Workload
		row := []string{
			c.Name,
			string(c.Cohort.Source),
			capacityText(c),
			effectText(c),
			cliffText(c),
			format.Maybe(rate, format.Number),
			format.Maybe(workload.ActiveShare, format.Percent),
			gapCapText(&workload),
			format.Maybe(workload.SkippedShare, format.Percent),
			format.Maybe(c.CostPerUserHour, format.Number),
			format.Maybe(c.CostPerMillionOutput, format.Number),
		}
		rows = append(rows, row[:len(heading)])
	}
	return rows
}

// gapCapText gives the cap on each gap, or else that on a session's idle time.
func gapCapText(w *summary.Workload) string {
	scaled := func(seconds float64) string {
		return fmt.Sprintf("%g s", math.Round(seconds*w.TimeScale*1000)/1000)
	}
	if w.MaxDelay == nil && w.SessionIdleCap > 0 {
		return scaled(w.SessionIdleCap) + " idle"
	}
	return format.Maybe(w.MaxDelay, scaled)
}

func effectText(c *results.Configuration) string {
	if !c.Offload.IsKnown() {
		return format.Unknown
	}
	words := map[capacity.Effect]string{
		"": "baseline", capacity.Helps: "helps", capacity.NoGain: "gains nothing", capacity.Unsettled: "not settled",
	}
	return words[c.Effect]
}

// cliffText names the fewest users at which the cache gives out, as closely as the runs tell.
func cliffText(c *results.Configuration) string {
	switch b := c.Cache; {
	case c.Offload.NoPrefix:
		return "no cache"
	case b.Met == 0 && b.Missed == 0:
		return "unknown"
	case b.Missed == 0:
		return fmt.Sprint("beyond ", b.Met)
	case b.IsClose():
		return fmt.Sprint(b.Missed)
	case b.Met == 0:
		return fmt.Sprint(b.Missed, " or fewer")
	default:
		return fmt.Sprintf("%d to %d", b.Met+1, b.Missed)
	}
}

// cellTable has a row for each result.
func (r *Report) cellTable() [][]string {
	rows := [][]string{{
		"Cell", "Source", "Status", "Output tokens/s", "per GPU", "TTFT p50", "TTFT p90", "Tokens/s p90",
		"Hit rate", "Ideal", "Good", "Notes",
	}}
	for _, result := range r.Results {
		s := cmp.Or(result.Summary, &summary.Summary{})
		rows = append(rows, []string{
			result.Cell.Name,
			string(result.Source),
			string(result.Status),
			format.Maybe(s.Throughput.Output, format.Number),
			format.Maybe(s.RatesPerGPU().Output, format.Number),
			bounded(&s.TTFT, "p50"),
			bounded(&s.TTFT, "p90"),
			format.Maybe(s.Interactivity["p90"], format.Number),
			format.Maybe(s.Cache.HitRate, format.Percent),
			format.Maybe(s.Cache.IdealHitRate, format.Percent),
			format.Maybe(s.SLO.GoodShare, format.Percent),
			cmp.Or(result.Error, strings.TrimSpace(findingCodes(s)+" "+s.LabelText())),
		})
	}
	return rows
}

func findingCodes(s *summary.Summary) string {
	var codes []string
	for _, f := range s.Verdict.Findings {
		codes = append(codes, f.Code)
	}
	return strings.Join(codes, " ")
}

// checkTable holds each prediction against its run. It is nil if there is no such pair.
func (r *Report) checkTable() [][]string {
	rows := [][]string{{"Cell", "Run", "Hit rate", "Predicted", "Error", "Output tokens/s", "Predicted", "Error"}}
	for _, check := range r.Checks() {
		predicted, run := check.Predicted.Summary, check.Run.Summary
		hitError, outputError := format.Unknown, format.Unknown
		if a, b := predicted.Cache.HitRate, run.Cache.HitRate; a != nil && b != nil {
			hitError = fmt.Sprintf("%+.1f points", 100*(*a-*b))
		}
		if a, b := predicted.Throughput.Output, run.Throughput.Output; a != nil && b != nil && *b > 0 {
			outputError = format.Change(*a / *b - 1)
		}
		rows = append(rows, []string{
			check.Predicted.Cell.Name,
			string(check.Run.Source),
			format.Maybe(run.Cache.HitRate, format.Percent),
			format.Maybe(predicted.Cache.HitRate, format.Percent),
			hitError,
			format.Maybe(run.Throughput.Output, format.Number),
			format.Maybe(predicted.Throughput.Output, format.Number),
			outputError,
		})
	}
	if len(rows) == 1 {
		return nil
	}
	return rows
}
