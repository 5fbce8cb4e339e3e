# Qwen3.5-397B on H200s. Its context of 256k tokens fits the default corpus.
# Each host tier is at least twice the GPU pool.
h200-fp8-qwen3.5:
  model: Qwen/Qwen3.5-397B-A17B-FP8
  hardware: h200
  precision: fp8
  tp4:
    users: [16, 32, 64, 96]
    offload: [off, noprefix, 600]
  tp8:
    users: [32, 64, 128, 192]
    offload: [off, 1600]
