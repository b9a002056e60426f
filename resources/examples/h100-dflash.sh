# Gemma-4 with DFlash on one H100
# headcheck: --vllm 0.35.0 --gpu "H100 SXM"
vllm serve google/gemma-4-31B-it \
  --max-model-len 8192 \
  --max-num-seqs 16 \
  --language-model-only \
  --speculative-config '{
    "method": "dflash",
    "model": "z-lab/gemma-4-31B-it-DFlash",
    "num_speculative_tokens": 15}'
