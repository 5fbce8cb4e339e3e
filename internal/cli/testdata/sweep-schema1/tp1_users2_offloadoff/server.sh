reprise sim --model Qwen/Qwen3-32B-FP8 --hardware b200 --tp 1 --port 34139 --max-num-batched-tokens 8192 --kv-cache-dtype fp8 --kv-tokens 5000
