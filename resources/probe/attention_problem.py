"""One attention call: its shape, random inputs, the check against fp32, and the timer."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

ROTATED_BYTES = 256 << 20  # Several times any L2 cache, so that no call finds its keys there.
MAX_NMSE = 1e-4
CHECKED_ROWS = 256
TIMED_MS = 400


@dataclass(frozen=True)
class Shape:
    """One sequence in bf16. The queries are the last `queries` of the `keys` positions."""

    queries: int
    keys: int
    heads: int
    kv_heads: int
    head_size: int
    causal: bool
    window: int  # The keys that a query sees, its own included; 0 for all.
    scale: float
    page: int

    @property
    def first_key(self) -> int:
        return max(0, self.keys - self.queries + 1 - self.window) if self.window else 0

    @property
    def moved_bytes(self) -> int:
        return 4 * self.head_size * ((self.keys - self.first_key) * self.kv_heads + self.queries * self.heads)

    @property
    def is_prefill(self) -> bool:
        return self.queries > 64

    def sees(self, distance: Tensor) -> Tensor:
        """Whether a query sees the key that lies `distance` positions before it."""
        near = distance < (self.window or self.keys)
        return near & (distance >= 0) if self.causal else near


@dataclass(frozen=True)
class Inputs:
    """Contiguous [tokens, heads, head size] tensors."""

    q: Tensor
    k: Tensor
    v: Tensor


# A kernel lays the inputs out as it likes, untimed, and returns the call to be timed.
Call = Callable[[], Tensor]
Kernel = Callable[[Shape, Inputs], Call]


class WrongResultError(Exception):
    """The output is not that of fp32 attention."""


def random_inputs(shape: Shape) -> Inputs:
    """Normal inputs whose scaled scores have a standard deviation of 2."""

    def normal(tokens: int, heads: int) -> Tensor:
        return torch.randn(tokens, heads, shape.head_size, dtype=torch.bfloat16, device="cuda")

    q = normal(shape.queries, shape.heads).mul_(2 / (shape.scale * math.sqrt(shape.head_size)))
    return Inputs(q, normal(shape.keys, shape.kv_heads), normal(shape.keys, shape.kv_heads))


def nmse(shape: Shape, inputs: Inputs, out: Tensor) -> float:
    """The mean over sampled query rows, each normalized by itself: a prefill's first rows are far larger."""
    out = out.reshape(inputs.q.shape)
    if not out.isfinite().all():
        return math.inf
    rows = torch.randperm(shape.queries, device=out.device)[:CHECKED_ROWS]
    distance = rows[:, None] + (shape.keys - shape.queries) - torch.arange(shape.keys, device=out.device)
    grouped = inputs.q[rows].float().unflatten(1, (shape.kv_heads, -1))
    scores = torch.einsum("qhgd,khd->hgqk", grouped, inputs.k.float()) * shape.scale
    weights = scores.masked_fill_(~shape.sees(distance), -math.inf).softmax(-1)
    exact = torch.einsum("hgqk,khd->qhgd", weights, inputs.v.float()).flatten(1, 2)
    return ((out[rows].float() - exact).square().sum((1, 2)) / exact.square().sum((1, 2))).mean().item()


def measure(kernel: Kernel, shape: Shape) -> dict[str, float]:
    """The median time of one call inside a CUDA graph that rotates over its inputs, and its error."""
    sets = [random_inputs(shape) for _ in range(min(32, max(2, math.ceil(ROTATED_BYTES / shape.moved_bytes))))]
    calls = [kernel(shape, inputs) for inputs in sets]
    for call in calls:
        call()
    rounds = 1 if shape.is_prefill else math.ceil(16 / len(calls))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(rounds):
            outputs = [call() for call in calls]

    def replay_ms(count: int) -> list[float]:
        events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
        for event in events:
            graph.replay()
            event.record()
        torch.cuda.synchronize()
        return [start.elapsed_time(end) for start, end in zip(events, events[1:], strict=False)]

    for out in outputs:
        out.fill_(math.nan)
    (once_ms,) = replay_ms(1)
    error = max(nmse(shape, sets[index], outputs[index]) for index in (0, -1))
    if not error <= MAX_NMSE:
        raise WrongResultError(f"NMSE {error:.3g} against fp32")
    samples = replay_ms(max(3, min(500, round(TIMED_MS / once_ms))))
    return {"us": 1e3 * statistics.median(samples) / (rounds * len(calls)), "nmse": error}
