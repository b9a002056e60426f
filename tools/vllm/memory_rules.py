"""The traits and messages of the memory stage (app/verdict/memory), in the forms of traits.py and messages.py."""

PLANNER = "v1/core/kv_cache_utils.py v1/core/kv_cache_planning.py"
LAYER = "model_executor/layers/attention/attention.py"
PLATFORM = "platforms/interface.py"
DELTA_NET = "model_executor/layers/mamba/gdn/qwen_gdn_linear_attn.py"
BACKENDS = "v1/attention/backends"

MEMORY_TRAITS: dict[str, tuple[str, str]] = {
    # Block sizes.
    "default_block_64": ("config/cache.py", r"DEFAULT_BLOCK_SIZE: ClassVar\[int\] = 64"),
    "block_for_all_backends": (PLATFORM, r"def _preferred_block_size_for_backends"),
    "hybrid_block_for_backend": (PLATFORM, r"def _align_hybrid_block_size"),
    "hybrid_block_for_all_backends": (PLATFORM, r"backend_block_alignment"),
    "skipped_layers_share_page": (PLATFORM, r"def _align_heterogeneous_kv_block_size"),
    "sliding_kernel_block": (LAYER, r"def _largest_kernel_block_within"),
    "sliding_block_within_page": (LAYER, r"page_budget = shared_page or"),
    "sliding_block_divides": (LAYER, r"divisor_of"),
    "kernel_block_for_layer": ("v1/worker/utils.py", r"def select_common_block_size\([^:]*:[^)]*kv_cache_specs"),
    "v2_splits_blocks": ("v1/worker/gpu/attn_utils.py", r"prepare_kernel_block_sizes"),
    # Pages and groups.
    "v2_shares_kv": ("v1/worker/gpu/attn_utils.py", r"kv_sharing_target_layer_name"),
    "kv_packs_sliding": (f"{BACKENDS}/triton_attn.py", r"def customize_spec"),
    "kv_pads_pages": (PLANNER, r"page_size_padded=max_page_size"),
    "kv_pads_any_backend": (PLANNER, r"non-MLA"),
    "kv_pads_states": (PLANNER, r"elif isinstance\(layer_spec, MambaSpec\)"),
    "kv_full_fallback": (PLANNER, r"def _try_get_full_allocation_fallback_groups"),
    "kv_buckets_by_block_table": (PLANNER, r"def _bucket_layers\("),
    "kv_block_in_whole_rows": (PLANNER, r"block_stride_alignment or 1"),
    # What one request takes.
    "kv_counts_batches_in_flight": ("config/vllm.py", r"def max_in_flight_tokens"),
    "dflash_sliding_tail": (LAYER, r"DFlashSlidingWindowManager"),
    "state_checkpoints_flashinfer": (DELTA_NET, r"_checkpoint_alignment = FLASHINFER_GDN_CHECKPOINT_ALIGNMENT"),
    "state_checkpoints_triton": (DELTA_NET, r"_checkpoint_alignment = FLA_CHUNK_SIZE"),
    "state_checkpoints_mamba2": ("model_executor/layers/mamba/mamba_mixer2.py", r"checkpoint_alignment.{0,32}[= ]1\b"),
    # The cache's size.
    "kv_reserves_null_block": (PLANNER, r"check_memory = \["),
    "kv_override_sets_memory": (PLANNER, r"adjusted_memory"),
    "kv_tokens_from_concurrency": (PLANNER, r"int\(max_concurrency \* max_model_len\)"),
    "graphs_estimated": ("envs.py", r'"VLLM_MEMORY_PROFILER_ESTIMATE_CUDAGRAPHS", "1"'),
    "v2_graphs_estimated": ("v1/worker/gpu/cudagraph_utils.py", r"def profile_cudagraph_memory"),
    "flashinfer_graphs_drafts_on_sm12x": (f"{BACKENDS}/flashinfer.py", r"is_sm12x or|is_xqa_arch"),
    "flashinfer_graphs_drafts_on_sm90": (f"{BACKENDS}/flashinfer.py", r"is_xqa_arch"),
    "flashinfer_graphs_causal_drafts": (f"{BACKENDS}/flashinfer.py", r"_use_fa2_native_decode"),
    "flex_takes_full_graphs": (f"{BACKENDS}/flex_attention.py", r"AttentionCGSupport\.(ALWAYS|UNIFORM_BATCH)"),
}

MEMORY_MESSAGES: dict[str, tuple[str, str]] = {
    "free_memory_too_low": ("v1/worker/utils.py", r"is less than desired GPU memory utilization"),
    "no_common_layout": (f"{BACKENDS}/utils.py", r"No KV cache layout satisfies"),
    "kv_windows_differ": ("v1/kv_cache_interface.py", r"must have the same window size"),
    "kv_not_unified": (PLANNER, r"to one unified type"),
    "kv_page_not_divisible": (PLANNER, r"not divisible by the maximum page size"),
    "kv_no_memory": (PLANNER, r"No available memory for the cache blocks"),
    "kv_no_token_fits": (PLANNER, r"Cannot auto-fit max_model_len"),
    "kv_too_small": (PLANNER, r"To serve at least one request"),
    "kv_hint": (PLANNER, r"^Try increasing"),
    "kv_hint_utilization": (PLANNER, r"^The KV cache gets what is left"),
    "kv_hint_all_taken": (PLANNER, r"^The extensible KV cache already takes"),
    "no_common_block_size": ("v1/worker/utils.py", r"No common block size"),
    "too_few_state_blocks": ("config/compilation.py", r"exceeds available Mamba cache blocks"),
}
