extends: deepseek-v4
