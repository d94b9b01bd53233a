/* Generated from kernels/<op>/description.py by `python3 -m tools.opgen`. */
/* clang-format off */
#include "kernels/host/ops.hpp"

#include <jitney/ops.h>

#include "kernels/kv_cache/ops.hpp"
#include "kernels/stage/stage.hpp"
#include "runtime/capi/handles.hpp"

using namespace jitney;
using namespace jitney::core;

std::span<const Op* const> jitney::core::builtin_ops() {
  static constexpr std::array kOps{
      &kStoreIndexK,
      &kGatherIndexK,
      &kStoreMlaFp8,
      &kHisparseLoad,
      &kHisparseCopy,
      &kHisparseTransfer,
      &kHisparseReset,
      &kHisparseBackup,
      &kHisparseLoadPaged,
      &kHisparseInvalidate,
      &kHisparseLoadDrafts,
      &kStoreMlaBf16,
      &kNormRopeStoreIndexK,
      &kNormRopeStoreMla,
      &kStageOp,
      &kKvBegin, &kKvLocate, &kKvLoad, &kKvEnd, &kKvMove, &kKvRead, &kKvWrite, &kKvResize,
      &kKvSettle, &kKvMeet};
  return kOps;
}

jitney_status jitney_store_index_k(
    jitney_runtime* runtime, const jitney_store_index_k_args* args, jitney_stream stream) {
  return guarded("store_index_k", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<48>(args, "args");
    ArgumentReader read;
    const StoreIndexKArgs checked{
        .key = read.tensor<const void>("key", given.key, {kBFloat16, kFloat16, kFloat32}),
        .index_k_with_scale = read.tensor<uint8_t>("index_k_with_scale", given.index_k_with_scale, {kUInt8}),
        .out_cache_loc = read.tensor<const void>("out_cache_loc", given.out_cache_loc, {kInt32, kInt64}),
        .page_size = given.page_size != 0 ? given.page_size : 64,
        .scale_format = checked_choice("scale_format", given.scale_format, {"fp32", "ue8m0", "mxfp8"}),
        .rounding = checked_choice("rounding", given.rounding, {"reciprocal", "divide"}),
        .num_shards = given.num_shards != 0 ? given.num_shards : 1,
        .shard = given.shard,
        .saturate_nan = given.saturate_nan != 0,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_gather_index_k(
    jitney_runtime* runtime, const jitney_gather_index_k_args* args, jitney_stream stream) {
  return guarded("gather_index_k", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<56>(args, "args");
    ArgumentReader read;
    const GatherIndexKArgs checked{
        .index_k_with_scale = read.tensor<const uint8_t>("index_k_with_scale", given.index_k_with_scale, {kUInt8}),
        .block_table = read.tensor<const int32_t>("block_table", given.block_table, {kInt32}),
        .cu_seq_lens = read.tensor<const int32_t>("cu_seq_lens", given.cu_seq_lens, {kInt32}),
        .key_out = read.tensor<void>("key_out", given.key_out, {kUInt8, kFloat8E4M3FN}),
        .scale_out = read.tensor<void>("scale_out", given.scale_out, {kFloat32, kUInt8}),
        .page_size = given.page_size != 0 ? given.page_size : 64,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_store_mla_fp8(
    jitney_runtime* runtime, const jitney_store_mla_fp8_args* args, jitney_stream stream) {
  return guarded("store_mla_fp8", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<48>(args, "args");
    ArgumentReader read;
    const StoreMlaFp8Args checked{
        .k_nope = read.tensor<const void>("k_nope", given.k_nope, {kBFloat16}),
        .k_rope = read.tensor<const void>("k_rope", given.k_rope, {kBFloat16}),
        .kv_cache = read.tensor<void>("kv_cache", given.kv_cache, {}),
        .out_cache_loc = read.tensor<const void>("out_cache_loc", given.out_cache_loc, {kInt32, kInt64}),
        .layout = checked_choice("layout", given.layout, {"linear", "dsv4"}),
        .scale_format = checked_choice("scale_format", given.scale_format, {"fp32", "ue8m0"}),
        .pool_page_size = given.pool_page_size,
        .item_size_bytes = given.item_size_bytes != 0 ? given.item_size_bytes : 656,
        .location_map = read.optional<const void>("location_map", given.location_map, {kInt32, kInt64}),
        .num_shards = given.num_shards != 0 ? given.num_shards : 1,
        .shard = given.shard,
        .skip_location_zero = given.skip_location_zero != 0,
        .scale_by_reciprocal = given.scale_by_reciprocal != 0,
        .saturate_nan = given.saturate_nan != 0,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_hisparse_load(
    jitney_runtime* runtime, const jitney_hisparse_load_args* args, jitney_stream stream) {
  return guarded("hisparse_load", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<176>(args, "args");
    ArgumentReader read;
    const HisparseLoadArgs checked{
        .top_k_tokens = read.tensor<const int32_t>("top_k_tokens", given.top_k_tokens, {kInt32}),
        .top_k_device_locs = read.tensor<int32_t>("top_k_device_locs", given.top_k_device_locs, {kInt32}),
        .req_pool_indices = read.tensor<const void>("req_pool_indices", given.req_pool_indices, {kInt32, kInt64}),
        .seq_lens = read.tensor<const void>("seq_lens", given.seq_lens, {kInt32, kInt64}),
        .device_buffer_tokens = read.tensor<int32_t>("device_buffer_tokens", given.device_buffer_tokens, {kInt32}),
        .device_buffer_locs = read.tensor<const int32_t>("device_buffer_locs", given.device_buffer_locs, {kInt32}),
        .lru_slots = read.tensor<int16_t>("lru_slots", given.lru_slots, {kInt16}),
        .host_cache_locs = read.tensor<const int64_t>("host_cache_locs", given.host_cache_locs, {kInt64}),
        .host_cache = read.tensor<const void>("host_cache", given.host_cache, {}, kAnyDevice),
        .device_buffer = read.tensor<void>("device_buffer", given.device_buffer, {}),
        .num_real_reqs = read.optional<const int32_t>("num_real_reqs", given.num_real_reqs, {kInt32}),
        .host_cache_v = read.optional<const void>("host_cache_v", given.host_cache_v, {}, kAnyDevice),
        .device_buffer_v = read.optional<void>("device_buffer_v", given.device_buffer_v, {}),
        .miss_src = read.optional<int64_t>("miss_src", given.miss_src, {kInt64}),
        .miss_dst = read.optional<int32_t>("miss_dst", given.miss_dst, {kInt32}),
        .miss_count = read.optional<int32_t>("miss_count", given.miss_count, {kInt32}),
        .counters = read.optional<int64_t>("counters", given.counters, {kInt64}),
        .item_size_bytes = given.item_size_bytes,
        .num_top_k = given.num_top_k,
        .hot_buffer_size = given.hot_buffer_size,
        .layout = checked_choice("layout", given.layout, {"linear", "dsv4"}),
        .skip_io = given.skip_io != 0,
        .pool_page_size = given.pool_page_size,
        .num_layers = given.num_layers,
        .workspace = read.optional<uint8_t>("workspace", given.workspace, {kUInt8}),
        .policy = checked_choice("policy", given.policy, {"lru", "frequency"}),
        .sparse_block_size = given.sparse_block_size,
        .always_report = given.always_report != 0,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_hisparse_copy(
    jitney_runtime* runtime, const jitney_hisparse_copy_args* args, jitney_stream stream) {
  return guarded("hisparse_copy", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<88>(args, "args");
    ArgumentReader read;
    const HisparseCopyArgs checked{
        .miss_src = read.tensor<const void>("miss_src", given.miss_src, {kInt32, kInt64}),
        .miss_dst = read.tensor<const int32_t>("miss_dst", given.miss_dst, {kInt32}),
        .miss_count = read.tensor<const int32_t>("miss_count", given.miss_count, {kInt32}),
        .num_real_reqs = read.optional<const int32_t>("num_real_reqs", given.num_real_reqs, {kInt32}),
        .host_cache = read.tensor<const void>("host_cache", given.host_cache, {}, kAnyDevice),
        .device_buffer = read.tensor<void>("device_buffer", given.device_buffer, {}),
        .host_cache_v = read.optional<const void>("host_cache_v", given.host_cache_v, {}, kAnyDevice),
        .device_buffer_v = read.optional<void>("device_buffer_v", given.device_buffer_v, {}),
        .item_size_bytes = given.item_size_bytes,
        .layout = checked_choice("layout", given.layout, {"linear", "dsv4"}),
        .num_blocks = given.num_blocks != 0 ? given.num_blocks : 4,
        .pool_page_size = given.pool_page_size,
        .num_layers = given.num_layers,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_hisparse_transfer(
    jitney_runtime* runtime, const jitney_hisparse_transfer_args* args, jitney_stream stream) {
  return guarded("hisparse_transfer", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<72>(args, "args");
    ArgumentReader read;
    const HisparseTransferArgs checked{
        .src_ptrs = read.tensor<const void>("src_ptrs", given.src_ptrs, {kUInt64, kInt64}),
        .dst_ptrs = read.tensor<const void>("dst_ptrs", given.dst_ptrs, {kUInt64, kInt64}),
        .src_indices = read.tensor<const void>("src_indices", given.src_indices, {kInt32, kInt64}),
        .dst_indices = read.tensor<const void>("dst_indices", given.dst_indices, {kInt32, kInt64}),
        .item_size_bytes = given.item_size_bytes,
        .src_rows = given.src_rows,
        .dst_rows = given.dst_rows,
        .layout = checked_choice("layout", given.layout, {"linear", "dsv4"}),
        .num_blocks = given.num_blocks != 0 ? given.num_blocks : 4,
        .src_strides = read.optional<const int64_t>("src_strides", given.src_strides, {kInt64}),
        .dst_strides = read.optional<const int64_t>("dst_strides", given.dst_strides, {kInt64}),
        .pool_page_size = given.pool_page_size,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_hisparse_reset(
    jitney_runtime* runtime, const jitney_hisparse_reset_args* args, jitney_stream stream) {
  return guarded("hisparse_reset", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<48>(args, "args");
    ArgumentReader read;
    const HisparseResetArgs checked{
        .req_pool_indices = read.tensor<const void>("req_pool_indices", given.req_pool_indices, {kInt32, kInt64}),
        .seq_lens = read.optional<const void>("seq_lens", given.seq_lens, {kInt32, kInt64}),
        .device_buffer_tokens = read.tensor<int32_t>("device_buffer_tokens", given.device_buffer_tokens, {kInt32}),
        .lru_slots = read.tensor<int16_t>("lru_slots", given.lru_slots, {kInt16}),
        .hot_buffer_size = given.hot_buffer_size,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_hisparse_backup(
    jitney_runtime* runtime, const jitney_hisparse_backup_args* args, jitney_stream stream) {
  return guarded("hisparse_backup", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<152>(args, "args");
    ArgumentReader read;
    const HisparseBackupArgs checked{
        .req_pool_indices = read.tensor<const void>("req_pool_indices", given.req_pool_indices, {kInt32, kInt64}),
        .seq_lens = read.tensor<const void>("seq_lens", given.seq_lens, {kInt32, kInt64}),
        .device_buffer_locs = read.tensor<const int32_t>("device_buffer_locs", given.device_buffer_locs, {kInt32}),
        .host_cache_locs = read.tensor<const int64_t>("host_cache_locs", given.host_cache_locs, {kInt64}),
        .device_ptrs = read.tensor<const void>("device_ptrs", given.device_ptrs, {kUInt64, kInt64}),
        .host_ptrs = read.tensor<const void>("host_ptrs", given.host_ptrs, {kUInt64, kInt64}),
        .device_strides = read.optional<const int64_t>("device_strides", given.device_strides, {kInt64}),
        .host_strides = read.optional<const int64_t>("host_strides", given.host_strides, {kInt64}),
        .accepted = read.optional<const void>("accepted", given.accepted, {kInt32, kInt64}),
        .num_real_reqs = read.optional<const int32_t>("num_real_reqs", given.num_real_reqs, {kInt32}),
        .lost = read.optional<int32_t>("lost", given.lost, {kInt32}, kAnyDevice),
        .item_size_bytes = given.item_size_bytes,
        .hot_buffer_size = given.hot_buffer_size,
        .queries = given.queries != 0 ? given.queries : 1,
        .device_rows = given.device_rows,
        .host_rows = given.host_rows,
        .pool_page_size = given.pool_page_size,
        .layout = checked_choice("layout", given.layout, {"linear", "dsv4"}),
        .num_blocks = given.num_blocks != 0 ? given.num_blocks : 4,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_hisparse_load_paged(
    jitney_runtime* runtime, const jitney_hisparse_load_paged_args* args, jitney_stream stream) {
  return guarded("hisparse_load_paged", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<200>(args, "args");
    ArgumentReader read;
    const HisparseLoadPagedArgs checked{
        .top_k_tokens = read.tensor<const int32_t>("top_k_tokens", given.top_k_tokens, {kInt32}),
        .top_k_device_locs = read.tensor<int32_t>("top_k_device_locs", given.top_k_device_locs, {kInt32}),
        .request_ids = read.tensor<const int32_t>("request_ids", given.request_ids, {kInt32}),
        .req_pool_indices = read.tensor<const void>("req_pool_indices", given.req_pool_indices, {kInt32, kInt64}),
        .device_buffer_tags = read.tensor<int32_t>("device_buffer_tags", given.device_buffer_tags, {kInt32}),
        .lru_slots = read.tensor<int16_t>("lru_slots", given.lru_slots, {kInt16}),
        .host_block_table = read.tensor<const int32_t>("host_block_table", given.host_block_table, {kInt32}),
        .slot_block_table = read.tensor<const int32_t>("slot_block_table", given.slot_block_table, {kInt32}),
        .host_cache = read.tensor<const void>("host_cache", given.host_cache, {}, kAnyDevice),
        .device_buffer = read.tensor<void>("device_buffer", given.device_buffer, {}),
        .resident_block_table = read.optional<const int32_t>("resident_block_table", given.resident_block_table, {kInt32}),
        .num_real_queries = read.optional<const int32_t>("num_real_queries", given.num_real_queries, {kInt32}),
        .strided_locs = read.optional<int32_t>("strided_locs", given.strided_locs, {kInt32}),
        .valid_counts = read.optional<int32_t>("valid_counts", given.valid_counts, {kInt32}),
        .miss_src = read.optional<int32_t>("miss_src", given.miss_src, {kInt32}),
        .miss_dst = read.optional<int32_t>("miss_dst", given.miss_dst, {kInt32}),
        .miss_count = read.optional<int32_t>("miss_count", given.miss_count, {kInt32}),
        .counters = read.optional<void>("counters", given.counters, {kInt64, kUInt64}),
        .overflows = read.optional<int64_t>("overflows", given.overflows, {kInt64}, kAnyDevice),
        .item_size_bytes = given.item_size_bytes,
        .hot_buffer_size = given.hot_buffer_size,
        .queries = given.queries != 0 ? given.queries : 1,
        .page_size = given.page_size,
        .page_stride = given.page_stride,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_hisparse_invalidate(
    jitney_runtime* runtime, const jitney_hisparse_invalidate_args* args, jitney_stream stream) {
  return guarded("hisparse_invalidate", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<56>(args, "args");
    ArgumentReader read;
    const HisparseInvalidateArgs checked{
        .tag_ptrs = read.tensor<const void>("tag_ptrs", given.tag_ptrs, {kUInt64, kInt64}),
        .req_pool_indices = read.tensor<const void>("req_pool_indices", given.req_pool_indices, {kInt32, kInt64}),
        .stale_blocks = read.tensor<const uint8_t>("stale_blocks", given.stale_blocks, {kUInt8}),
        .state_rows = given.state_rows,
        .hot_buffer_size = given.hot_buffer_size,
        .page_size = given.page_size,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_hisparse_load_drafts(
    jitney_runtime* runtime, const jitney_hisparse_load_drafts_args* args, jitney_stream stream) {
  return guarded("hisparse_load_drafts", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<152>(args, "args");
    ArgumentReader read;
    const HisparseLoadDraftsArgs checked{
        .top_k_tokens = read.tensor<const int32_t>("top_k_tokens", given.top_k_tokens, {kInt32}),
        .top_k_device_locs = read.tensor<int32_t>("top_k_device_locs", given.top_k_device_locs, {kInt32}),
        .req_pool_indices = read.tensor<const void>("req_pool_indices", given.req_pool_indices, {kInt32, kInt64}),
        .seq_lens = read.tensor<const void>("seq_lens", given.seq_lens, {kInt32, kInt64}),
        .device_buffer_tokens = read.tensor<int32_t>("device_buffer_tokens", given.device_buffer_tokens, {kInt32}),
        .device_buffer_locs = read.tensor<const int32_t>("device_buffer_locs", given.device_buffer_locs, {kInt32}),
        .slot_ages = read.tensor<int32_t>("slot_ages", given.slot_ages, {kInt32}),
        .scratch_locs = read.tensor<const int32_t>("scratch_locs", given.scratch_locs, {kInt32}),
        .host_cache_locs = read.tensor<const int64_t>("host_cache_locs", given.host_cache_locs, {kInt64}),
        .host_cache = read.tensor<const void>("host_cache", given.host_cache, {}, kAnyDevice),
        .device_buffer = read.tensor<void>("device_buffer", given.device_buffer, {}),
        .miss_src = read.tensor<int64_t>("miss_src", given.miss_src, {kInt64}),
        .miss_dst = read.tensor<int32_t>("miss_dst", given.miss_dst, {kInt32}),
        .miss_count = read.tensor<int32_t>("miss_count", given.miss_count, {kInt32}),
        .num_real_reqs = read.optional<const int32_t>("num_real_reqs", given.num_real_reqs, {kInt32}),
        .item_size_bytes = given.item_size_bytes,
        .num_layers = given.num_layers,
        .skip_io = given.skip_io != 0,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_store_mla_bf16(
    jitney_runtime* runtime, const jitney_store_mla_bf16_args* args, jitney_stream stream) {
  return guarded("store_mla_bf16", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<72>(args, "args");
    ArgumentReader read;
    const StoreMlaBf16Args checked{
        .k_nope = read.tensor<const void>("k_nope", given.k_nope, {kBFloat16}),
        .k_rope = read.tensor<const void>("k_rope", given.k_rope, {kBFloat16}),
        .kv_cache = read.tensor<void>("kv_cache", given.kv_cache, {}),
        .out_cache_loc = read.tensor<const void>("out_cache_loc", given.out_cache_loc, {kInt32, kInt64}),
        .location_map = read.optional<const void>("location_map", given.location_map, {kInt32, kInt64}),
        .num_shards = given.num_shards != 0 ? given.num_shards : 1,
        .shard = given.shard,
        .skip_location_zero = given.skip_location_zero != 0,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_norm_rope_store_index_k(
    jitney_runtime* runtime, const jitney_norm_rope_store_index_k_args* args, jitney_stream stream) {
  return guarded("norm_rope_store_index_k", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<88>(args, "args");
    ArgumentReader read;
    const NormRopeStoreIndexKArgs checked{
        .key = read.tensor<const void>("key", given.key, {kBFloat16}),
        .index_k_with_scale = read.tensor<uint8_t>("index_k_with_scale", given.index_k_with_scale, {kUInt8}),
        .out_cache_loc = read.tensor<const void>("out_cache_loc", given.out_cache_loc, {kInt32, kInt64}),
        .weight = read.tensor<const void>("weight", given.weight, {kFloat32}),
        .bias = read.tensor<const void>("bias", given.bias, {kFloat32}),
        .eps = given.eps,
        .cos_sin_cache = read.tensor<const void>("cos_sin_cache", given.cos_sin_cache, {kFloat32}),
        .positions = read.tensor<const void>("positions", given.positions, {kInt32, kInt64}),
        .page_size = given.page_size != 0 ? given.page_size : 64,
        .rope_pairs = checked_choice("rope_pairs", given.rope_pairs, {"adjacent", "halves"}),
        .hadamard = given.hadamard != 0,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}

jitney_status jitney_norm_rope_store_mla(
    jitney_runtime* runtime, const jitney_norm_rope_store_mla_args* args, jitney_stream stream) {
  return guarded("norm_rope_store_mla", [&] {
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<72>(args, "args");
    ArgumentReader read;
    const NormRopeStoreMlaArgs checked{
        .kv = read.tensor<const void>("kv", given.kv, {kBFloat16}),
        .kv_cache = read.tensor<void>("kv_cache", given.kv_cache, {}),
        .out_cache_loc = read.tensor<const void>("out_cache_loc", given.out_cache_loc, {kInt32, kInt64}),
        .weight = read.tensor<const void>("weight", given.weight, {kBFloat16}),
        .eps = given.eps,
        .freqs_cis = read.tensor<const void>("freqs_cis", given.freqs_cis, {kFloat32}),
        .positions = read.tensor<const void>("positions", given.positions, {kInt32, kInt64}),
        .pool_page_size = given.pool_page_size,
        .gpu = read.gpu()};
    enqueue(owner, checked, stream);
  });
}
