# LMCache with host memory, and with NVMe behind it. Build the image first:
#   docker build -t reprise-lmcache:vllm0.33.0-lmcache0.5.7.post1 - < examples/lmcache.Dockerfile
# Every arm runs in it, so that only the cache differs.
h200-lmcache-nvme:
  model: Qwen/Qwen3.5-397B-A17B-FP8
  hardware: h200
  image: reprise-lmcache:vllm0.33.0-lmcache0.5.7.post1
  tp4:
    users: [32, 64, 128]
    offload:
      - off
      - {backend: lmcache, dram: 800}
      - {backend: lmcache, dram: 800, nvme: 4000, path: /local_nvme}
