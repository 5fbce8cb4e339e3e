# How much host memory is worth having: from half the GPU pool to four times it.
# The two smallest sizes are there to show that they add almost nothing.
h200-offload-sizes:
  model: Qwen/Qwen3.5-397B-A17B-FP8
  hardware: h200
  kv_cache: 120
  tp4:
    users: [24, 48, 96]
    offload: [off, 60, 120, 180, 240, 360, 480]
