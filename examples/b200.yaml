# Qwen3.5-397B on B200s. Its context of 256k tokens fits the default corpus.
# Each host tier is at least twice the GPU pool.
b200-fp4-qwen3.5:
  model: nvidia/Qwen3.5-397B-A17B-NVFP4
  hardware: b200
  precision: fp4
  tp2:
    users: [16, 32, 64, 96]
    offload: [off, noprefix, 400]
  tp4:
    users: [32, 64, 96, 128]
    offload: [off, 1200]
