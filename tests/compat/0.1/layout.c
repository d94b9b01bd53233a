/* What a binary built against jitney 0.1 has compiled in: each constant, and each field's place and
 * size. It is never edited. abidiff sees no constants, and overlooks a struct that may grow. */
#include <jitney/jitney.h>

#define HOLDS(name, condition) typedef char name[(condition) ? 1 : -1]
#define VALUE(name, value) HOLDS(value_of_##name, name == value)
#define SIZE(type, size) HOLDS(size_of_##type, sizeof(type) == size)
#define FIELD(type, name, offset, size) \
  HOLDS(type##_has_##name, offsetof(type, name) == offset && sizeof(((type*)0)->name) == size)

VALUE(JITNEY_OK, 0);
VALUE(JITNEY_ERROR_INVALID_ARGUMENT, 1);
VALUE(JITNEY_ERROR_UNAVAILABLE, 2);
VALUE(JITNEY_ERROR_COMPILE, 3);
VALUE(JITNEY_ERROR_NOT_CACHED, 4);
VALUE(JITNEY_ERROR_CUDA, 5);
VALUE(JITNEY_ERROR_IO, 6);
VALUE(JITNEY_ERROR_STATE, 7);
VALUE(JITNEY_ERROR_CALLBACK, 8);
VALUE(JITNEY_ERROR_OUT_OF_MEMORY, 9);
VALUE(JITNEY_ERROR_INTERNAL, 10);
VALUE(JITNEY_DEVICE_CPU, 1);
VALUE(JITNEY_DEVICE_CUDA, 2);
VALUE(JITNEY_DEVICE_CUDA_HOST, 3);
VALUE(JITNEY_DTYPE_INT, 0);
VALUE(JITNEY_DTYPE_UINT, 1);
VALUE(JITNEY_DTYPE_FLOAT, 2);
VALUE(JITNEY_DTYPE_BFLOAT, 4);
VALUE(JITNEY_DTYPE_BOOL, 6);
VALUE(JITNEY_DTYPE_FLOAT8_E4M3FN, 10);
VALUE(JITNEY_LOG_WARNING, 1);
VALUE(JITNEY_LOG_INFO, 2);
VALUE(JITNEY_SWITCH_DEFAULT, 0);
VALUE(JITNEY_SWITCH_ON, 1);
VALUE(JITNEY_SWITCH_OFF, 2);
VALUE(JITNEY_SCALE_FP32, 0);
VALUE(JITNEY_SCALE_UE8M0, 1);
VALUE(JITNEY_ROUNDING_RECIPROCAL, 0);
VALUE(JITNEY_ROUNDING_DIVIDE, 1);
VALUE(JITNEY_LAYOUT_LINEAR, 0);
VALUE(JITNEY_LAYOUT_DSV4, 1);
VALUE(JITNEY_COUNTER_HITS, 0);
VALUE(JITNEY_COUNTER_MISSES, 1);
VALUE(JITNEY_COUNTER_OVERFLOWS, 2);
VALUE(JITNEY_COUNTER_INVALID, 3);
VALUE(JITNEY_VARIES_NEVER, 0);
VALUE(JITNEY_VARIES_WITH_SEQUENCES, 1);
VALUE(JITNEY_VARIES_WITH_TOKENS, 2);
VALUE(JITNEY_VARIES_RAGGED, 3);
VALUE(JITNEY_PAD_VALUE, 1);
VALUE(JITNEY_PAD_REPEAT_LAST, 2);
VALUE(JITNEY_PAD_COUNT_UP, 3);
VALUE(JITNEY_PAD_KEEP, 4);
VALUE(JITNEY_INPUT_OPTIONAL, 1);
VALUE(JITNEY_INPUT_ON_HOST, 2);
VALUE(JITNEY_DECODE_INPUT_IDS, 0);
VALUE(JITNEY_DECODE_POSITIONS, 1);
VALUE(JITNEY_DECODE_SLOT_MAPPING, 2);
VALUE(JITNEY_DECODE_PAGED_KV_INDPTR, 3);
VALUE(JITNEY_DECODE_PAGED_KV_INDICES, 4);
VALUE(JITNEY_DECODE_PAGED_KV_LAST_PAGE_LEN, 5);
VALUE(JITNEY_DECODE_QO_INDPTR, 6);
VALUE(JITNEY_DECODE_Q_CU_SEQ_LENS, 7);
VALUE(JITNEY_DECODE_KV_CU_SEQ_LENS, 8);
VALUE(JITNEY_DECODE_KV_SEQ_LENS_HOST, 9);
VALUE(JITNEY_DECODE_INPUT_COUNT, 10);
VALUE(JITNEY_FALLBACK_NONE, 0);
VALUE(JITNEY_FALLBACK_NOT_REPLAYABLE, 1);
VALUE(JITNEY_FALLBACK_MIXED_VARIANTS, 2);
VALUE(JITNEY_FALLBACK_OVER_CAPACITY, 3);
VALUE(JITNEY_FALLBACK_UNEVEN_TOKENS, 4);
VALUE(JITNEY_FALLBACK_NOT_CAPTURED, 5);
VALUE(JITNEY_PHASE_WARMUP, 1);
VALUE(JITNEY_PHASE_CAPTURE, 2);
VALUE(JITNEY_PHASE_EAGER, 3);
VALUE(JITNEY_PHASE_REPLAY, 4);
VALUE(JITNEY_HOOK_BEFORE_WARMUP, 1);
VALUE(JITNEY_HOOK_AFTER_WARMUP, 2);
VALUE(JITNEY_HOOK_BEFORE_CAPTURE, 3);
VALUE(JITNEY_HOOK_AFTER_CAPTURE, 4);
VALUE(JITNEY_EXECUTOR_EAGER_FALLBACK, 1);
VALUE(JITNEY_EXECUTOR_CAPTURE_ON_FIRST_USE, 2);
VALUE(JITNEY_EXECUTOR_SHARE_INPUTS, 4);
VALUE(JITNEY_LADDER_DECODE, 0);
VALUE(JITNEY_LADDER_LINEAR, 1);
VALUE(JITNEY_LADDER_EXPLICIT, 2);
VALUE(JITNEY_LADDER_FITTED, 3);

SIZE(jitney_device, 8);
FIELD(jitney_device, type, 0, 4);
FIELD(jitney_device, id, 4, 4);

SIZE(jitney_dtype, 4);
FIELD(jitney_dtype, code, 0, 1);
FIELD(jitney_dtype, bits, 1, 1);
FIELD(jitney_dtype, lanes, 2, 2);

SIZE(jitney_tensor, 48);
FIELD(jitney_tensor, data, 0, 8);
FIELD(jitney_tensor, device, 8, 8);
FIELD(jitney_tensor, ndim, 16, 4);
FIELD(jitney_tensor, dtype, 20, 4);
FIELD(jitney_tensor, shape, 24, 8);
FIELD(jitney_tensor, strides, 32, 8);
FIELD(jitney_tensor, byte_offset, 40, 8);

FIELD(jitney_runtime_options, struct_size, 0, 8);
FIELD(jitney_runtime_options, cache_dir, 8, 8);
FIELD(jitney_runtime_options, cache_layers, 16, 8);
FIELD(jitney_runtime_options, nvrtc_path, 24, 8);
FIELD(jitney_runtime_options, toolkit_include, 32, 8);
FIELD(jitney_runtime_options, record_path, 40, 8);
FIELD(jitney_runtime_options, log, 48, 8);
FIELD(jitney_runtime_options, log_user_data, 56, 8);
FIELD(jitney_runtime_options, max_cache_bytes, 64, 8);
FIELD(jitney_runtime_options, lock_timeout_ms, 72, 8);
FIELD(jitney_runtime_options, compile_threads, 80, 4);
FIELD(jitney_runtime_options, strict, 84, 4);

SIZE(jitney_header, 16);
FIELD(jitney_header, name, 0, 8);
FIELD(jitney_header, text, 8, 8);

FIELD(jitney_kernel_options, struct_size, 0, 8);
FIELD(jitney_kernel_options, code, 8, 8);
FIELD(jitney_kernel_options, source, 16, 8);
FIELD(jitney_kernel_options, entry, 24, 8);
FIELD(jitney_kernel_options, defines, 32, 8);
FIELD(jitney_kernel_options, define_count, 40, 8);
FIELD(jitney_kernel_options, options, 48, 8);
FIELD(jitney_kernel_options, option_count, 56, 8);
FIELD(jitney_kernel_options, include_paths, 64, 8);
FIELD(jitney_kernel_options, include_path_count, 72, 8);
FIELD(jitney_kernel_options, headers, 80, 8);
FIELD(jitney_kernel_options, header_count, 88, 8);
FIELD(jitney_kernel_options, op, 96, 8);
FIELD(jitney_kernel_options, op_params, 104, 8);
FIELD(jitney_kernel_options, arch, 112, 8);
FIELD(jitney_kernel_options, device, 120, 8);

SIZE(jitney_extent, 12);
FIELD(jitney_extent, x, 0, 4);
FIELD(jitney_extent, y, 4, 4);
FIELD(jitney_extent, z, 8, 4);

FIELD(jitney_launch_options, struct_size, 0, 8);
FIELD(jitney_launch_options, grid, 8, 12);
FIELD(jitney_launch_options, block, 20, 12);
FIELD(jitney_launch_options, cluster, 32, 12);
FIELD(jitney_launch_options, shared_bytes, 44, 4);
FIELD(jitney_launch_options, cooperative, 48, 4);
FIELD(jitney_launch_options, dependent, 52, 4);

FIELD(jitney_store_index_k_args, struct_size, 0, 8);
FIELD(jitney_store_index_k_args, key, 8, 8);
FIELD(jitney_store_index_k_args, index_k_with_scale, 16, 8);
FIELD(jitney_store_index_k_args, out_cache_loc, 24, 8);
FIELD(jitney_store_index_k_args, page_size, 32, 8);
FIELD(jitney_store_index_k_args, scale_format, 40, 4);
FIELD(jitney_store_index_k_args, rounding, 44, 4);

FIELD(jitney_gather_index_k_args, struct_size, 0, 8);
FIELD(jitney_gather_index_k_args, index_k_with_scale, 8, 8);
FIELD(jitney_gather_index_k_args, block_table, 16, 8);
FIELD(jitney_gather_index_k_args, cu_seq_lens, 24, 8);
FIELD(jitney_gather_index_k_args, key_out, 32, 8);
FIELD(jitney_gather_index_k_args, scale_out, 40, 8);
FIELD(jitney_gather_index_k_args, page_size, 48, 8);

FIELD(jitney_store_mla_fp8_args, struct_size, 0, 8);
FIELD(jitney_store_mla_fp8_args, k_nope, 8, 8);
FIELD(jitney_store_mla_fp8_args, k_rope, 16, 8);
FIELD(jitney_store_mla_fp8_args, kv_cache, 24, 8);
FIELD(jitney_store_mla_fp8_args, out_cache_loc, 32, 8);
FIELD(jitney_store_mla_fp8_args, layout, 40, 4);
FIELD(jitney_store_mla_fp8_args, scale_format, 44, 4);

FIELD(jitney_hisparse_load_args, struct_size, 0, 8);
FIELD(jitney_hisparse_load_args, top_k_tokens, 8, 8);
FIELD(jitney_hisparse_load_args, top_k_device_locs, 16, 8);
FIELD(jitney_hisparse_load_args, req_pool_indices, 24, 8);
FIELD(jitney_hisparse_load_args, seq_lens, 32, 8);
FIELD(jitney_hisparse_load_args, device_buffer_tokens, 40, 8);
FIELD(jitney_hisparse_load_args, device_buffer_locs, 48, 8);
FIELD(jitney_hisparse_load_args, lru_slots, 56, 8);
FIELD(jitney_hisparse_load_args, host_cache_locs, 64, 8);
FIELD(jitney_hisparse_load_args, host_cache, 72, 8);
FIELD(jitney_hisparse_load_args, device_buffer, 80, 8);
FIELD(jitney_hisparse_load_args, num_real_reqs, 88, 8);
FIELD(jitney_hisparse_load_args, host_cache_v, 96, 8);
FIELD(jitney_hisparse_load_args, device_buffer_v, 104, 8);
FIELD(jitney_hisparse_load_args, miss_src, 112, 8);
FIELD(jitney_hisparse_load_args, miss_dst, 120, 8);
FIELD(jitney_hisparse_load_args, miss_count, 128, 8);
FIELD(jitney_hisparse_load_args, counters, 136, 8);
FIELD(jitney_hisparse_load_args, item_size_bytes, 144, 8);
FIELD(jitney_hisparse_load_args, num_top_k, 152, 8);
FIELD(jitney_hisparse_load_args, hot_buffer_size, 160, 8);
FIELD(jitney_hisparse_load_args, layout, 168, 4);
FIELD(jitney_hisparse_load_args, skip_io, 172, 4);

FIELD(jitney_hisparse_copy_args, struct_size, 0, 8);
FIELD(jitney_hisparse_copy_args, miss_src, 8, 8);
FIELD(jitney_hisparse_copy_args, miss_dst, 16, 8);
FIELD(jitney_hisparse_copy_args, miss_count, 24, 8);
FIELD(jitney_hisparse_copy_args, num_real_reqs, 32, 8);
FIELD(jitney_hisparse_copy_args, host_cache, 40, 8);
FIELD(jitney_hisparse_copy_args, device_buffer, 48, 8);
FIELD(jitney_hisparse_copy_args, host_cache_v, 56, 8);
FIELD(jitney_hisparse_copy_args, device_buffer_v, 64, 8);
FIELD(jitney_hisparse_copy_args, item_size_bytes, 72, 8);
FIELD(jitney_hisparse_copy_args, layout, 80, 4);
FIELD(jitney_hisparse_copy_args, num_blocks, 84, 4);

FIELD(jitney_hisparse_transfer_args, struct_size, 0, 8);
FIELD(jitney_hisparse_transfer_args, src_ptrs, 8, 8);
FIELD(jitney_hisparse_transfer_args, dst_ptrs, 16, 8);
FIELD(jitney_hisparse_transfer_args, src_indices, 24, 8);
FIELD(jitney_hisparse_transfer_args, dst_indices, 32, 8);
FIELD(jitney_hisparse_transfer_args, item_size_bytes, 40, 8);
FIELD(jitney_hisparse_transfer_args, src_rows, 48, 8);
FIELD(jitney_hisparse_transfer_args, dst_rows, 56, 8);
FIELD(jitney_hisparse_transfer_args, layout, 64, 4);
FIELD(jitney_hisparse_transfer_args, num_blocks, 68, 4);

FIELD(jitney_hisparse_reset_args, struct_size, 0, 8);
FIELD(jitney_hisparse_reset_args, req_pool_indices, 8, 8);
FIELD(jitney_hisparse_reset_args, seq_lens, 16, 8);
FIELD(jitney_hisparse_reset_args, device_buffer_tokens, 24, 8);
FIELD(jitney_hisparse_reset_args, lru_slots, 32, 8);
FIELD(jitney_hisparse_reset_args, hot_buffer_size, 40, 8);

FIELD(jitney_tensor_spec, struct_size, 0, 8);
FIELD(jitney_tensor_spec, name, 8, 8);
FIELD(jitney_tensor_spec, shape, 16, 8);
FIELD(jitney_tensor_spec, ndim, 24, 4);
FIELD(jitney_tensor_spec, dtype, 28, 4);
FIELD(jitney_tensor_spec, varies, 32, 4);
FIELD(jitney_tensor_spec, axis, 36, 4);
FIELD(jitney_tensor_spec, flags, 40, 4);
FIELD(jitney_tensor_spec, pad, 44, 4);
FIELD(jitney_tensor_spec, pad_value, 48, 8);

FIELD(jitney_decode_preset, struct_size, 0, 8);
FIELD(jitney_decode_preset, page_size, 8, 8);
FIELD(jitney_decode_preset, pad_slot, 16, 4);
FIELD(jitney_decode_preset, pad_page, 20, 4);
FIELD(jitney_decode_preset, token_dtype, 24, 4);
FIELD(jitney_decode_preset, position_dtype, 28, 4);

SIZE(jitney_vote, 24);
FIELD(jitney_vote, tokens, 0, 8);
FIELD(jitney_vote, variant, 8, 8);
FIELD(jitney_vote, can_replay, 16, 8);

SIZE(jitney_choice, 32);
FIELD(jitney_choice, variant, 0, 8);
FIELD(jitney_choice, bucket, 8, 8);
FIELD(jitney_choice, tokens, 16, 8);
FIELD(jitney_choice, index, 24, 4);
FIELD(jitney_choice, fallback, 28, 4);

FIELD(jitney_frame, struct_size, 0, 8);
FIELD(jitney_frame, inputs, 8, 8);
FIELD(jitney_frame, outputs, 16, 8);
FIELD(jitney_frame, results, 24, 8);
FIELD(jitney_frame, real_sequences, 32, 8);
FIELD(jitney_frame, real_tokens, 40, 8);
FIELD(jitney_frame, votes, 48, 8);
FIELD(jitney_frame, vote_count, 56, 8);
FIELD(jitney_frame, stream, 64, 8);
FIELD(jitney_frame, variant, 72, 8);
FIELD(jitney_frame, sequences, 80, 8);
FIELD(jitney_frame, tokens, 88, 8);
FIELD(jitney_frame, phase, 96, 4);
FIELD(jitney_frame, fallback, 100, 4);

FIELD(jitney_executor_options, struct_size, 0, 8);
FIELD(jitney_executor_options, inputs, 8, 8);
FIELD(jitney_executor_options, input_count, 16, 8);
FIELD(jitney_executor_options, outputs, 24, 8);
FIELD(jitney_executor_options, output_count, 32, 8);
FIELD(jitney_executor_options, decode, 40, 8);
FIELD(jitney_executor_options, buckets, 48, 8);
FIELD(jitney_executor_options, bucket_count, 56, 8);
FIELD(jitney_executor_options, max_batch, 64, 8);
FIELD(jitney_executor_options, max_model_len, 72, 8);
FIELD(jitney_executor_options, dp_size, 80, 8);
FIELD(jitney_executor_options, dp_rank, 88, 8);
FIELD(jitney_executor_options, decode_batch_size_limit, 96, 8);
FIELD(jitney_executor_options, num_decoding_tokens, 104, 8);
FIELD(jitney_executor_options, variant_tokens, 112, 8);
FIELD(jitney_executor_options, variant_tokens_count, 120, 8);
FIELD(jitney_executor_options, step, 128, 8);
FIELD(jitney_executor_options, hook, 136, 8);
FIELD(jitney_executor_options, user_data, 144, 8);
FIELD(jitney_executor_options, capture_stream, 152, 8);
FIELD(jitney_executor_options, warmup_runs, 160, 8);
FIELD(jitney_executor_options, device, 168, 8);
FIELD(jitney_executor_options, flags, 176, 8);

FIELD(jitney_adopt_args, struct_size, 0, 8);
FIELD(jitney_adopt_args, bucket, 8, 8);
FIELD(jitney_adopt_args, variant, 16, 8);
FIELD(jitney_adopt_args, inputs, 24, 8);
FIELD(jitney_adopt_args, outputs, 32, 8);
FIELD(jitney_adopt_args, graph, 40, 8);
FIELD(jitney_adopt_args, replay_in_step, 48, 8);

FIELD(jitney_step_args, struct_size, 0, 8);
FIELD(jitney_step_args, inputs, 8, 8);
FIELD(jitney_step_args, input_count, 16, 8);
FIELD(jitney_step_args, tokens, 24, 8);
FIELD(jitney_step_args, sequences, 32, 8);
FIELD(jitney_step_args, variant, 40, 8);
FIELD(jitney_step_args, eager, 48, 8);
FIELD(jitney_step_args, longest_context, 56, 8);
FIELD(jitney_step_args, votes, 64, 8);
FIELD(jitney_step_args, vote_count, 72, 8);
FIELD(jitney_step_args, bucket, 80, 8);

FIELD(jitney_ladder_args, struct_size, 0, 8);
FIELD(jitney_ladder_args, kind, 8, 8);
FIELD(jitney_ladder_args, max, 16, 8);
FIELD(jitney_ladder_args, min, 24, 8);
FIELD(jitney_ladder_args, count, 32, 8);
FIELD(jitney_ladder_args, multiple_of, 40, 8);
FIELD(jitney_ladder_args, sizes, 48, 8);
FIELD(jitney_ladder_args, steps, 56, 8);
FIELD(jitney_ladder_args, size_count, 64, 8);
FIELD(jitney_ladder_args, costs, 72, 8);
FIELD(jitney_ladder_args, cost_count, 80, 8);

FIELD(jitney_buffer_args, struct_size, 0, 8);
FIELD(jitney_buffer_args, name, 8, 8);
FIELD(jitney_buffer_args, tensor, 16, 8);
FIELD(jitney_buffer_args, owner, 24, 8);
FIELD(jitney_buffer_args, release, 32, 8);
