# A compose file whose start-up script leaves some things open
# headcheck: --gpu "RTX 3090" --gpus 2
services:
  llm:
    image: vllm/vllm-openai:v0.20.2
    gpus: all
    ipc: host
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["./patches:/patches:ro"]
    entrypoint:
      - bash
      - -c
      - |
        bash /patches/install.sh || exit 1
        length=16384
        if [ -f /etc/small-node ]; then length=8192; fi
        exec vllm serve "$$@" --max-model-len "$$length"
      - --
    command:
      - Intel/gemma-4-31B-it-int4-AutoRound
      - --tensor-parallel-size=2
      - --max-num-batched-tokens=4096
      - --max-num-seqs=${SEQS}
