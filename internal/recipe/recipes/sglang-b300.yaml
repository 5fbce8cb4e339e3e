extends: sglang-b200
