side-call:
  engine: sim
  model: Qwen/Qwen3-32B
  hardware: b200
  users: 1
  offload: off
  duration: 0
  time_scale: 0.1
  tp1: {traces: side-call.json}
  tp2: {traces: t.jsonl}
