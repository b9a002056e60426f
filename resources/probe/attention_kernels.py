"""Calls the attention kernels of the installed vLLM as its backends do, under the backends' names."""

import dataclasses
import functools
import inspect
from typing import Any

import torch
from attention_problem import Call, Inputs, Kernel, Shape, random_inputs
from torch import Tensor


def int32(*values: int) -> Tensor:
    return torch.tensor(values, dtype=torch.int32, device="cuda")


def paged(shape: Shape, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
    """K and V as [pages, page, heads, head size] views of one shuffled pool, and the page table."""
    k, v = (x.view(-1, shape.page, shape.kv_heads, shape.head_size) for x in (inputs.k, inputs.v))
    order = torch.randperm(len(k), device=k.device)
    k, v = torch.stack((k, v), 1)[order].unbind(1)
    return k, v, order.argsort().int()[None]


def varlen_call(function: Any, shape: Shape, inputs: Inputs, **extra: Any) -> Call:
    """Triton's and FlashAttention's entry points share these arguments; a release gets those that it knows."""
    k, v, table = paged(shape, inputs)
    out = torch.empty_like(inputs.q)
    reach = shape.window - 1
    arguments = {
        "q": inputs.q,
        "k": k,
        "v": v,
        "out": out,
        "block_table": table,
        "cu_seqlens_q": int32(0, shape.queries),
        "max_seqlen_q": shape.queries,
        "seqused_k": int32(shape.keys),
        "max_seqlen_k": shape.keys,
        "softmax_scale": shape.scale,
        "causal": shape.causal,
        "window_size": (reach, 0 if shape.causal else reach) if shape.window else (-1, -1),
    }
    known = inspect.signature(function).parameters
    arguments |= {name: value for name, value in extra.items() if name in known}

    def call() -> Tensor:
        function(**arguments)
        return out

    return call


def triton(shape: Shape, inputs: Inputs) -> Call:
    from vllm.v1.attention.ops.triton_unified_attention import unified_attention

    threshold, segments = 128 // shape.kv_heads, 16  # The backend's scratch for splitting the context.
    scratch = (threshold * min(shape.queries, 8), shape.heads, segments)
    descale = torch.ones((), device="cuda").expand(1, shape.kv_heads)
    padded_head = 1 << (shape.head_size - 1).bit_length()
    return varlen_call(
        unified_attention,
        shape,
        inputs,
        softcap=0,
        q_descale=None,
        k_descale=descale,
        v_descale=descale,
        seq_threshold_3D=threshold,
        num_par_softmax_segments=segments,
        softmax_segm_output=torch.empty(*scratch, padded_head, device="cuda"),
        softmax_segm_max=torch.empty(scratch, device="cuda"),
        softmax_segm_expsum=torch.empty(scratch, device="cuda"),
    )


def flash_attention(shape: Shape, inputs: Inputs) -> Call:
    from vllm.vllm_flash_attn import flash_attn_interface as interface

    major = torch.cuda.get_device_capability()[0]
    version = {9: 3, 10: 4}.get(major, 2)
    if shape.head_size > 256 and interface.is_fa_version_supported(4):
        version = 4
    if version == 4:  # It loads pages by TMA only when they equal its tile.
        shape = dataclasses.replace(shape, page=64)
    splits = 32 if version == 3 and not shape.is_prefill else 0  # The backend's bound inside CUDA graphs.
    return varlen_call(interface.flash_attn_varlen_func, shape, inputs, fa_version=version, num_splits=splits)


@functools.cache
def workspace() -> Tensor:
    return torch.zeros(512 << 20, dtype=torch.uint8, device="cuda")


def flashinfer(shape: Shape, inputs: Inputs) -> Call:
    """The paged prefill kernel, which is also FlashInfer's tensor-core decode. Planning is not timed."""
    from flashinfer import BatchPrefillWithPagedKVCacheWrapper

    k, v, table = paged(shape, inputs)
    out = torch.empty_like(inputs.q)
    wrapper = BatchPrefillWithPagedKVCacheWrapper(workspace(), "NHD", backend="fa2")
    wrapper.plan(
        int32(0, shape.queries),
        int32(0, table.numel()),
        table.flatten(),
        int32(shape.page),
        shape.heads,
        shape.kv_heads,
        shape.head_size,
        shape.page,
        causal=shape.causal and shape.queries > 1,
        sm_scale=shape.scale,
        window_left=shape.window - 1,
        q_data_type=torch.bfloat16,
    )
    return lambda: wrapper.run(inputs.q, (k, v), out=out)


def heads_first(shape: Shape, inputs: Inputs) -> list[Tensor]:
    """[1, heads, tokens, head size] views, less the keys that no query sees."""
    return [x[None].transpose(1, 2) for x in (inputs.q, inputs.k[shape.first_key :], inputs.v[shape.first_key :])]


@functools.cache
def compiled_flex(shape: Shape) -> Any:
    """With the default tiles if they fit in shared memory, else with the first smaller ones that do."""
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    keys = shape.keys - shape.first_key
    offset = keys - shape.queries

    def mask(_batch: Tensor, _head: Tensor, row: Tensor, key: Tensor) -> Tensor:
        return shape.sees(row + offset - key)

    masked = shape.queries > 1 and (shape.causal or shape.window)
    block_mask = create_block_mask(mask, None, None, shape.queries, keys) if masked else None
    small = {"BLOCK_N": 32, "num_stages": 2}
    tiles: list[dict[str, Any]] = [
        {},
        {"BLOCK_M": 64, "num_warps": 8} | small,
        {"BLOCK_M": 32} | small,
        {"BLOCK_M": 32, "FORCE_USE_FLEX_ATTENTION": True} | small,
        {"BLOCK_M": 16, "BLOCK_N": 16, "num_stages": 1, "FORCE_USE_FLEX_ATTENTION": True},
    ]
    while True:
        torch.compiler.reset()
        function = torch.compile(flex_attention, dynamic=False, fullgraph=True)
        options = {"block_mask": block_mask, "scale": shape.scale, "enable_gqa": True, "kernel_options": tiles.pop(0)}
        try:
            function(*heads_first(shape, random_inputs(shape)), **options)
            return functools.partial(function, **options)
        except RuntimeError:
            if not tiles:
                raise


def flex(shape: Shape, inputs: Inputs) -> Call:
    """PyTorch's kernel, which the backend compiles; here on contiguous keys, without its paging mask."""
    function, tensors = compiled_flex(shape), heads_first(shape, inputs)
    return lambda: function(*tensors).transpose(1, 2)


KERNELS: dict[str, Kernel] = {
    "TRITON_ATTN": triton,
    "FLASH_ATTN": flash_attention,
    "FLASHINFER": flashinfer,
    "FLEX_ATTENTION": flex,
}
