# vLLM and LMCache must be pinned as a pair: vLLM 0.35.0 cannot load this LMCache's connector.
FROM vllm/vllm-openai:v0.33.0
RUN pip install --no-cache-dir lmcache==0.5.7.post1
