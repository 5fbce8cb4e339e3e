package report

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"

	"reprise/internal/record"
	"reprise/internal/results"
	"reprise/internal/summary"
	"reprise/internal/textfile"
)

// column is one of summary.csv. Its value is a string, an int, or a *float64 that may be null.
type column struct {
	name string
	of   func(*results.Result) any
}

func figure(name string, of func(*summary.Summary) *float64) column {
	return column{name, func(r *results.Result) any {
		if r.Summary == nil {
			return ""
		}
		return of(r.Summary)
	}}
}

// columns has InferenceX's first, with their units: hit rates are in percent there.
var columns = func() []column {
	type S = summary.Summary
	count := func(n int) *float64 { return new(float64(n)) }
	list := []column{
		{"exp_name", func(r *results.Result) any { return r.Cell.Name }},
		{"tp", func(r *results.Result) any { return r.Cell.TP }},
		{"users", func(r *results.Result) any { return r.Cell.Users }},
		{"offload", func(r *results.Result) any { return r.Cell.Offload.Label }},
		{"status", func(r *results.Result) any {
			if r.IsUsable() {
				return "SUCCESS"
			}
			return strings.ToUpper(string(r.Status))
		}},
		figure("num_requests", func(s *S) *float64 { return count(s.Requests.OK) }),
		figure("throughput_rps", func(s *S) *float64 { return s.Throughput.Requests }),
		figure("input_throughput_tps", func(s *S) *float64 { return s.Throughput.Input }),
		figure("output_throughput_tps", func(s *S) *float64 { return s.Throughput.Output }),
		figure("total_throughput_tps", func(s *S) *float64 { return s.Throughput.Total }),
	}
	latencies := func(statistics ...string) {
		for i, metric := range []string{"ttft", "tpot", "latency"} {
			for _, statistic := range statistics {
				list = append(list, figure(statistic+"_"+metric+"_ms", func(s *S) *float64 {
					return []*summary.Distribution{&s.TTFT, &s.TPOT, &s.E2E}[i].At(statistic)
				}))
			}
		}
	}
	latencies("mean", "p50", "p90", "p99")
	list = append(list,
		figure("gpu_hit_rate", func(s *S) *float64 { return record.Scaled(s.Cache.GPUHitRate, 100) }),
		figure("cpu_hit_rate", func(s *S) *float64 { return record.Scaled(s.Cache.OffloadHitRate, 100) }),

		column{"source", func(r *results.Result) any { return string(r.Source) }},
		figure("hit_rate", func(s *S) *float64 { return record.Scaled(s.Cache.HitRate, 100) }),
		figure("ideal_hit_rate", func(s *S) *float64 { return record.Scaled(s.Cache.IdealHitRate, 100) }),
		figure("input_tps_per_gpu", func(s *S) *float64 { return s.RatesPerGPU().Input }),
		figure("output_tps_per_gpu", func(s *S) *float64 { return s.RatesPerGPU().Output }),
		figure("total_tps_per_gpu", func(s *S) *float64 { return s.RatesPerGPU().Total }),
		figure("uncached_input_throughput_tps", func(s *S) *float64 { return s.Throughput.UncachedInput }),
		figure("output_throughput_tps_low", func(s *S) *float64 { return end(s.Intervals["throughput.output"], 0) }),
		figure("output_throughput_tps_high", func(s *S) *float64 { return end(s.Intervals["throughput.output"], 1) }),
	)
	latencies("p999")
	text := func(name string, of func(*S) string) column {
		return column{name, func(r *results.Result) any {
			if r.Summary == nil {
				return ""
			}
			return of(r.Summary)
		}}
	}
	return append(list,
		text("lower_bounds", func(s *S) string { return strings.Join(s.TTFT.LowerBounds, " ") }),
		figure("good_share", func(s *S) *float64 { return s.SLO.GoodShare }),
		text("slo_met", func(s *S) string { return strconv.FormatBool(s.SLO.Met) }),
		figure("failed_requests", func(s *S) *float64 { return count(s.Requests.Failed) }),
		figure("cancelled_requests", func(s *S) *float64 { return count(s.Requests.Cancelled) }),
		figure("skipped_share", func(s *S) *float64 { return s.Workload.SkippedShare }),
		figure("active_share", func(s *S) *float64 { return s.Workload.ActiveShare }),
		figure("gpu_pool_tokens", func(s *S) *float64 { return s.Server.Mean(record.GPUCapacity) }),
		figure("window_s", func(s *S) *float64 { return &s.Window }),
		column{"model", func(r *results.Result) any { return r.Cell.Model }},
		column{"hardware", func(r *results.Result) any { return r.Cell.Hardware }},
		column{"engine", func(r *results.Result) any { return r.Cell.Engine }},
		column{"repeat", func(r *results.Result) any { return max(1, r.Cell.Repeat) }},
		// Without the letter, a spreadsheet may read the fingerprint as a number.
		text("workload", func(s *S) string { return "w" + s.Workload.Fingerprint }),
		text("labels", (*S).LabelText),
		text("findings", findingCodes),
		column{"error", func(r *results.Result) any { return r.Error }},
		column{"gpus", func(r *results.Result) any { return r.Cell.GPUs() }},
		column{"precision", func(r *results.Result) any { return r.Cell.Precision }},
		column{"replicas", func(r *results.Result) any { return max(1, r.Cell.Main().Replicas) }},
		column{"routing", func(r *results.Result) any { return string(r.Cell.Routing) }},
	)
}()

func end(in *summary.Interval, i int) *float64 {
	if in == nil {
		return nil
	}
	return &in[i]
}

// writeCSV writes a row for each result. What is unknown is empty.
func writeCSV(out io.Writer, all []*results.Result) error {
	rows := make([][]string, 1+len(all))
	for _, c := range columns {
		rows[0] = append(rows[0], c.name)
		for i, r := range all {
			cell := ""
			switch v := c.of(r).(type) {
			case string:
				cell = textfile.SheetText(v)
			case int:
				if v > 0 {
					cell = strconv.Itoa(v)
				}
			case *float64:
				if v != nil {
					cell = strconv.FormatFloat(math.Round(*v*1e6)/1e6, 'f', -1, 64)
				}
			}
			rows[i+1] = append(rows[i+1], cell)
		}
	}
	return csv.NewWriter(out).WriteAll(rows)
}
