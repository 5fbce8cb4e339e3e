# Llama 3.3 70B on B200s. Each host tier is two to three times the GPU pool.
b200-fp4-llama70b:
  model: nvidia/Llama-3.3-70B-Instruct-FP4
  hardware: b200
  precision: fp4
  tp1:
    users: [4, 8, 16, 32]
    offload: [off, 350]
  tp2:
    users: [8, 16, 32, 64]
    offload: [off, noprefix, 800]
  tp4:
    users: [32, 64, 96, 128]
    offload: [off, 1600]
