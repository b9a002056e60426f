"""The pieces of logic that some releases have and others lack: name, files, and a pattern that finds it in them."""

SPECULATIVE = (
    "config/speculative.py v1/worker/gpu/spec_decode/speculator_config.py v1/worker/gpu/spec_decode/*/config.py"
)
PROPOSER = "v1/spec_decode/eagle.py v1/spec_decode/llm_base_proposer.py"
RUNNERS = "v1/worker/gpu_model_runner.py v1/worker/gpu/attn_utils.py"
V2_DRAFTERS = "v1/worker/gpu/spec_decode"
CONVERTOR = "transformers_utils/model_arch_config_convertor.py"
ATTENTION = "model_executor/layers/attention/attention.py"
DFLASH = "model_executor/models/qwen3_dflash.py"

TRAITS: dict[str, tuple[str, str]] = {
    # The parser.
    "suffixes_in_json": ("engine/arg_utils.py", r"_expand_json_human_readable_numbers"),
    "negates_in_yaml": ("utils/argparse_utils.py", r"no_key :="),
    # Defaults.
    "backend_flag_validated_by_config": ("engine/arg_utils.py", r"replace\( ?attention_config, backend=self\.att"),
    "budget_fits_images": ("engine/arg_utils.py", r"def _get_min_mm_batched_tokens"),
    "hybrids_without_prefix_caching": (
        "engine/arg_utils.py config/model.py",
        r"caching_supported and not model_config\.is_hybrid|Hybrid models do not support prefix caching",
    ),
    "v2_checks_features": ("config/vllm.py", r"def _validate(_v2)?_model_runner"),
    "context_must_be_positive": ("config/model.py", r"self\.max_model_len, int\) or self\.max_model_len <"),
    "yarn_scales_context": ("config/model.py", r'if rope_type == "yarn": derived_max_model_len ='),
    "extensible_kv_cache": ("config/vllm.py", r"def _resolve_extensible_kv_cache"),
    "async_for_any_v2_drafter": ("config/vllm.py", r"v1_async_sched_incompat|def _validate_model_runner"),
    "async_for_draft_models": ("config/vllm.py", r'async_scheduling is None:.{0,1200}method != "draft_model"'),
    # Image attention.
    "gemma4_image_attention": (CONVERTOR, r'"use_bidirectional_attention", None\) == "vision"'),
    "text_only_drops_image_attention": (CONVERTOR, r"if not supports_multimodal: return False"),
    "image_attention_is_cached": ("config/model.py", r"@cached_property def is_mm_prefix_lm"),
    "v1_dflash_drops_image_attention": ("v1/spec_decode/dflash.py", r"is_mm_prefix_lm=False"),
    "video_frames_limit_tokens": ("model_executor/models/gemma4_mm.py", r"min\(num_frames, video_opts\.num_frames"),
    # The cache type.
    "checkpoint_overrides_cache_flag": (ATTENTION, r"if kv_cache_scheme is not None: kv_cache_dtype ="),
    "e5m2_with_plain_compressed_tensors": (ATTENTION, r"not isinstance\( ?quant_method, CompressedTensorsKVCache"),
    "packed_cache_sets_flash_attn_2": ("engine/arg_utils.py", r"attention_config\.flash_attn_version = 2"),
    "turboquant_passes_for_unquantized": (
        "v1/kv_cache_interface.py",
        r"def get_kv_quant_mode.{0,300}int4_per_token_head(?:(?!turboquant).)*?return KVQuantMode\.NONE",
    ),
    # Drafters: the config.
    "dashes_in_speculative_keys": ("engine/arg_utils.py", r'k\.replace\("-", "_"\): v for k, v in self\.specul'),
    "speculators_merge_flag": ("transformers_utils/config.py", r"speculative_config\.update\(vllm_speculative"),
    "mtp_needs_token_count": (
        SPECULATIVE,
        r'(self\.method = "mtp"|adapt_draft_model_config).{0,900}?if \(? ?\w+\.num_speculative_tokens > 1',
    ),
    "mtp_without_token_count": (SPECULATIVE, r"is not None or issubclass\(config_cls, DraftModelSpeculatorConfig"),
    "gemma4_assistants": ("config/speculative.py", r'"gemma4_assistant"'),
    "dspark_tokens_from_block": (SPECULATIVE, r"\.num_speculative_tokens = block_size"),
    "draft_slots_for_each_sequence": ("config/vllm.py", r"drafting \* self\.scheduler_config\.max_num_seqs"),
    # Drafters: the layers.
    "dflash_makes_all_non_causal": ("v1/attention/selector.py", r'speculative_config\.method == "dflash"'),
    "dflash_shares_cache_type": (DFLASH, r"cache_config=current_vllm_config\.cache_config"),
    "dflash_reads_causal": ("v1/spec_decode/dflash.py " + DFLASH, r'\.get\("causal"'),
    "dflash_sliding_layers": (DFLASH, r"per_layer_sliding_window=sliding_window"),
    "dflash_sliding_is_causal": (DFLASH, r"def dflash_has_any_non_causal"),
    "dflash_reads_is_causal": (DFLASH, r'getattr\(config, "is_causal"'),
    "speculators_dflash_non_causal": ("transformers_utils/configs/speculators/algos.py", r"sliding_window_non_causal"),
    "v1_drafter_own_backend": (PROPOSER, r"backend=spec_cfg\.attention_backend"),
    "v2_dflash_own_backend": (f"{V2_DRAFTERS}/dflash/utils.py", r"backend=speculative_config\.attention_backend"),
    "v2_dspark_inherits_backend": (f"{V2_DRAFTERS}/dspark/utils.py", r"attention_backend or vllm_config\.attention"),
    "v2_eagle_own_backend": (f"{V2_DRAFTERS}/eagle/utils.py", r"config\.attention_backend|apply_draft_overrides"),
    # Building the model.
    "mla_keeps_plain_cache_layers": ("model_executor/layers/attention/mla_attention.py", r"kv_cache_dtype_skip_layers"),
    "wheel_lacks_deep_gemm": ("utils/import_utils.py", r'return _has_module\("deep_gemm"\) def '),
    "expert_fp8_blocks_refined": ("model_executor/layers/quantization/fp8.py", r"weight_scale_refine"),
    "shared_layers_lack_spec": (RUNNERS, r"layer_kv_cache_spec\.kv_cache_specs\[layer_name\]"),
    "v2_caches_attention_only": ("v1/worker/gpu/attn_utils.py", r"assert isinstance\(kv_cache_spec, AttentionSpec"),
    "gemma4_experts_use_gelu_tanh": ("model_executor/models/gemma4.py", r'activation="gelu_tanh"'),
    "cutlass_experts_lack_gelu_tanh": (
        "model_executor/layers/fused_moe/**/cutlass_moe.py",
        r"class CutlassExpertsFp4\((?:(?!class ).)*return activation in \[(?:(?!GELU_TANH)[^]])*\]",
    ),
    "groups_by_head_count": (RUNNERS, r"num_heads_q"),
    "quantized_head_cannot_be_tied": (
        "model_executor/layers/quantization/base_config.py",
        r"def tie_weights\((?:(?!def ).)*raise NotImplementedError",
    ),
}

# Lists that vLLM keeps inside a function. The pattern's group holds the quoted items.
SOURCE_LISTS: dict[str, tuple[str, str]] = {
    "image_attention_types": (f"config/model.py {CONVERTOR}", r"MM_PREFIX_LM_MODELS = \(([^)]*)\)"),
    "hidden_state_targets": ("config/speculative.py", r"aux_hidden_states_supported = \[([^]]*)\]"),
}

# Registries: the file, and the dictionary whose keys are the names.
SOURCE_KEYS: dict[str, tuple[str, str]] = {
    "tool-call-parser": ("tool_parsers/__init__.py", "_TOOL_PARSERS_TO_REGISTER"),
    "reasoning-parser": ("reasoning/__init__.py", "_REASONING_PARSERS_TO_REGISTER"),
    "load-format": ("model_executor/model_loader/__init__.py", "_LOAD_FORMAT_TO_MODEL_LOADER"),
}
