package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reprise/internal/store"
	"reprise/internal/summary"
	"reprise/test/mock"
)

// sample copies a result folder that the tool itself wrote to a path in a new directory.
func (l *lab) sample(tool string, path ...string) string {
	dir := filepath.Join(append([]string{l.TempDir()}, path...)...)
	if err := os.CopyFS(dir, os.DirFS("../interop/imported/testdata/"+tool)); err != nil {
		l.Fatal(err)
	}
	return dir
}

func (l *lab) rewrite(dir, name string, oldAndNew ...string) {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.NewReplacer(oldAndNew...).Replace(l.read(dir, name))), 0o666); err != nil {
		l.Fatal(err)
	}
}

func (l *lab) imported(dir string, code int, texts ...string) *outcome {
	l.Helper()
	out := l.TempDir()
	o := l.reprise("report", dir, "--out", out).exits(code, texts...)
	o.Summary = &summary.Summary{}
	if err := store.ReadJSON(filepath.Join(out, store.SummaryFile), o.Summary); err != nil {
		l.Fatal(err)
	}
	return o
}

func TestAIPerfsRecordsGiveItsOwnFigures(t *testing.T) {
	inLab(t, func(l *lab) {
		dir := l.sample("aiperf")
		o := l.imported(dir, 3, "IMPORTED", "AIPerf 0.13.0", "engine died").counts(18, 2, 0, 0).finds("imported", "error_rate")
		var own map[string]struct{ Avg, P50, P99 float64 }
		json.Unmarshal([]byte(l.read(dir, "profile_export_aiperf.json")), &own)
		for name, d := range map[string]summary.Distribution{"time_to_first_token": o.TTFT, "inter_token_latency": o.TPOT, "request_latency": o.E2E} {
			l.is(name, d.Mean, own[name].Avg)
			l.is(name, d.P99, own[name].P99)
		}
		l.near("window", &o.Window, own["benchmark_duration"].Avg, 1e-5)
		l.near("output", o.Throughput.Output, own["output_token_throughput"].Avg, 12) // it divides by 39 ms more
		l.is("hit rate", o.Cache.HitRate, own["overall_usage_prompt_cache_read_pct"].Avg/100)
		l.is("by the counters of both engines", o.Cache.GPUHitRate, 171824.0/194813)
		l.equal("known and unknown", fmt.Sprint(o.Source, o.Model, *o.Users, o.Cache.IdealHitRate, o.Audit, o.Client.SendLag.P99), "importedwitness3 <nil> <nil> <nil>")
		if files, _ := os.ReadDir(dir); len(files) != 3 {
			l.Error("the folder was changed:", files)
		}

		os.Remove(filepath.Join(dir, "profile_export_aiperf.json"))
		l.imported(dir, 3, "PARTIAL")
		l.rewrite(dir, "profile_export.jsonl", `351.310236,"unit":"ms"`, `0.35,"unit":"s"`)
		l.reprise("report", dir).exits(2, "profile_export.jsonl: line 1: metrics.request_latency")
		misspelt := l.sample("aiperf")
		l.rewrite(misspelt, "profile_export.jsonl", `"benchmark_phase":"profiling"`, `"benchmark_phase":"Profiling "`)
		l.reprise("report", misspelt).exits(2, "metadata.benchmark_phase")
		totals := l.sample("aiperf")
		os.Remove(filepath.Join(totals, "profile_export.jsonl"))
		alone := l.imported(totals, 3, "Only its totals").counts(18, 2, 0, 0)
		l.near("its totals alone", alone.TTFT.P99, *o.TTFT.P99, 1e-6)
		l.near("its totals alone", alone.Throughput.Output, *o.Throughput.Output, 0.1)
	})
}

func TestKVCacheTestersRowsGiveInferenceXsFigures(t *testing.T) {
	inLab(t, func(l *lab) {
		dir := l.sample("kv-cache-tester")
		// The expected figures are Python's, by InferenceX's definitions.
		o := l.imported(dir, 0, "IMPORTED", "8 users", "cold start", "capped at 60 s").counts(17, 0, 0, 0)
		l.near("output", o.Throughput.Output, 123.23748, 1e-3)
		l.near("input", o.Throughput.Input, 31323.596, 0.1)
		l.near("TTFT", o.TTFT.P50, 117.389, 1e-3)
		l.near("TPOT", o.TPOT.P50, 10.0036, 1e-4)
		l.equal("its hit blocks are no measurement", o.Cache.HitRate, (*float64)(nil))
		l.reprise("compare", dir, l.sample("kv-cache-tester")).exits(0, "(imported)", "no clear change")
		l.reprise("compare", dir, l.sample("aiperf")).exits(2, "tools", "--allow-unlike")

		unlike := l.sample("kv-cache-tester")
		l.rewrite(unlike, "test_metadata.json", `"advance_max": 0.7`, `"advance_max": 0`)
		l.reprise("compare", dir, unlike).exits(2, "unlike workloads")
		for _, saved := range [][]string{{"\n", "\r"}, {",", ";", ".", ",", "True", "TRUE", "\n", "\r\n"}} {
			other := l.sample("kv-cache-tester")
			l.rewrite(other, "detailed_results.csv", saved...)
			l.is("as a spreadsheet saves it", l.imported(other, 0).Throughput.Output, *o.Throughput.Output)
		}

		l.rewrite(dir, "test_metadata.json", `"filtered_traces": 710`, `"filtered_traces": 3`)
		l.imported(dir, 0, "3 users", "asked for 8")
		l.rewrite(dir, "test_metadata.json", `"start_users": 8`, `"start_users": 1`)
		l.equal("users of a ramp", l.imported(dir, 0, "no one count").Users, (*int)(nil))
		l.rewrite(dir, "detailed_results.csv", ",65992,", ",many,")
		l.reprise("report", dir).exits(2, `detailed_results.csv: line 2: input_tokens: "many"`)
	})
}

