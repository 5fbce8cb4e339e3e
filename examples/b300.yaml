# DeepSeek-V4-Pro on B300s, speculating with the acceptance length that InferenceX forces for three drafts.
# Its context is a million tokens, so the sweep plays the whole corpus, which is a download of 1.8 GB.
b300-fp4-deepseek-v4:
  model: deepseek-ai/DeepSeek-V4-Pro
  hardware: b300
  precision: fp4
  draft_tokens: 3
  acceptance_length: 2.49
  tp8:
    ep: 8
    users: [8, 16, 32, 64]
    offload: [off, 600]
