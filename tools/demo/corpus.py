"""Jane Austen's six novels, out of Debian's r-cran-janeaustenr, and a Gemma-style tokenizer for them."""

import json
import re
import struct
import zlib
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

SPECIAL_TOKENS = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>"]
BEGIN_TOKEN = SPECIAL_TOKENS.index("<bos>")


def read_strings(serialized: bytes) -> list[str]:
    """A character vector in R's binary format."""
    at = 14
    if struct.unpack_from(">i", serialized, 2)[0] == 3:
        at += 4 + struct.unpack_from(">i", serialized, at)[0]  # The name of an encoding.
    (count,) = struct.unpack_from(">i", serialized, at + 4)
    at += 8
    strings = []
    for _ in range(count):
        length = max(0, struct.unpack_from(">i", serialized, at + 4)[0])
        strings.append(serialized[at + 8 : at + 8 + length].decode(errors="ignore"))
        at += 8 + length
    return strings


def read_novels(database: Path) -> list[list[str]]:
    """The paragraphs of each novel. Rdata.rdb holds one record for each: a length, then a zlib stream."""
    novels = []
    rest = database.read_bytes()
    while rest:
        stream = zlib.decompressobj()
        text = "\n".join(line.strip() for line in read_strings(stream.decompress(rest[4:])))
        rest = stream.unused_data
        paragraphs = (" ".join(paragraph.replace("_", "").split()) for paragraph in re.split(r"\n\n+", text))
        novels.append([paragraph for paragraph in paragraphs if len(paragraph) > 20])
    return novels


def train_tokenizer(paragraphs: list[str], size: int) -> Tokenizer:
    byte_tokens = [f"<0x{byte:02X}>" for byte in range(256)]
    learner = Tokenizer(models.BPE())
    learner.normalizer = normalizers.Replace(" ", "▁")
    learner.pre_tokenizer = pre_tokenizers.Split(Regex("▁?[A-Za-z]+|."), "isolated")
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=SPECIAL_TOKENS + byte_tokens, limit_alphabet=56, show_progress=False
    )
    learner.train_from_iterator(paragraphs, trainer)
    learnt = json.loads(learner.to_str())["model"]

    merges = [tuple(merge) for merge in learnt["merges"]]
    tokenizer = Tokenizer(models.BPE(learnt["vocab"], merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    tokenizer.normalizer = learner.normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.post_processor = processors.TemplateProcessing("<bos> $A", special_tokens=[("<bos>", BEGIN_TOKEN)])
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    return tokenizer