func TestAnInferenceXSweepIsImportedWithItsCells(t *testing.T) {
	inLab(t, func(l *lab) {
		dir := l.sample("kv-cache-tester", "multiturn_tp4_users8_offloadon", "trace_replay")
		cell, root := filepath.Dir(dir), filepath.Dir(filepath.Dir(dir))
		// Lifetime totals, with a failed scrape. The window has 400 lookups, 200 GPU hits and 100 from the host.
		os.WriteFile(filepath.Join(cell, "metrics_server_metrics.csv"), []byte("timestamp_sec,prefix_cache_hits,prefix_cache_queries,cpu_prefix_cache_hits\n"+
			"1798194900,5,5,0\n1798194955,1000,1000,0\n1798194970,0,0,0\n1798194980,1100,1200,0\n1798195007,1200,1400,100\n1798195100,9000,9000,100\n"), 0o666)
		theirs := filepath.Join(root, "summary.csv")
		os.WriteFile(theirs, []byte("exp_name,tp\n"), 0o666)
		l.reprise("report", root).exits(2, "would be lost")
		out := l.TempDir()
		l.reprise("report", root, "--out", out).exits(0, "TP4, offload on")
		row := l.table(out, "summary.csv")[0]
		l.equal("the row", fmt.Sprintln(row["exp_name"], row["source"], row["gpu_hit_rate"], row["cpu_hit_rate"], row["output_tps_per_gpu"][:5]), "tp4_users8_offloadon imported 50 25 30.80\n")
		os.WriteFile(filepath.Join(cell, "status.txt"), []byte("FAILED\n"), 0o666)
		l.imported(dir, 3, "status.txt")
	})
}

func TestTheAggregateHasInferenceXsKeysInSeconds(t *testing.T) {
	inLab(t, func(l *lab) {
		at := func(text, path string) any {
			var value any
			json.Unmarshal([]byte(text), &value)
			for key := range strings.SplitSeq(path, ".") {
				var ok bool
				if value, ok = value.(map[string]any)[key]; !ok {
					l.Fatal("no", path)
				}
			}
			return value
		}
		stop := l.serve(&mock.Server{})
		o := l.run(mock.Sessions(2, 3, 11), "--tp", "2", "--users", "2", "--label", "hw=h200").exits(0)
		text := l.reprise("report", o.dir, "--format", "inferencex").exits(0).stdout
		l.equal("the file", l.read(o.dir, "agg_run.json"), text)
		for path, want := range map[string]any{
			"hw": "h200", "conc": 2.0, "tp": 2.0, "source": "measured", "benchmark_outcome.status": "passed", "num_requests_successful": 6.0, "kv_offloading": nil, "avg_power_w": nil,
			"request_metrics.latency.ttft.p95": 0.1, "request_metrics.latency.tpot.mean": 0.01, "request_metrics.latency.intvty.p90": 100.0,
			"request_metrics.latency.e2e_norm_intvty.p50": 55.0, "request_metrics.tokens.input.std": 52.25578, "server_metrics.present": false,
		} {
			l.equal(path, at(text, path), want)
		}
		l.near("per GPU", o.PerGPU.Output, at(text, "request_metrics.throughput.per_gpu.output_tput_tps").(float64), 1e-5)

		stop()
		l.sim("--offload", "100")
		o = l.run(mock.Sessions(2, 3, 11), "--duration", "20").exits(0)
		text = l.reprise("report", o.dir, "--format", "inferencex").exits(0, "simulated, and no measurement").stdout
		l.equal("offload", fmt.Sprint(at(text, "kv_offloading"), at(text, "allocated_cpu_dram_gb")), "dram107")
		l.equal("for the ingest", at(text, "benchmark_outcome.status"), "failed")
		l.near("qps", o.Throughput.Requests, at(text, "request_metrics.qps.mean").(float64), 1e-5)
		l.equal("warm-up", at(text, "request_accounting.records_warmup_dropped"), float64(len(o.records)-o.Requests.Sent))
		l.near("GPU hits", o.Cache.GPUHitRate, at(text, "server_metrics.cache.gpu_cache_hit_rate").(float64), 1e-5)
	})
}
