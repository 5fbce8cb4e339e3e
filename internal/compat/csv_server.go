package compat

import (
	"math"

	"reprise/internal/record"
)

const serverColumns = `timestamp_sec relative_time_sec kv_cache_usage_pct cpu_kv_cache_usage_pct num_requests_running num_requests_waiting
	prefix_cache_hits prefix_cache_queries cpu_prefix_cache_hits cpu_prefix_cache_queries prompt_tokens_total generation_tokens_total
	num_preemptions_total request_success_total kv_offload_bytes_gpu_to_cpu kv_offload_bytes_cpu_to_gpu kv_offload_time_gpu_to_cpu
	kv_offload_time_cpu_to_gpu prompt_tokens_local_compute prompt_tokens_local_cache_hit prompt_tokens_external_kv_transfer
	prefill_kv_computed_tokens_sum prefill_kv_computed_tokens_count interval_cache_hit_rate_pct interval_throughput_tok_per_sec`

// serverRows counts from the opening of the window, since InferenceX takes its hit rates from the last row alone.
func (e *export) serverRows(yield func([]any) bool) {
	var opened, based bool
	var previous float64
	total := record.Values{}
	for _, s := range e.samples {
		if opened = opened || s.Mark == record.MarkOpen; opened && len(s.Values) > 0 {
			if !based {
				s.Increase = nil // it is from the warm-up
			}
			for _, field := range record.Counters {
				if _, ok := s.Values[field]; ok {
					total[field] += s.Increase[field]
				}
			}
			if !yield(e.serverRow(&s, total, s.T-previous)) {
				return
			}
			based, previous = true, s.T
		}
		if s.Mark == record.MarkClose {
			return
		}
	}
}

func (e *export) serverRow(s *record.Sample, total record.Values, interval float64) []any {
	count := func(f record.Field) any { return whole(total.Get(f)) }
	return []any{e.unix(s.T), max(0, s.T-e.open), record.Scaled(s.Values.Get(record.KVUsage), 100), record.Scaled(s.Values.Get(record.HostUsage), 100),
		whole(s.Values.Get(record.RunningCount)), whole(s.Values.Get(record.WaitingCount)),
		count(record.PromptGPU), count(record.LookedUp), count(record.PromptOffload), whole(offloadQueries(total.Get)), count(record.PromptTokens), count(record.Generated),
		count(record.Preemptions), count(record.Finished), total.Get(record.StoreBytes), total.Get(record.LoadBytes), total.Get(record.StoreSeconds),
		total.Get(record.LoadSeconds), count(record.PromptComputed), count(record.PromptGPU), count(record.PromptOffload),
		total.Get(record.PrefillTokens), count(record.Prefills),
		record.Scaled(ratio(s.Increase.Get(record.PromptGPU), s.Increase.Get(record.LookedUp)), 100), ratio(s.Increase.Get(record.Generated), &interval)}
}

// offloadQueries is the tokens that the offload tier was asked for: those that the GPU pool missed.
func offloadQueries(grew func(record.Field) *float64) *float64 {
	if grew(record.PromptOffload) == nil || grew(record.LookedUp) == nil || grew(record.PromptGPU) == nil {
		return nil
	}
	return new(*grew(record.LookedUp) - *grew(record.PromptGPU))
}

// whole is an int, or nil for null.
func whole(value *float64) any {
	if value == nil {
		return nil
	}
	return int(math.Round(*value))
}
