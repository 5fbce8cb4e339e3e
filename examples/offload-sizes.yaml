# How much host memory is worth having: from half the GPU pool to four times it.
# The two smallest sizes are there to show that they add almost nothing.
h200-offload-sizes:
  model: nvidia/Llama-3.3-70B-Instruct-FP8
  hardware: h200
  kv_cache: 180
  tp2:
    users: [12, 24, 48]
    offload: [off, 90, 180, 270, 360, 540, 720]
