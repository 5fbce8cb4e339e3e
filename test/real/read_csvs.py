"""Reads the CSV files of `reprise compat trace-replay` with pandas, as InferenceX's analysis does."""

import ast
import json
import sys
from pathlib import Path

import pandas as pd

# The old columns in order, each with its type: i integer, f float, b boolean, s text, - empty in this run.
COLUMNS = {
    "detailed_results.csv": """user_id:s request_idx:i trace_id:s timestamp:f request_type:s input_tokens:i
        output_tokens_expected:i output_tokens_actual:i cache_hit_blocks:i cache_miss_blocks:i ttft:f ttlt:f
        itl:f delay_expected:f delay_actual:f success:b error_message:- theoretical_cache_hit_blocks:i
        request_start_time:f prefill_complete_time:f request_complete_time:f token_timestamps:s
        tokens_per_chunk:s""",
    "summary_trace_replay.csv": """period_number:i start_time:f end_time:f active_users:i idle_users:i
        users_with_requests:i requests_completed:i requests_launched:i requests_completed_new:i
        requests_completed_prior:i requests_in_progress:i requests_in_progress_new:i
        requests_in_progress_prior:i requests_per_second:f input_tokens_per_second:f
        output_tokens_per_second:f ttft_avg:f ttft_p50:f ttft_p95:f ttft_p99:f avg_cache_hit_rate:f
        working_set_blocks:i users_added:i users_completed:i total_request_time:f idle_time_pct:f
        new_tokens_ingested:i ttft_headroom_pct:f rate_limited_users:i rate_limit_events:i
        admission_blocked_events:i dispatch_delay_avg:f dispatch_delay_max:f in_flight_prefilling:i
        in_flight_decoding:i cumulative_ttft_avg:f cumulative_ttft_p50:f cumulative_ttft_p95:f
        cumulative_ttft_p99:f cumulative_requests_completed:i cumulative_requests_per_second:f
        cumulative_input_tokens_per_second:f cumulative_output_tokens_per_second:f
        cumulative_cache_hit_rate:f theoretical_cumulative_cache_hit_rate:f""",
    "user_lifecycle.csv": "timestamp:f user_id:s event_type:s trace_id:s details:s",
    "metrics_server_metrics.csv": """timestamp_sec:f relative_time_sec:f kv_cache_usage_pct:f
        cpu_kv_cache_usage_pct:- num_requests_running:i num_requests_waiting:i prefix_cache_hits:i
        prefix_cache_queries:i cpu_prefix_cache_hits:i cpu_prefix_cache_queries:i prompt_tokens_total:i
        generation_tokens_total:i num_preemptions_total:i request_success_total:i
        kv_offload_bytes_gpu_to_cpu:- kv_offload_bytes_cpu_to_gpu:- kv_offload_time_gpu_to_cpu:-
        kv_offload_time_cpu_to_gpu:- prompt_tokens_local_compute:i prompt_tokens_local_cache_hit:i
        prompt_tokens_external_kv_transfer:i prefill_kv_computed_tokens_sum:f
        prefill_kv_computed_tokens_count:i interval_cache_hit_rate_pct:f
        interval_throughput_tok_per_sec:f""",
}

folder = Path(sys.argv[1])
tables = {name: pd.read_csv(folder / name) for name in COLUMNS}
for name, table in tables.items():
    kinds = {c: "-" if table[c].isna().all() else table[c].dtype.kind.replace("O", "s") for c in table}
    found, wanted = [f"{column}:{kind}" for column, kind in kinds.items()], COLUMNS[name].split()
    assert found == wanted, (name, set(found) ^ set(wanted))

summary = json.loads((folder / "summary.json").read_text())
requests = tables["detailed_results.csv"]
good = requests[requests["success"]]
assert len(good) == summary["requests"]["ok"] > 0
assert good["input_tokens"].sum() == summary["tokens"]["input"]
assert abs(1000 * good["ttft"].median() - summary["ttft_ms"]["p50"]) < 0.01
assert (good["tokens_per_chunk"].map(ast.literal_eval).map(sum) == good["output_tokens_actual"]).all()
assert requests["request_start_time"].min() >= tables["summary_trace_replay.csv"]["start_time"].min()
last = tables["metrics_server_metrics.csv"].iloc[-1]
assert abs(last["prefix_cache_hits"] / last["prefix_cache_queries"] - summary["cache"]["gpu_hit_rate"]) < 1e-9
print(len(good), "requests, with the expected columns and types")
