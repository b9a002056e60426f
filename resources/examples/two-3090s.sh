# Gemma-4 with DFlash on two RTX 3090s
# headcheck: --vllm 0.20.2 --gpu "RTX 3090"
vllm serve Intel/gemma-4-31B-it-int4-AutoRound \
  --tensor-parallel-size 2 \
  --disable-custom-all-reduce \
  --max-model-len 8192 \
  --max-num-batched-tokens 4096 \
  --attention-backend TRITON_ATTN \
  --speculative-config '{
    "method": "dflash",
    "model": "RedHatAI/gemma-4-31B-it-speculator.dflash",
    "num_speculative_tokens": 8}'
