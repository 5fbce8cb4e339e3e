# Llama 3.3 70B on H200s. Each host tier is two to three times the GPU pool.
h200-fp8-llama70b:
  model: nvidia/Llama-3.3-70B-Instruct-FP8
  hardware: h200
  precision: fp8
  tp2:
    users: [4, 8, 16, 32]
    offload: [off, 500]
  tp4:
    users: [16, 32, 64, 96]
    offload: [off, noprefix, 1200]
  tp8:
    users: [32, 64, 128, 192]
    offload: [off, 1800]
