reprise sim --model Qwen/Qwen3-32B-FP8 --hardware b200 --tp 1 --port 42151 --max-num-batched-tokens 8192 --kv-cache-dtype fp8 --offload 1 --kv-tokens 5000
