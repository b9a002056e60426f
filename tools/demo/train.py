"""Trains the demo: a small Gemma-4, and a DFlash drafter distilled on its greedy continuations.

python -m tools.demo.train /usr/lib/R/site-library/janeaustenr/data/Rdata.rdb resources/demo
"""

import argparse
import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from transformers import DynamicCache, Gemma4ForCausalLM, Gemma4TextConfig

from tools.demo.corpus import BEGIN_TOKEN, SPECIAL_TOKENS, read_novels, train_tokenizer
from tools.fixtures.dflash import Drafter, mean_accepted_length

# Together just under 10 MB in bf16.
SHARED = {"hidden_size": 192, "intermediate_size": 512, "vocab_size": 512, "rms_norm_eps": 1e-6}
SHARED |= {"num_attention_heads": 2, "num_key_value_heads": 1, "final_logit_softcapping": 30.0}
TARGET: dict[str, Any] = SHARED | {
    "architectures": ["Gemma4ForCausalLM"],
    "model_type": "gemma4_text",
    "dtype": "bfloat16",
    "num_hidden_layers": 5,
    "layer_types": ["sliding_attention"] * 4 + ["full_attention"],
    "head_dim": 256,
    "global_head_dim": 512,
    "attention_k_eq_v": True,
    "sliding_window": 128,
    "hidden_size_per_layer_input": 0,
    "max_position_embeddings": 131072,
    "tie_word_embeddings": True,
    "bos_token_id": BEGIN_TOKEN,
    "eos_token_id": SPECIAL_TOKENS.index("<eos>"),
}
# Every layer slides, so that acceptance holds at contexts far longer than those of the training.
DRAFTER: dict[str, Any] = SHARED | {
    "architectures": ["DFlashDraftModel"],
    "model_type": "qwen3",
    "dtype": "bfloat16",
    "num_hidden_layers": 3,
    "layer_types": ["sliding_attention"] * 3,
    "head_dim": 128,
    "hidden_act": "silu",
    "use_sliding_window": True,
    "sliding_window": 96,
    "is_causal": False,
    "rope_theta": 10000.0,
    "max_position_embeddings": 131072,
    "tie_word_embeddings": True,
    "block_size": 8,
    "num_target_layers": 5,
    "dflash_config": {"mask_token_id": SPECIAL_TOKENS.index("<mask>"), "target_layer_ids": [0, 2, 3]},
}
TEXT_LENGTH = 512
LESSON_LENGTH = 128
PROMPT_LENGTHS = [6, 12, 20, 32]
ANCHORS = 32


class Passages:
    """Draws stretches of text that start where a prompt might: at a sentence."""

    def __init__(self, paragraphs: list[str], tokenizer: Tokenizer, device: str) -> None:
        sentences = re.split(r"(?<=[.?!;])(?<!Mr\.)(?<!Mrs\.)(?=\s)", "\n".join(paragraphs))
        encoded = [sentence.ids for sentence in tokenizer.encode_batch(sentences, add_special_tokens=False)]
        self.tokens = torch.tensor([token for ids in encoded for token in ids], device=device)
        self.ends = torch.tensor([len(ids) for ids in encoded], device=device).cumsum(0)
        # A prompt has no space in front, so its first word is spelled with other tokens than within the text.
        heads = [head.ids for head in tokenizer.encode_batch([sentence.lstrip() for sentence in sentences])]
        self.head_lengths = torch.tensor([len(ids) for ids in heads], device=device)
        self.heads = torch.tensor([token for ids in heads for token in ids], device=device)
        self.head_starts = self.head_lengths.cumsum(0) - self.head_lengths

    def draw(self, count: int, length: int) -> Tensor:
        chosen = torch.randint(len(self.ends), (count, 1), device=self.tokens.device)
        at = torch.arange(length, device=self.tokens.device)
        head = self.heads[(self.head_starts[chosen] + at) % len(self.heads)]
        rest = self.tokens[(self.ends[chosen] + at - self.head_lengths[chosen]) % len(self.tokens)]
        return torch.where(at < self.head_lengths[chosen], head, rest)


def fit(model: nn.Module, loss_of_batch: Callable[[], Tensor], seconds: float) -> None:
    """The learning rate follows the clock, so the run ends on time at any speed."""
    matrices = [weight for name, weight in model.named_parameters() if weight.ndim == 2 and "embed" not in name]
    others = [weight for weight in model.parameters() if all(weight is not matrix for matrix in matrices)]
    optimizers = [
        torch.optim.Muon(matrices, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.95), weight_decay=0, fused=True),
    ]
    start, step = time.monotonic(), 0
    while (elapsed := (time.monotonic() - start) / seconds) < 1:
        step += 1
        loss = loss_of_batch()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = 5e-3 * min(step / 20, 1, (1 - elapsed) / 0.6)
            optimizer.step()
            optimizer.zero_grad()
        if step % 100 == 1:
            print(f"step {step} at {elapsed:.0%}: loss {loss.item():.3f}", flush=True)


