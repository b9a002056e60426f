"""Gives the real programs inputs on both sides of each limit in docs/limits.md: limits.py BIN_FOLDER [WORD...]

Prints processor time, peak memory, the exit status and the message. Fails if an input past a limit is not refused with
status 2 and its file's name within a second and 200 MB, or if one within the limit is refused.
"""

import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

DEMO = Path(__file__).resolve().parents[2] / "resources/demo/target"
MB = 1 << 20
SERVE = "vllm serve Qwen/Qwen3-8B"
COMPOSE = "image: vllm/vllm-openai\ncommand: Qwen/Qwen3-8B\n"
LOG_LINE = (
    "(APIServer pid=1) INFO 08-09 07:32:10 [loggers.py:271] Engine 000: Avg generation throughput: 41.3 tokens/s\n"
)


def filled(start: str, line: str, size: int) -> str:
    return (start + line * (size // len(line) + 1))[:size]


def nested(depth: int) -> str:
    return "[" * depth + "]" * depth


def aliases(levels: int) -> str:
    return COMPOSE + "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))


def config(**changes: int) -> str:
    sizes = {"hidden_size": 4096, "num_attention_heads": 32, "head_dim": 128, "num_hidden_layers": 2, "vocab_size": 99}
    return json.dumps({"architectures": ["LlamaForCausalLM"], "model_type": "llama"} | sizes | changes)


def saved(runs: str) -> str:
    setup = f'{{"sources": [{{"text": "{SERVE}"}}], "runs": {runs}}}'
    return f'{{"application": "headcheck", "format": 1, "setups": [{setup}]}}'


def weights(tensors: int = 0, header_bytes: int = 0) -> bytes:
    """The demo's, with its header filled up to so many tensors or bytes."""
    whole = (DEMO / "model.safetensors").read_bytes()
    end = 8 + struct.unpack("<Q", whole[:8])[0]
    entries = json.loads(whole[8:end])
    entries.pop("__metadata__", None)
    entries |= {f"t{n}": {"dtype": "U8", "shape": [0], "data_offsets": [0, 0]} for n in range(tensors - len(entries))}
    header = json.dumps(entries).ljust(header_bytes).encode()
    return struct.pack("<Q", len(header)) + header + whole[end:]


def tokenizer(tokens: int = 0, merges: int = 0, size: int = 0) -> str:
    file = json.loads((DEMO / "tokenizer.json").read_bytes())
    model = file["model"]
    model["vocab"] |= {f"made-up {n}": n for n in range(len(model["vocab"]), tokens)}
    model["merges"] += model["merges"][-1:] * (merges - len(model["merges"]))
    return json.dumps(file).ljust(size)


# The title, the file, how to make it for a size, a size within the limit and one past it.
Case = tuple[str, str, Callable[[int], str | bytes], int, int]
CASES: list[Case] = [
    ("text", "a.log", lambda n: filled(SERVE + "\n", LOG_LINE, n), 64 * MB, 64 * MB + 1),
    ("aliases", "a.yaml", aliases, 12, 60),
    ("variables", "a.sh", lambda n: "A=xxxx\n" + "A=$A$A\n" * n + SERVE, 18, 60),
    ("YAML size", "a.yaml", lambda n: filled(COMPOSE + "x: |\n", "  some words\n", n), MB // 2, MB // 2 + 9),
    ("YAML nesting", "a.yaml", lambda n: COMPOSE + "x: " + nested(n - 1), 200, 201),
    ("Python nesting", "a.py", lambda n: f"LLM('Qwen/Qwen3-8B', hf_overrides={{'a': {nested(n - 2)}}})", 199, 100_000),
    ("words", "a.sh", lambda n: SERVE + " --enforce-eager" * (n - 1), 4096, 4097),
    ("JSON nesting", "config.json", lambda n: config()[:-1] + f', "a": {nested(n - 1)}}}', 200, 201),
    ("JSON items", "a.headcheck", lambda n: saved(f'[{{"a": [{",".join("0" * n)}]}}]'), 1 << 21, (1 << 21) + 1),
    ("JSON values", "a.headcheck", lambda n: saved(json.dumps([{"a": [0] * MB}] * n)), 7, 9),
    ("layers", "config.json", lambda n: config(num_hidden_layers=n), 1024, 1025),
    ("heads", "config.json", lambda n: config(num_attention_heads=n), 4096, 4097),
    ("head size", "config.json", lambda n: config(head_dim=n), 8192, 8193),
    ("width", "config.json", lambda n: config(hidden_size=n), MB, MB + 1),
    ("vocabulary", "config.json", lambda n: config(vocab_size=n), 16 * MB, 16 * MB + 1),
    ("header", "model.safetensors", lambda n: weights(header_bytes=n), 100_000_000, 100_000_001),
    ("tensors", "model.safetensors", lambda n: weights(tensors=n), 200_000, 200_001),
    ("tokenizer size", "tokenizer.json", lambda n: tokenizer(size=n), 64 * MB, 64 * MB + 1),
    ("tokens", "tokenizer.json", lambda n: tokenizer(tokens=n), MB, MB + 1),
    ("merges", "tokenizer.json", lambda n: tokenizer(merges=n), 2 * MB, 2 * MB + 1),
    ("protocol line", "a line", lambda n: '{"type": "request", "new_tokens": 1}'.ljust(n) + "\n", 32 * MB, 32 * MB + 1),
]


def measure(programs: Path, file: Path) -> tuple[float, int, int, str]:
    """GNU time starts the program, since a child of ours would inherit our own peak."""
    if file.name == "a line":
        command = [programs / "headcheck-engine"]
    elif file.name in ("model.safetensors", "tokenizer.json"):
        command = [programs / "headcheck", "run", "--json", "--weights", file.parent, "--device", "cpu"]
        command += ["--prompt", "It is", "--new-tokens", "1"]
    else:
        command = [programs / "headcheck", "check", "--json", file, "--offline", "--gpu", "H100", "--vllm", "0.26.0"]
    with file.open("rb") as stream:
        done = subprocess.run(["time", "-f", "%U %S %M", *command], stdin=stream, capture_output=True, text=True)
    user, system, peak = done.stderr.split()[-3:]
    if file.name == "a line":
        message = json.loads(done.stdout.splitlines()[-1]).get("message", "")
        return float(user) + float(system), int(peak) >> 10, 2 if message else 0, message
    return float(user) + float(system), int(peak) >> 10, done.returncode, json.loads(done.stdout).get("error", "")


def faults(programs: Path, cases: list[Case]) -> Iterator[str]:
    for title, name, make, within, past in cases:
        for size in (within, past):
            with tempfile.TemporaryDirectory() as folder:
                file = shutil.copytree(DEMO, Path(folder) / "model") / name
                content = make(size)
                file.write_bytes(content.encode() if isinstance(content, str) else content)
                seconds, megabytes, status, message = measure(programs, file)
            print(f"{title} {size:,}: {seconds:.2f} s, {megabytes} MB, status {status}  {message[-130:]}", flush=True)
            refused = status == 2 and name in message and seconds < 1 and megabytes < 200
            if not (refused if size == past else not message):
                yield f"{title} {size:,}"


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    chosen = [case for case in CASES if len(sys.argv) < 3 or any(word in case[0] for word in sys.argv[2:])]
    missed = list(faults(Path(sys.argv[1]).resolve(), chosen))
    sys.exit(f"Not as docs/limits.md says: {'; '.join(missed)}" if missed else 0)
