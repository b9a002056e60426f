"""Whether some kernel takes a linear layer with 4-bit weights, by its shape on one GPU. Runs beside vLLM."""

import functools
from typing import Any
from unittest import mock

import torch
from stand_ins import on_each_gpu
from tracing import Domains, Tree, inputs, settled
from vllm.model_executor.kernels import linear
from vllm.platforms import PlatformEnum
from vllm.scalar_type import scalar_types

# Only the remainder by 128 matters. Each comes twice, so that messages keep a blank for the true width.
WIDTHS = tuple(base + remainder for remainder in (0, 64, 32, 96, 16, 8) for base in (4096, 8192))
LINEAR: Domains = {
    "inputs": WIDTHS,
    "outputs": WIDTHS,
    "group_size": (-1, 32, 64, 128),
    "dtype": (torch.float32, torch.float16, torch.bfloat16),
    "zero_points": (True, False),
}


def refusal(kernels: list[Any]) -> str:
    """The error if these kernels were the only ones; "accepts" if one of them takes the layer."""
    shape = (inputs.inputs, inputs.outputs)
    settings = {
        "full_weight_shape": shape,
        "partition_weight_shape": shape,
        "weight_type": scalar_types.uint4 if inputs.zero_points else scalar_types.uint4b8,
        "act_type": settled(inputs.dtype),
        "group_size": inputs.group_size,
        "zero_points": inputs.zero_points,
        "has_g_idx": False,
    }
    known = {name: value for name, value in settings.items() if name in linear.MPLinearLayerConfig.__dataclass_fields__}
    try:
        with mock.patch.dict(linear._POSSIBLE_KERNELS, {PlatformEnum.CUDA: kernels}):
            linear.choose_mp_linear_kernel(linear.MPLinearLayerConfig(**known))
    except ValueError as error:
        text = " ".join(f"ValueError: {error}".split())
        return text.partition("Reasons: ")[2] if kernels else text
    return "accepts"


def tables() -> dict[str, list[Tree]]:
    """The first tree is the opening of the error, and each other tree is one kernel's answer."""
    choices = [[], *([kernel] for kernel in linear._POSSIBLE_KERNELS[PlatformEnum.CUDA])]
    questions = {place: functools.partial(refusal, kernels) for place, kernels in enumerate(choices)}
    return {"int4_kernels": list(on_each_gpu(dict(questions), LINEAR).values())}
