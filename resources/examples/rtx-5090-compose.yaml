# A compose file that asks an RTX 5090 for too long a context
# headcheck: --gpu "RTX 5090" --gpus 1
services:
  vllm:
    image: vllm/vllm-openai:v0.28.0
    ipc: host
    ports:
      - "8000:8000"
    volumes:
      - ~/.cache/huggingface:/root/.cache/huggingface
    command:
      - cyankiwi/gemma-4-31B-it-AWQ-4bit
      - --max-model-len=262144
      - --gpu-memory-utilization=0.9
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
