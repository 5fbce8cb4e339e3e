# Llama 3.3 70B on MI355X. Each host tier is two to three times the GPU pool.
mi355x-fp4-llama70b:
  model: amd/Llama-3.3-70B-Instruct-MXFP4-Preview
  hardware: mi355x
  precision: fp4
  tp1:
    users: [8, 16, 32, 48]
    offload: [off, 600]
  tp2:
    users: [16, 32, 64, 96]
    offload: [off, noprefix, 1300]
  tp4:
    users: [48, 96, 128, 192]
    offload: [off, 2400]
