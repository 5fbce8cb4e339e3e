# Qwen3.5-397B on MI355X. Its context of 256k tokens fits the default corpus.
# Each host tier is at least twice the GPU pool.
mi355x-fp4-qwen3.5:
  model: amd/Qwen3.5-397B-A17B-MXFP4
  hardware: mi355x
  precision: fp4
  tp2:
    users: [16, 32, 64, 96]
    offload: [off, noprefix, 800]
  tp4:
    users: [48, 96, 128, 192]
    offload: [off, 2000]
