# The sweeps of docs/playbook.md.
h200:
  model: Qwen/Qwen3.5-397B-A17B-FP8
  hardware: h200
  duration: 30m
  tp4:
    users: [8, 16, 32, 64]
    offload: [off, 900, 1600]

# The same against the simulator, in seconds: lengths and the GPU pool are a sixteenth of the real ones, and
# agents think for a thirtieth of the time.
rehearsal:
  engine: sim
  model: Qwen/Qwen3-32B-FP8
  hardware: b200
  args: [--kv-tokens, 120000]
  traces: synth
  shrink: 16
  max_context: 10000
  time_scale: 0.033
  duration: 5s
  warmup: 1s
  grace: 1s
  slo_ttft: 0.3s
  tp4:
    users: [8, 16, 32, 64]
    offload: [off, 7, 30, 100]
