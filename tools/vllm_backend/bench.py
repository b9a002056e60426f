"""Times whole steps of the installed vLLM on random weights, with one attention backend.

python -m tools.vllm_backend.bench MODEL [--backend NAME] [--drafter DFLASH_MODEL]

A model is a folder with a config.json, or a name on the hub. The last line printed has the medians, in milliseconds.
"""

import argparse
import itertools
import json
import os
import random
import re
import statistics
import time
from typing import Any

os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"  # The engine must run here, where its loader is replaced.

import torch  # noqa: E402
from vllm import LLM, SamplingParams  # noqa: E402
from vllm.model_executor.model_loader.dummy_loader import DummyModelLoader  # noqa: E402

REQUEST_IDS = itertools.count()
DRAFTS = 15


@torch.no_grad()
def random_weights(loader: DummyModelLoader, model: torch.nn.Module, model_config: Any) -> None:
    """vLLM's own dummy weights leave int4 unset and FP8 nearly all zero, which saves power."""
    torch.manual_seed(0)
    for name, tensor in model.state_dict().items():
        if tensor.dtype in (torch.int32, torch.uint8):
            tensor.view(torch.uint8).random_(256)
        elif not tensor.is_floating_point():
            continue
        elif tensor.element_size() == 1:  # FP8 weights, or NVFP4's block scales
            values = torch.empty_like(tensor, dtype=torch.bfloat16)
            tensor.copy_(values.uniform_(0.5, 2) if "scale" in name else values.normal_(0, 4))
        elif "weight_scale" in name:
            tensor.uniform_(0.002, 0.004) if tensor.ndim == 2 else tensor.fill_(0.003)
        elif tensor.ndim < 2:
            tensor.fill_(0.4 if re.search(r"[qk]_norm", name) else 1)
        else:  # A small embedding keeps a tied head from repeating its input.
            tensor.normal_(0, 0.002 if re.search("embed_tokens|lm_head", name) else 0.02)


def start(model: str, backend: str | None, drafter: str | None = None, **changes: Any) -> LLM:
    DummyModelLoader.load_weights = random_weights
    rows = 1 + DRAFTS if drafter else 1
    options = {
        "load_format": "dummy",
        "skip_tokenizer_init": True,
        "language_model_only": True,
        "dtype": "bfloat16",
        "max_model_len": 33792,
        "max_num_batched_tokens": 8192,
        "max_num_seqs": 64,
        "attention_backend": backend,
        "compilation_config": {"cudagraph_capture_sizes": sorted({rows, 16 * rows, 64 * rows, 512})},
    }
    if drafter:
        speculation = {"method": "dflash", "model": drafter, "num_speculative_tokens": DRAFTS}
        options["speculative_config"] = speculation | {"attention_backend": backend}
    return LLM(model, **options | changes)


def step_times(llm: LLM, batch: int, context: int, new_tokens: int) -> list[float]:
    """Milliseconds from submission to each step that advanced the whole batch."""
    prompts = [{"prompt_token_ids": random.choices(range(1000, 150_000), k=context)} for _ in range(batch)]
    greedy = SamplingParams(temperature=0, max_tokens=new_tokens, ignore_eos=True, detokenize=False)
    engine, times, begun = llm.llm_engine, [], time.perf_counter()
    for prompt in prompts:
        engine.add_request(str(next(REQUEST_IDS)), prompt, greedy)
    while engine.has_unfinished_requests():
        if len(engine.step()) == batch:
            times.append(1e3 * (time.perf_counter() - begun))
    return times


def measure(llm: LLM) -> dict[str, float]:
    """A step is one decode, or with a drafter one round of drafting and verifying."""
    rows = {}
    for context, runs in ((512, 6), (4096, 4)):  # The first run warms up.
        rows[f"first_token_{context}"] = statistics.median([step_times(llm, 1, context, 1)[0] for _ in range(runs)][1:])
    for batch, context in ((1, 4096), (16, 1024), (64, 128), (1, 32768)):
        times = step_times(llm, batch, context, 48 if batch == 1 else 24)
        rows[f"step_{batch}x{context}"] = statistics.median(b - a for a, b in itertools.pairwise(times[2:]))
    rows["first_token_32768"] = times[0]
    return {name: round(ms, 2) for name, ms in rows.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--backend", help="CUSTOM, TRITON_ATTN...; by default vLLM's choice")
    parser.add_argument("--drafter")
    options = parser.parse_args()
    print(json.dumps(measure(start(options.model, options.backend, options.drafter))))


if __name__ == "__main__":
    main()
