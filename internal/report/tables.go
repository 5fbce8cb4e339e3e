package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/store"
	"reprise/internal/summary"
	"reprise/internal/sweep/capacity"
)

// answerTable has a row for each configuration.
func (r *Report) answerTable() *table {
	t := &table{Heading: []string{
		"Configuration", "Source", "Capacity, users", "Predicted range", "Offload", "Cliff, users",
		r.rateLabel("Output"), "Cost per user-hour", "Cost per million output", "User active", "Gap cap", "Skipped",
	}}
	for _, c := range r.Configurations {
		if c.Day != nil {
			continue
		}
		rate := c.Output
		if r.PerGPU {
			rate = c.OutputPerGPU
		}
		workload := cmp.Or(c.At, &summary.Summary{}).Workload
		headline := []field{
			words(c.Name),
			words(string(c.Cohort.Source)),
			capacityField(c),
			rangeField(c),
			words(effectText(c)),
			cliffField(c),
			figure(rate, format.Number),
		}
		method := []field{
			figure(workload.ActiveShare, format.Percent),
			gapCapField(&workload),
			figure(workload.SkippedShare, format.Percent),
		}
		t.Rows = append(t.Rows, row{
			Fields: slices.Concat(headline, r.costFields(c), method),
			Link:   r.links[c.AtCapacity()],
			IsBest: c == c.Cohort.Best,
		})
	}
	return t
}

// capacityField sorts by the users that are known to be carried.
func capacityField(c *answer.Configuration) field {
	f := words(c.Capacity.String())
	if c.HasEvidence() {
		f.Value = new(float64(c.Capacity.Met))
	}
	return f
}

// gapCapField gives the cap on each gap, or else that on a session's idle time.
func gapCapField(w *summary.Workload) field {
	if w.Timing == store.TimingNone {
		return field{Text: "no gaps", Value: new(0.0)}
	}
	limit, unit := w.MaxDelay, "s"
	if limit == nil && w.SessionIdleCap > 0 {
		limit, unit = &w.SessionIdleCap, "s idle"
	}
	if limit == nil {
		return words(format.Unknown)
	}
	seconds := math.Round(*limit*w.TimeScale*1000) / 1000
	return field{Text: fmt.Sprintf("%g %s", seconds, unit), Value: &seconds}
}

func effectText(c *answer.Configuration) string {
	if !c.Offload.IsKnown() || c.Cohort.IsTuned() && !c.Cohort.VariesOffload() {
		return format.Unknown
	}
	texts := map[capacity.Effect]string{
		"": "baseline", capacity.Helps: "helps", capacity.NoGain: "gains nothing", capacity.Unsettled: "not settled",
	}
	return texts[c.Effect]
}

// cliffField names the fewest users at which the cache gives out, as closely as the runs tell.
func cliffField(c *answer.Configuration) field {
	b := c.Cache
	f := field{Value: new(float64(b.Missed))}
	switch {
	case c.Offload.NoPrefix:
		return words("no cache")
	case b.Met == 0 && b.Missed == 0:
		return words(format.Unknown)
	case b.Missed == 0:
		f.Text, f.Value = fmt.Sprint("beyond ", b.Met), new(float64(b.Met+1))
	case b.IsClose():
		f.Text = fmt.Sprint(b.Missed)
	case b.Met == 0:
		f.Text = fmt.Sprint(b.Missed, " or fewer")
	default:
		f.Text = fmt.Sprintf("%d to %d", b.Met+1, b.Missed)
	}
	return f
}

// cellTable has a row for each result.
func (r *Report) cellTable() *table {
	t := &table{Heading: []string{
		"Cell", "Server", "Source", "Status", "Users", "Output tokens/s", "per GPU", "TTFT p50", "TTFT p90",
		"Tokens/s p90", "Hit rate", "Ideal", "Good", "Notes",
	}}
	for _, c := range r.Configurations {
		for _, result := range c.Results {
			t.Rows = append(t.Rows, row{
				Fields:     r.cellFields(result, c),
				Link:       r.links[result],
				IsBest:     c == c.Cohort.Best && result == c.AtCapacity(),
				IsUnusable: !result.IsUsable(),
			})
		}
	}
	return t
}

func (r *Report) cellFields(result *answer.Result, c *answer.Configuration) []field {
	server := ""
	if len(r.Configurations) > 1 {
		server = c.Name
	}
	s := cmp.Or(result.Summary, &summary.Summary{})
	return []field{
		words(result.Cell.Name),
		words(server),
		words(string(result.Source)),
		words(string(result.Status)),
		countIfKnown(result.Cell.Users),
		figure(s.Throughput.Output, format.Number),
		figure(s.RatesPerGPU().Output, format.Number),
		latency(&s.TTFT, "p50"),
		latency(&s.TTFT, "p90"),
		figure(s.Interactivity["p90"], format.Number),
		figure(s.Cache.HitRate, format.Percent),
		figure(s.Cache.IdealHitRate, format.Percent),
		goodField(s.SLO),
		words(cmp.Or(result.Error, sentences(concerns(s), s.LabelText()))),
	}
}

// checkTable holds each prediction against its run.
func (r *Report) checkTable() *table {
	t := &table{Heading: []string{
		"Cell", "Run", "Hit rate", "Predicted hit rate", "Hit rate error",
		"Output tokens/s", "Predicted output", "Output error",
	}}
	points := func(share float64) string { return fmt.Sprintf("%+.1f points", 100*share) }
	for _, check := range r.Checks() {
		predicted, run := check.Predicted.Summary, check.Run.Summary
		var hitError, outputError *float64
		if a, b := predicted.Cache.HitRate, run.Cache.HitRate; a != nil && b != nil {
			hitError = new(*a - *b)
		}
		if a, b := predicted.Throughput.Output, run.Throughput.Output; a != nil && b != nil && *b > 0 {
			outputError = new(*a / *b - 1)
		}
		t.Rows = append(t.Rows, row{Link: r.links[check.Run], Fields: []field{
			words(check.Predicted.Cell.Name),
			words(string(check.Run.Source)),
			figure(run.Cache.HitRate, format.Percent),
			figure(predicted.Cache.HitRate, format.Percent),
			figure(hitError, points),
			figure(run.Throughput.Output, format.Number),
			figure(predicted.Throughput.Output, format.Number),
			figure(outputError, format.Change),
		}})
	}
	return t.orNil()
}
