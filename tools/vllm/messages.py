"""The errors that Headcheck predicts: name, files, and a pattern that finds each among those that they raise.

A release that lacks an error lacks its check too, so these double as traits.
"""

from traits import ATTENTION, DFLASH, PROPOSER, SPECULATIVE

SERVER = "entrypoints/**/api_server.py entrypoints/**/cli_args.py entrypoints/launchers/**/*.py"
FLASHINFER = "v1/attention/backends/flashinfer.py"
TRITON_MLA = "v1/attention/backends/mla/triton_mla.py"
QUANTIZATION = "model_executor/layers/quantization"

MESSAGES: dict[str, tuple[str, str]] = {
    # The engine's arguments.
    "v1_runner_removed": ("platforms/interface.py", r"Model Runner V1 has been removed"),
    "unknown_tool_parser": (SERVER, r"invalid tool call parser"),
    "unknown_reasoning_parser": (SERVER, r"invalid reasoning parser"),
    "unknown_load_format": ("model_executor/model_loader/__init__.py", r"Load format .* is not supported"),
    "two_backend_flags": ("engine/arg_utils.py", r"attention_backend and attention_config.backend are mutually"),
    "two_speculative_flags": ("engine/arg_utils.py", r"--speculative-config\[.*mutually exclusive"),
    "unknown_backend": ("v1/attention/backends/registry.py", r"Unknown attention backend"),
    "packed_cache_on_hybrid": ("engine/arg_utils.py", r"TurboQuant KV cache is not supported for hybrid"),
    # The model's config.
    "unknown_architecture": ("model_executor/models/registry.py", r"are not supported for now"),
    "no_float16": ("config/model.py", r"does not support float16"),
    "context_too_long": ("config/model.py", r"User-specified max_model_len"),
    "context_not_positive": ("config/model.py", r"max_model_len must be a positive integer"),
    "quantization_mismatch": ("config/model.py", r"Quantization method specified in the model config"),
    "unknown_quantization": ("config/model.py", r"Unknown quantization method"),
    "heads_indivisible": ("config/model.py", r"Total number of attention heads"),
    "no_experts": ("config/model.py", r"Number of experts in the model must be greater than 0"),
    # The drafter's config.
    "speculators_type": ("transformers_utils/configs/speculators/base.py", r"Expected one of"),
    "draft_model_missing": (SPECULATIVE, r"was provided but without speculative model"),
    "draft_tokens_missing": (SPECULATIVE, r"A speculative model was provided, but"),
    "draft_tokens_required": (SPECULATIVE, r"num_speculative_tokens must be provided with"),
    "draft_tokens_indivisible": (SPECULATIVE, r"must be divisible by n_predict"),
    "draft_method_unsupported": (SPECULATIVE, r"Unsupported speculative method"),
    "draft_parallelism": (SPECULATIVE, r"cannot be other value than 1 or target"),
    "draft_parallelism_key": (SPECULATIVE, r"'tensor_parallel_size' is not a valid argument"),
    "draft_target_unsupported": (SPECULATIVE, r"is only supported for \{1\} models"),
    "draft_vocabulary": (SPECULATIVE, r"should have the same vocabulary size"),
    "lookup_range": (SPECULATIVE, r"must be <= prompt_lookup_max"),
    # The whole config.
    "budget_below_context": ("config/scheduler.py", r"is smaller than max_model_len"),
    "budget_below_sequences": ("config/scheduler.py", r"must be greater than or equal to max_num_seqs"),
    "budget_spent_on_drafts": ("config/vllm.py", r"max_num_scheduled_tokens is set to"),
    "cache_type_mismatch": ("config/vllm.py", r"kv_cache_dtype=.* is incompatible with dtype="),
    "states_need_chunked_prefill": ("model_executor/models/config.py", r"Chunked prefill is required for [mM]amba"),
    "state_block_exceeds_budget": ("config/vllm.py", r"align mode, block_size .* must be <= max_num_batched"),
    "v2_lacks_aligned_states": ("config/vllm.py", r"V2 has not yet supported mamba_cache_mode"),
    "async_with_drafter": ("config/vllm.py", r"async scheduling is only supported with"),
    "quantization_capability": ("config/vllm.py", r"is not supported for the current GPU"),
    "quantization_dtype": ("config/vllm.py", r"is not supported for quantization method"),
    "fast_prefill_with_drafter": ("config/vllm.py", r"Fast prefill optimization for KV sharing is not compatible"),
    "nvfp4_cache_with_mla": ("config/vllm.py", r"nvfp4 KV cache is not supported with MLA"),
    "image_exceeds_budget": ("v1/core/encoder_cache_manager.py", r"Chunked MM input disabled"),
    "too_few_gpus": ("config/parallel.py", r"is larger than the number of available GPUs"),
    # The worker.
    "backend_refused": ("platforms/cuda.py", r"Selected backend .* Reason: \{1\}$"),
    "no_backend": ("platforms/cuda.py", r"No valid attention backend found"),
    "no_bfloat16": ("platforms/cuda.py", r"Bfloat16 is only supported on GPUs"),
    "not_divisible": ("distributed/utils.py", r"is not divisible by"),
    "e5m2_with_fp8_weights": (ATTENTION, r"fp8_e5m2 kv-cache is not supported with fp8 checkpoints"),
    "v2_method_unsupported": ("v1/worker/gpu/spec_decode/__init__.py", r"is not supported yet"),
    "triton_mla_fp8": (TRITON_MLA, r"FP8 KV cache is not supported"),
    "triton_mla_bfloat16": (TRITON_MLA, r"bfloat16 KV cache is not supported"),
    "drafter_with_images": (PROPOSER, r"does not support multimodal models yet"),
    "drafter_parallelism_differs": ("v1/spec_decode/draft_model.py", r"must be the same"),
    "mixed_drafter": (DFLASH, r"mixed sliding/full attention"),
    "fp8_block_outputs": (f"{QUANTIZATION}/utils/fp8_utils.py", r"Weight output_partition_size"),
    "expert_fp8_blocks": (f"{QUANTIZATION}/fp8.py {QUANTIZATION}/utils/fp8_utils.py", r"output_size of gate's and up"),
    "expert_int4_groups": (f"{QUANTIZATION}/compressed_tensors/*/*moe_wna16.py", r"static group scales requires"),
    "deep_gemm_missing": ("model_executor/layers/sparse_attn_indexer.py", r"op requires DeepGEMM"),
    # Warm-up.
    "turboquant_unknown_type": (f"{QUANTIZATION}/turboquant/config.py", r"Unknown TurboQuant cache dtype"),
    "group_head_counts": ("v1/attention/backends/utils.py", r"must share num_heads"),
    "flashinfer_windows_on_hopper": (FLASHINFER, r"on SM90 currently crashes with sliding-window"),
    "flashinfer_nvfp4_unfinished": (FLASHINFER, r"nvfp4 KV cache is not yet supported"),
    "flashinfer_nvfp4_gpu": (FLASHINFER, r"nvfp4 requires sm100f"),
    "flex_block_power_of_two": ("v1/attention/backends/flex_attention.py", r"kv_block_size must be a power of 2"),
}
