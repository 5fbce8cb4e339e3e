package scrape

import "reprise/internal/record"

// source is one way in which an engine reports a field.
type source struct {
	field record.Field
	// name is without _total, and with _ for the colon.
	name string
	// only picks series: a label, then the starts of the values to take.
	only []string
	// info names labels whose product is the value, for a series that holds its data in labels.
	info  []string
	scale float64
	// repeated says that each TP and PP rank gives the same figure, so one counts.
	repeated bool
	// shared says the same of each data-parallel engine.
	shared bool
	// unless names a metric whose presence rules the row out. Hits must count the same tokens as the lookups that
	// they are divided by, and an engine's older counters count a waiting request again and again.
	unless string
	// holds makes the row a flag, which is 1 for a series whose labels pass it.
	holds func(labels map[string]string) bool
}

// The counters that give both hits and lookups, and so rule out the others.
const (
	vllmBySource    = "vllm_prompt_tokens_by_source"
	sglangEffective = "sglang_prefill_effective_tokens"
)

func only(labelAndValues ...string) []string { return labelAndValues }

// sources maps engines to fields. For each field the first row that a page has is used, so an old and a new
// name are never added up.
var sources = []source{
	// vLLM
	{field: record.KVUsage, name: "vllm_kv_cache_usage_perc"},
	{field: record.KVUsage, name: "vllm_gpu_cache_usage_perc"},
	{field: record.HostUsage, name: "vllm_cpu_cache_usage_perc"},
	{field: record.GPUCapacity, name: "vllm_cache_config_info", info: []string{"kv_cache_size_tokens"}},
	{field: record.GPUCapacity, name: "vllm_cache_config_info", info: []string{"num_gpu_blocks", "block_size"}, shared: true},
	{field: record.BlockSize, name: "vllm_cache_config_info", info: []string{"block_size"}},
	{field: record.PrefixCaching, name: "vllm_cache_config_info", info: []string{"enable_prefix_caching"}},
	{field: record.Checkpoints, name: "vllm_cache_config_info", holds: keepsFewCheckpoints},
	{field: record.HostCapacity, name: "vllm_kv_offload_config_info", info: []string{"cpu_kv_cache_size_tokens"}},
	{field: record.HostBytes, name: "vllm_kv_offload_config_info", info: []string{"cpu_kv_cache_size_bytes"}},
	{field: record.HostBytes, name: "vllm_cache_config_info", only: only("kv_offloading_backend", "native"), info: []string{"kv_offloading_size"}, scale: 1 << 30},
	{field: record.RunningCount, name: "vllm_num_requests_running"},
	{field: record.WaitingCount, name: "vllm_num_requests_waiting"},
	{field: record.LoadingCount, name: "vllm_num_requests_kv_fetch_by_stage"},
	{field: record.LoadingCount, name: "vllm_num_requests_waiting_by_reason", only: only("reason", "deferred")},
	{field: record.SwappedCount, name: "vllm_num_requests_swapped"},
	{field: record.Preemptions, name: "vllm_num_preemptions"},
	{field: record.PromptTokens, name: "vllm_prompt_tokens"},
	{field: record.Generated, name: "vllm_generation_tokens"},
	{field: record.Finished, name: "vllm_request_success"},
	{field: record.Prefills, name: "vllm_request_prefill_kv_computed_tokens_count"},
	{field: record.PrefillTokens, name: "vllm_request_prefill_kv_computed_tokens_sum"},
	{field: record.LookedUp, name: vllmBySource},
	{field: record.LookedUp, name: "vllm_prefix_cache_queries"},
	{field: record.LookedUp, name: "vllm_gpu_prefix_cache_queries"},
	{field: record.PromptComputed, name: vllmBySource, only: only("source", "local_compute")},
	{field: record.PromptGPU, name: vllmBySource, only: only("source", "local_cache_hit")},
	{field: record.PromptGPU, name: "vllm_prefix_cache_hits", unless: vllmBySource},
	{field: record.PromptGPU, name: "vllm_gpu_prefix_cache_hits", unless: vllmBySource},
	{field: record.PromptOffload, name: vllmBySource, only: only("source", "external_kv_transfer")},
	{field: record.PromptOffload, name: "vllm_external_prefix_cache_hits", unless: vllmBySource},
	{field: record.PromptHost, name: "vllm_prompt_tokens_cached_by_source", only: only("source", "host")},
	{field: record.PromptDisk, name: "vllm_prompt_tokens_cached_by_source", only: only("source", "disk")},
	{field: record.StoreBytes, name: "vllm_kv_offload_store_bytes"},
	{field: record.StoreBytes, name: "vllm_kv_offload_total_bytes", only: only("transfer_type", "GPU_to_CPU")},
	{field: record.StoreSeconds, name: "vllm_kv_offload_store_time"},
	{field: record.StoreSeconds, name: "vllm_kv_offload_total_time", only: only("transfer_type", "GPU_to_CPU")},
	{field: record.LoadBytes, name: "vllm_kv_offload_load_bytes"},
	{field: record.LoadBytes, name: "vllm_kv_offload_total_bytes", only: only("transfer_type", "CPU_to_GPU")},
	{field: record.LoadSeconds, name: "vllm_kv_offload_load_time"},
	{field: record.LoadSeconds, name: "vllm_kv_offload_total_time", only: only("transfer_type", "CPU_to_GPU")},
	{field: record.DiskWriteBytes, name: "vllm_kv_offload_tiering_write_bytes"},
	{field: record.DiskWriteTime, name: "vllm_kv_offload_tiering_write_time"},
	{field: record.DiskReadBytes, name: "vllm_kv_offload_tiering_read_bytes"},
	{field: record.DiskReadTime, name: "vllm_kv_offload_tiering_read_time"},
	{field: hostBlocks, name: "vllm_simple_kv_offload_info", only: only("backend", "cpu"), info: []string{"capacity_blocks"}},
	{field: hostUsedBlocks, name: "vllm_simple_kv_offload_used_blocks"},
	{field: loadedBlocks, name: "vllm_simple_kv_offload_load_blocks"},
	{field: record.SimBehind, name: "reprise_sim_behind_seconds"},

	// SGLang with HiCache. Byte counters are each rank's shard, and add up.
	{field: record.KVUsage, name: "sglang_token_usage", repeated: true},
	{field: record.GPUCapacity, name: "sglang_max_total_num_tokens", repeated: true},
	{field: record.HostCapacity, name: "sglang_hicache_host_total_tokens", repeated: true},
	{field: hostUsedTokens, name: "sglang_hicache_host_used_tokens", repeated: true},
	{field: record.RunningCount, name: "sglang_num_running_reqs", repeated: true},
	{field: record.WaitingCount, name: "sglang_num_queue_reqs", repeated: true},
	{field: record.Preemptions, name: "sglang_num_retracted_requests", repeated: true},
	{field: record.PromptTokens, name: "sglang_prompt_tokens"},
	{field: record.Generated, name: "sglang_realtime_tokens", only: only("mode", "decode"), repeated: true},
	{field: record.Generated, name: "sglang_generation_tokens"},
	{field: record.Finished, name: "sglang_num_requests"},
	{field: record.LookedUp, name: sglangEffective, repeated: true},
	{field: record.LookedUp, name: "sglang_prompt_tokens"},
	{field: record.PromptComputed, name: sglangEffective, only: only("mode", "input"), repeated: true},
	{field: record.PromptGPU, name: sglangEffective, only: only("mode", "device_hit"), repeated: true},
	{field: record.PromptGPU, name: "sglang_cached_tokens", only: only("cache_source", "device", "total"), unless: sglangEffective},
	{field: record.PromptOffload, name: sglangEffective, only: only("mode", "host_hit", "storage_hit"), repeated: true},
	{field: record.PromptOffload, name: "sglang_cached_tokens", only: only("cache_source", "host", "storage"), unless: sglangEffective},
	{field: record.PromptHost, name: sglangEffective, only: only("mode", "host_hit"), repeated: true},
	{field: record.PromptHost, name: "sglang_cached_tokens", only: only("cache_source", "host"), unless: sglangEffective},
	{field: record.PromptDisk, name: sglangEffective, only: only("mode", "storage_hit"), repeated: true},
	{field: record.PromptDisk, name: "sglang_cached_tokens", only: only("cache_source", "storage"), unless: sglangEffective},
	{field: record.StoreBytes, name: "sglang_hicache_backup_bytes"},
	{field: record.LoadBytes, name: "sglang_load_back_bytes"},

	// TensorRT-LLM, which does not say from which tier a hit came.
	{field: record.KVUsage, name: "trtllm_kv_cache_utilization"},
	{field: record.HostUsage, name: "trtllm_kv_cache_host_utilization"},
	{field: gpuBlocks, name: "trtllm_kv_cache_max_blocks"},
	{field: record.BlockSize, name: "trtllm_kv_cache_tokens_per_block"},
	{field: record.RunningCount, name: "trtllm_num_requests_running"},
	{field: record.WaitingCount, name: "trtllm_num_requests_waiting"},
	{field: record.SwappedCount, name: "trtllm_num_paused_requests"},
	{field: record.PromptTokens, name: "trtllm_prompt_tokens"},
	{field: record.LookedUp, name: "trtllm_prompt_tokens"},
	{field: record.PromptGPU, name: "trtllm_prompt_cached_tokens"},
	{field: record.Generated, name: "trtllm_generation_tokens"},
	{field: record.Finished, name: "trtllm_request_success"},
	{field: record.StoreBytes, name: "trtllm_kv_cache_offload_bytes"},
	{field: record.LoadBytes, name: "trtllm_kv_cache_onboard_bytes"},

	// Dynamo's workers pass on their engine's series, and these stand in where they do not.
	{field: record.KVUsage, name: "dynamo_component_gpu_cache_usage_percent"},
	{field: record.RunningCount, name: "dynamo_component_inflight_requests", only: only("dynamo_endpoint", "generate")},
	{field: record.Finished, name: "dynamo_component_requests", only: only("dynamo_endpoint", "generate")},

	// Dynamo's front end.
	{field: workerBlocks, name: "dynamo_frontend_model_total_kv_blocks"},
	{field: record.BlockSize, name: "dynamo_frontend_model_kv_cache_block_size"},
	{field: record.RunningCount, name: "dynamo_frontend_inflight_requests"},
	{field: record.WaitingCount, name: "dynamo_frontend_queued_requests"},
	{field: record.PromptTokens, name: "dynamo_frontend_input_sequence_tokens_sum"},
	{field: record.LookedUp, name: "dynamo_frontend_input_sequence_tokens_sum"},
	{field: record.PromptGPU, name: "dynamo_frontend_cached_tokens_sum"},
	{field: record.Generated, name: "dynamo_frontend_output_tokens"},
	{field: record.Finished, name: "dynamo_frontend_requests", only: only("status", "success")},

	// LMCache, as a server and then inside vLLM. vLLM counts the hits, and the server splits them by tier.
	{field: record.HostUsage, name: "lmcache_mp_l1_usage_ratio"},
	{field: record.HostUsedBytes, name: "lmcache_mp_l1_memory_usage_bytes"},
	{field: record.DiskUsedBytes, name: "lmcache_mp_l2_usage_bytes"},
	{field: record.PromptHost, name: "lmcache_mp_lookup_hit_l1_tokens"},
	{field: record.PromptDisk, name: "lmcache_mp_lookup_hit_l2_tokens"},
	{field: record.HostUsedBytes, name: "lmcache_local_cache_usage"},
	{field: record.DiskUsedBytes, name: "lmcache_local_storage_usage"},
	{field: record.PromptOffload, name: "lmcache_num_hit_tokens", repeated: true, unless: vllmBySource},

	// llama.cpp, whose prompt count leaves out what was cached.
	{field: record.RunningCount, name: "llamacpp_requests_processing"},
	{field: record.WaitingCount, name: "llamacpp_requests_deferred"},
	{field: record.PromptComputed, name: "llamacpp_prompt_tokens"},
	{field: record.PromptGPU, name: "llamacpp_prompt_tokens_cached"},
	{field: record.Generated, name: "llamacpp_tokens_predicted"},

	{field: startTime, name: "process_start_time_seconds", shared: true},
}

// Fields that only serve to work out others.
const (
	hostUsedTokens record.Field = "host_used_tokens"
	hostUsedBlocks record.Field = "host_used_blocks"
	hostBlocks     record.Field = "host_blocks"
	gpuBlocks      record.Field = "gpu_blocks"
	workerBlocks   record.Field = "worker_blocks"
	loadedBlocks   record.Field = "loaded_blocks"
	startTime      record.Field = "start_time"
)

// rankLabels tell apart the ranks of one engine.
var rankLabels = []string{"tp_rank", "pp_rank", "moe_ep_rank", "attn_tp_rank", "worker_id"}
