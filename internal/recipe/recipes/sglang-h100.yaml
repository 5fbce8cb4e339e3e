extends: sglang
