#!/usr/bin/env python3
"""Add models to the bundled catalog: make_catalog.py FOLDER, where FOLDER holds <org>--<name>/config.json.

An entry keeps only the figures that decide a verdict or a run, as dotted keys, and only those in which it differs from
the entry that it is most like. Models that are in the catalog and not in FOLDER stay. app/catalog/bundled_models.cpp
reads the result.
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

Figures = dict[str, Any]

CATALOG = Path(__file__).resolve().parents[2] / "resources" / "models.json"
LAYER_LETTERS = {"full_attention": "F", "sliding_attention": "S", "linear_attention": "L"}
IGNORE_LISTS = ("ignore", "exclude_modules", "modules_to_not_convert")
# Training settings, bookkeeping, and the ids of tokens that only a processor needs.
IRRELEVANT = re.compile(
    r"(^|\.)(_name_or_path|\w*dropout|\w+_pdrop|initializer_range|\w+_version|version|producer|use_cache|return_dict"
    r"|id2label|label2id|problem_type|output_(attentions|hidden_states|router_logits)|chunk_size_feed_forward"
    r"|is_encoder_decoder|router_aux_loss_coef|pretraining_tp|cache_implementation|embed_requires_grad|max_anchors"
    r"|observer\w*|\w+_dtype(?<!torch_dtype)(?<!ssm_dtype)(?<!cache_dtype)|quantization_status|verifier_accept_k"
    r"|(?!bos_|eos_|mask_)\w+_token_(id|index)|short_factor|long_factor|scoring_func|topk_method|norm_topk_prob)(\.|$)"
)
TOWER_FIGURES = re.compile(
    r"\w+_config\.(model_type|\w*(size|dims?|layers|heads|depth|channels|length|tokens|embeddings))$"
)
# A null here means something other than the default.
TELLING_NULLS = ("use_bidirectional_attention", "sliding_window", "target_hidden_size")


def layer_pattern(kinds: list[str]) -> list[str] | str:
    """["sliding_attention", "full_attention"] * 3 as "SF*3"."""
    if not set(kinds) <= set(LAYER_LETTERS):
        return kinds
    letters = "".join(LAYER_LETTERS[kind] for kind in kinds)
    period = next(n for n in range(1, len(letters) + 1) if letters[:n] * (len(letters) // n) == letters)
    return f"{letters[:period]}*{len(letters) // period}"


def module_globs(names: list[str], layers: int) -> list[str]:
    """A module that is named in every layer, or anywhere in a tower, as one glob."""
    globs = []
    for name in names:
        glob = re.sub(r"\.layers\.\d+\.", ".layers.*.", name)
        everywhere = all(glob.replace(".*.", f".{layer}.", 1) in names for layer in range(layers))
        tower = re.match(r"model\.(vision|audio)_tower", name)
        globs.append(f"{tower[0]}*" if tower else glob if everywhere else name)
    return list(dict.fromkeys(globs))


def figures_of(part: Figures, layers: int, prefix: str = "") -> Figures:
    figures: Figures = {}
    for key, value in part.items():
        path = prefix + key
        in_tower = prefix.startswith(("vision_config", "audio_config"))
        if IRRELEVANT.search(path) or (in_tower and not TOWER_FIGURES.match(path)):
            continue
        if isinstance(value, dict):
            figures |= figures_of(value, layers, f"{path}.")
        elif key == "layer_types" and value:
            figures[path] = layer_pattern(value)
        elif key in IGNORE_LISTS and value:
            figures[path] = module_globs(value, layers)
        elif value is not None or key in TELLING_NULLS:
            figures[path] = value
    return figures


def read_figures(folder: Path) -> Figures:
    config = json.loads((folder / "config.json").read_text())
    return figures_of(config, config.get("text_config", config).get("num_hidden_layers", 0))


def expanded(entries: dict[str, Figures], name: str) -> Figures:
    entry = entries[name]
    inherited = expanded(entries, entry["like"]) if "like" in entry else {}
    return {key: value for key, value in inherited.items() if key not in entry.get("without", [])} | entry["figures"]


def shortest_entry(figures: Figures, earlier: dict[str, Figures]) -> Figures:
    entries: list[Figures] = [{"figures": figures}]
    for name, base in earlier.items():
        if base.get("model_type") == figures.get("model_type"):
            own = {key: value for key, value in figures.items() if key not in base or base[key] != value}
            without = [key for key in base if key not in figures]
            entries.append({"like": name, **({"without": without} if without else {}), "figures": own})
    return min(entries, key=lambda entry: len(json.dumps(entry)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--catalog", type=Path, default=CATALOG)
    arguments = parser.parse_args()
    entries = json.loads(arguments.catalog.read_text())["models"] if arguments.catalog.exists() else {}
    models = {name: expanded(entries, name) for name in entries}
    for config in arguments.folder.glob("*--*/config.json"):
        models[config.parent.name.replace("--", "/", 1)] = read_figures(config.parent)

    earlier: dict[str, Figures] = {}
    lines = []
    for name in sorted(models, key=lambda name: ("quantization_config.quant_method" in models[name], name)):
        lines.append(f"{json.dumps(name)}: {json.dumps(shortest_entry(models[name], earlier), separators=(',', ':'))}")
        earlier[name] = models[name]
    arguments.catalog.write_text('{"format": 1, "models": {\n' + ",\n".join(lines) + "\n}}\n")
    print(f"{len(models)} models in {arguments.catalog}")


if __name__ == "__main__":
    main()