def mixed_precision(tokens: Tensor) -> torch.autocast:
    return torch.autocast("cuda", torch.bfloat16, enabled=tokens.is_cuda)


def new_target() -> Any:
    target = Gemma4ForCausalLM(Gemma4TextConfig(**(TARGET | {"dtype": "float32"}), initializer_range=0.05))
    for name, weight in target.state_dict().items():
        if "q_norm" in name or "k_norm" in name:
            weight.fill_(len(weight) ** -0.25)  # Gemma-4 does not scale its attention scores.
        elif "post_" in name:
            weight.fill_(0.3)
        elif "layer_scalar" in name:
            weight.fill_(0.9375)
    return target


def text_loss(target: Any, tokens: Tensor) -> Tensor:
    with mixed_precision(tokens):
        logits = target(input_ids=tokens[:, :-1], use_cache=False).logits
    return functional.cross_entropy(logits.flatten(0, 1).float(), tokens[:, 1:].flatten())


@torch.no_grad()
def continue_greedily(target: Any, prompts: Tensor, length: int) -> Tensor:
    cache, pieces = DynamicCache(config=target.config), [prompts]
    for _ in range(length - prompts.shape[1]):
        pieces.append(target(input_ids=pieces[-1], past_key_values=cache, logits_to_keep=1).logits.argmax(-1))
    return torch.cat(pieces, 1)


def draft_loss(drafter: Drafter, target: Any, lessons: Tensor, batch: int) -> Tensor:
    """`lessons` holds, for each of PROMPT_LENGTHS, prompts and their continuations."""
    drafted, device = drafter.shape.block - 1, lessons.device
    chosen = torch.randint(lessons.shape[1], (batch // len(lessons),), device=device)
    tokens = lessons[:, chosen].flatten(0, 1)
    first = torch.tensor(PROMPT_LENGTHS).to(device, non_blocking=True).repeat_interleave(len(chosen))[:, None]
    anchors = first + (torch.rand(len(tokens), ANCHORS, device=device) * (LESSON_LENGTH - drafted - first)).long()
    wanted = tokens.gather(1, (anchors[..., None] + torch.arange(1, drafted + 1, device=device)).flatten(1))
    with mixed_precision(tokens):
        logits = drafter(target, tokens, anchors)
    losses = functional.cross_entropy(logits.flatten(0, 2).float(), wanted.flatten(), reduction="none")
    # A draft counts only if all before it were accepted.
    return losses.view(-1, drafted).mean(0) @ (-torch.arange(drafted, device=device) / 3).softmax(0)


def save(model: nn.Module, config: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {name: weight.to("cpu", torch.bfloat16) for name, weight in model.state_dict().items()}
    tensors.pop("lm_head.weight", None)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config, indent=2, sort_keys=True) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("novels", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seconds", type=float, default=28, help="for each of the two models")
    parser.add_argument("--batch", type=int, default=48, help="passages in a step; all other batches scale with it")
    options = parser.parse_args()
    device, batch = "cuda" if torch.cuda.is_available() else "cpu", options.batch
    torch.manual_seed(0)
    torch.backends.cuda.enable_cudnn_sdp(False)  # It would build a plan for each new length of the cache.

    novels = read_novels(options.novels)
    seen = [paragraph for novel in novels for paragraph in novel[:-20]]
    tokenizer = train_tokenizer(seen, TARGET["vocab_size"])
    passages = Passages(seen, tokenizer, device)
    unseen = Passages([paragraph for novel in novels for paragraph in novel[-20:]], tokenizer, device)

    target = new_target().to(device)
    fit(target, lambda: text_loss(target, passages.draw(batch, TEXT_LENGTH + 1)), options.seconds)
    target.eval().requires_grad_(False)
    print(f"loss on unseen text: {text_loss(target, unseen.draw(batch, TEXT_LENGTH + 1)):.3f}", flush=True)
    save(target, TARGET, options.output / "target")
    tokenizer.save(str(options.output / "target/tokenizer.json"), pretty=False)

    # Loaded again, so that the drafter learns the rounded weights that ship.
    precision = torch.bfloat16 if device == "cuda" else torch.float32
    target = Gemma4ForCausalLM.from_pretrained(options.output / "target", dtype=precision).to(device)
    target.requires_grad_(False)
    prompts = [passages.draw(batch * batch * 3, length) for length in PROMPT_LENGTHS]
    lessons = torch.stack([continue_greedily(target, some, LESSON_LENGTH) for some in prompts])
    drafter = Drafter(DRAFTER).to(device)
    fit(drafter, lambda: draft_loss(drafter, target, lessons, 4 * batch), options.seconds)
    save(drafter, DRAFTER, options.output / "drafter")

    trials = continue_greedily(target, unseen.draw(2 * batch, 16), 16 + 64)
    print(*(repr(tokenizer.decode(trial)) for trial in trials[:8].tolist()), sep="\n")
    print(
        f"mean accepted length on unseen prompts: {mean_accepted_length(drafter.to(precision), target, trials, 16):.2f}"
    )


if __name__ == "__main__":
    main()
