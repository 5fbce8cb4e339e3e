extends: vllm-b200
