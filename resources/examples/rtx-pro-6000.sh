# FlashInfer forced on an RTX PRO 6000
# headcheck: --vllm 0.19.1 --gpu "RTX PRO 6000 Blackwell Server Edition" --gpus 1 --package transformers=5.6.0
vllm serve google/gemma-4-31B-it \
  --dtype bfloat16 \
  --max-model-len 2048 \
  --gpu-memory-utilization 0.9 \
  --enforce-eager \
  --attention-backend FLASHINFER
