# Settings of every kind that enter a cell's fingerprint.
plain: {model: nvidia/Llama-3.3-70B-Instruct-FP8, hardware: h200, traces: t.jsonl, tp2: {users: [2], offload: [off, noprefix, on, 40, {weights: 4}]}}
unquantised: {model: Qwen/Qwen3-32B, hardware: h200, traces: t.jsonl, tp1: {users: 1, offload: off}}
four-bit: {model: nvidia/Llama-3.3-70B-Instruct-FP4, hardware: b200, precision: fp4, traces: t.jsonl, tp1: {users: 1, offload: off}}
experts: {model: deepseek-ai/DeepSeek-R1, hardware: b200, engine: sglang, traces: t.jsonl, tp8: {users: 1, ep: 8, dp: 2, offload: 1}}
tiers:
  model: org/unknown-model
  hardware: mi355x
  kv_cache: 50
  traces: t.jsonl
  tp4: {users: 1, offload: [{backend: simple, dram: 1}, {backend: lmcache, dram: 1, nvme: 1, path: /none}]}
everything:
  model: nvidia/Llama-3.3-70B-Instruct-FP8
  hardware: h100
  precision: bf16
  args: [--max-model-len, 32768, --api-key, sk-MADEUP]
  env: {HF_TOKEN: hf-MADEUP, LEVEL: 1.10}
  image: example/image
  traces: [t.jsonl]
  duration: 90s
  warmup: 0
  start_range: [0.1, 20%]
  seed: 7
  timing: think
  max_delay: 1m
  time_scale: 0.5
  layout: turns
  max_context: 4096
  shrink: 2
  shared_prefix: 50%
  block_size: 64
  natural_stop: true
  max_error_rate: 2%
  first_token_timeout: 30
  stall_timeout: 10
  grace: 5
  session_header: X-Session
  header: {X-Team: MADEUP-team}
  extra_body: {temperature: 0.70, top_k: 1.0, stop: [b, a], user: "1", nested: {z: null, a: true}}
  metrics_url: [http://127.0.0.1:1/metrics]
  gpu_ids: [1, 0]
  label: {a: b}
  tp2: {users: 1, offload: off, args: [--enforce-eager], env: {MORE: x}}
running: {url: ["http://user:MADEUP@127.0.0.1:1", "127.0.0.1:1"], gpus: 4, traces: t.jsonl, users: 1}
