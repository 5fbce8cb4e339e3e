# GLM-5.2 on B300s with SGLang, speculating with the acceptance length that InferenceX forces for three drafts.
# Its context is a million tokens, so the sweep plays the whole corpus, which is a download of 1.8 GB.
b300-fp4-glm5.2:
  engine: sglang
  model: nvidia/GLM-5.2-NVFP4
  hardware: b300
  precision: fp4
  draft_tokens: 3
  acceptance_length: 2.99
  tp4:
    users: [4, 8, 16, 32]
    offload: [off, 1200]
