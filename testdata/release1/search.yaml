# A search under an SLO of its own, on a BF16 checkpoint with no `precision`.
search:
  engine: sim
  model: Qwen/Qwen3-32B
  hardware: b200
  traces: t.jsonl
  duration: 1
  grace: 1
  slo_ttft: 2
  slo_speed: 10
  max_users: 2
  tp1: {users: [1, auto], offload: [off]}
