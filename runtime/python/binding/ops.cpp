/* Generated from kernels/<op>/description.py by `python3 -m tools.opgen`. */
/* clang-format off */
#include <jitney/ops.h>

#include "runtime/python/binding/op_call.hpp"

namespace jitney::python {
namespace {

Object store_index_k(Arguments& args) {
  OpCall<3> call(args);
  return call.run(jitney_store_index_k, {
      .key = call.input("key"),
      .index_k_with_scale = call.output("index_k_with_scale"),
      .out_cache_loc = call.input("out_cache_loc"),
      .page_size = args.positive_or_none<int64_t>("page_size"),
      .scale_format = args.choice("scale_format", {"fp32", "ue8m0", "mxfp8"}),
      .rounding = args.choice("rounding", {"reciprocal", "divide"}),
      .num_shards = args.positive_or_none<int64_t>("num_shards"),
      .shard = args.skip_none() ? 0 : args.integer<int64_t>("shard"),
      .saturate_nan = args.flag() ? 1 : 0});
}

Object gather_index_k(Arguments& args) {
  OpCall<5> call(args);
  return call.run(jitney_gather_index_k, {
      .index_k_with_scale = call.in_place("index_k_with_scale"),
      .block_table = call.input("block_table"),
      .cu_seq_lens = call.input("cu_seq_lens"),
      .key_out = call.output("key_out"),
      .scale_out = call.output("scale_out"),
      .page_size = args.positive_or_none<int64_t>("page_size")});
}

Object store_mla_fp8(Arguments& args) {
  OpCall<5> call(args);
  return call.run(jitney_store_mla_fp8, {
      .k_nope = call.input("k_nope"),
      .k_rope = call.input("k_rope"),
      .kv_cache = call.output("kv_cache"),
      .out_cache_loc = call.input("out_cache_loc"),
      .layout = args.choice("layout", {"linear", "dsv4"}),
      .scale_format = args.choice("scale_format", {"fp32", "ue8m0"}),
      .pool_page_size = args.positive_or_none<int64_t>("pool_page_size"),
      .item_size_bytes = args.positive_or_none<int64_t>("item_size_bytes"),
      .location_map = call.in_place("location_map"),
      .num_shards = args.positive_or_none<int64_t>("num_shards"),
      .shard = args.skip_none() ? 0 : args.integer<int64_t>("shard"),
      .skip_location_zero = args.flag() ? 1 : 0,
      .scale_by_reciprocal = args.flag() ? 1 : 0,
      .saturate_nan = args.flag() ? 1 : 0});
}

Object hisparse_load(Arguments& args) {
  OpCall<18> call(args);
  return call.run(jitney_hisparse_load, {
      .top_k_tokens = call.input("top_k_tokens"),
      .top_k_device_locs = call.output("top_k_device_locs"),
      .req_pool_indices = call.input("req_pool_indices"),
      .seq_lens = call.input("seq_lens"),
      .device_buffer_tokens = call.output("device_buffer_tokens"),
      .device_buffer_locs = call.input("device_buffer_locs"),
      .lru_slots = call.output("lru_slots"),
      .host_cache_locs = call.input("host_cache_locs"),
      .host_cache = call.in_place("host_cache"),
      .device_buffer = call.output("device_buffer"),
      .num_real_reqs = call.in_place("num_real_reqs"),
      .host_cache_v = call.in_place("host_cache_v"),
      .device_buffer_v = call.output("device_buffer_v"),
      .miss_src = call.output("miss_src"),
      .miss_dst = call.output("miss_dst"),
      .miss_count = call.output("miss_count"),
      .counters = call.output("counters"),
      .item_size_bytes = args.integer<int64_t>("item_size_bytes"),
      .num_top_k = args.positive_or_none<int64_t>("num_top_k"),
      .hot_buffer_size = args.positive_or_none<int64_t>("hot_buffer_size"),
      .layout = args.choice("layout", {"linear", "dsv4"}),
      .skip_io = args.flag() ? 1 : 0,
      .pool_page_size = args.positive_or_none<int64_t>("pool_page_size"),
      .num_layers = args.positive_or_none<int64_t>("num_layers"),
      .workspace = call.output("workspace"),
      .policy = args.choice("policy", {"lru", "frequency"}),
      .sparse_block_size = args.positive_or_none<int64_t>("sparse_block_size"),
      .always_report = args.flag() ? 1 : 0});
}

Object hisparse_copy(Arguments& args) {
  OpCall<8> call(args);
  return call.run(jitney_hisparse_copy, {
      .miss_src = call.input("miss_src"),
      .miss_dst = call.input("miss_dst"),
      .miss_count = call.input("miss_count"),
      .num_real_reqs = call.in_place("num_real_reqs"),
      .host_cache = call.in_place("host_cache"),
      .device_buffer = call.output("device_buffer"),
      .host_cache_v = call.in_place("host_cache_v"),
      .device_buffer_v = call.output("device_buffer_v"),
      .item_size_bytes = args.integer<int64_t>("item_size_bytes"),
      .layout = args.choice("layout", {"linear", "dsv4"}),
      .num_blocks = args.positive_or_none<int32_t>("num_blocks"),
      .pool_page_size = args.positive_or_none<int64_t>("pool_page_size"),
      .num_layers = args.positive_or_none<int64_t>("num_layers")});
}

Object hisparse_transfer(Arguments& args) {
  OpCall<6> call(args);
  return call.run(jitney_hisparse_transfer, {
      .src_ptrs = call.input("src_ptrs"),
      .dst_ptrs = call.input("dst_ptrs"),
      .src_indices = call.input("src_indices"),
      .dst_indices = call.input("dst_indices"),
      .item_size_bytes = args.positive_or_none<int64_t>("item_size_bytes"),
      .src_rows = args.positive_or_none<int64_t>("src_rows"),
      .dst_rows = args.positive_or_none<int64_t>("dst_rows"),
      .layout = args.choice("layout", {"linear", "dsv4"}),
      .num_blocks = args.positive_or_none<int32_t>("num_blocks"),
      .src_strides = call.input("src_strides"),
      .dst_strides = call.input("dst_strides"),
      .pool_page_size = args.positive_or_none<int64_t>("pool_page_size")});
}

Object hisparse_reset(Arguments& args) {
  OpCall<4> call(args);
  return call.run(jitney_hisparse_reset, {
      .req_pool_indices = call.input("req_pool_indices"),
      .seq_lens = call.input("seq_lens"),
      .device_buffer_tokens = call.output("device_buffer_tokens"),
      .lru_slots = call.output("lru_slots"),
      .hot_buffer_size = args.positive_or_none<int64_t>("hot_buffer_size")});
}

Object hisparse_backup(Arguments& args) {
  OpCall<11> call(args);
  return call.run(jitney_hisparse_backup, {
      .req_pool_indices = call.input("req_pool_indices"),
      .seq_lens = call.input("seq_lens"),
      .device_buffer_locs = call.input("device_buffer_locs"),
      .host_cache_locs = call.input("host_cache_locs"),
      .device_ptrs = call.input("device_ptrs"),
      .host_ptrs = call.input("host_ptrs"),
      .device_strides = call.input("device_strides"),
      .host_strides = call.input("host_strides"),
      .accepted = call.input("accepted"),
      .num_real_reqs = call.in_place("num_real_reqs"),
      .lost = call.output("lost"),
      .item_size_bytes = args.integer<int64_t>("item_size_bytes"),
      .hot_buffer_size = args.integer<int64_t>("hot_buffer_size"),
      .queries = args.positive_or_none<int64_t>("queries"),
      .device_rows = args.positive_or_none<int64_t>("device_rows"),
      .host_rows = args.positive_or_none<int64_t>("host_rows"),
      .pool_page_size = args.positive_or_none<int64_t>("pool_page_size"),
      .layout = args.choice("layout", {"linear", "dsv4"}),
      .num_blocks = args.positive_or_none<int32_t>("num_blocks")});
}

Object hisparse_load_paged(Arguments& args) {
  OpCall<19> call(args);
  return call.run(jitney_hisparse_load_paged, {
      .top_k_tokens = call.input("top_k_tokens"),
      .top_k_device_locs = call.output("top_k_device_locs"),
      .request_ids = call.input("request_ids"),
      .req_pool_indices = call.input("req_pool_indices"),
      .device_buffer_tags = call.output("device_buffer_tags"),
      .lru_slots = call.output("lru_slots"),
      .host_block_table = call.input("host_block_table"),
      .slot_block_table = call.input("slot_block_table"),
      .host_cache = call.in_place("host_cache"),
      .device_buffer = call.output("device_buffer"),
      .resident_block_table = call.input("resident_block_table"),
      .num_real_queries = call.in_place("num_real_queries"),
      .strided_locs = call.output("strided_locs"),
      .valid_counts = call.output("valid_counts"),
      .miss_src = call.output("miss_src"),
      .miss_dst = call.output("miss_dst"),
      .miss_count = call.output("miss_count"),
      .counters = call.output("counters"),
      .overflows = call.output("overflows"),
      .item_size_bytes = args.integer<int64_t>("item_size_bytes"),
      .hot_buffer_size = args.positive_or_none<int64_t>("hot_buffer_size"),
      .queries = args.positive_or_none<int64_t>("queries"),
      .page_size = args.positive_or_none<int64_t>("page_size"),
      .page_stride = args.positive_or_none<int64_t>("page_stride")});
}

Object hisparse_invalidate(Arguments& args) {
  OpCall<3> call(args);
  return call.run(jitney_hisparse_invalidate, {
      .tag_ptrs = call.input("tag_ptrs"),
      .req_pool_indices = call.input("req_pool_indices"),
      .stale_blocks = call.input("stale_blocks"),
      .state_rows = args.integer<int64_t>("state_rows"),
      .hot_buffer_size = args.integer<int64_t>("hot_buffer_size"),
      .page_size = args.integer<int64_t>("page_size")});
}

Object hisparse_load_drafts(Arguments& args) {
  OpCall<15> call(args);
  return call.run(jitney_hisparse_load_drafts, {
      .top_k_tokens = call.input("top_k_tokens"),
      .top_k_device_locs = call.output("top_k_device_locs"),
      .req_pool_indices = call.input("req_pool_indices"),
      .seq_lens = call.input("seq_lens"),
      .device_buffer_tokens = call.output("device_buffer_tokens"),
      .device_buffer_locs = call.input("device_buffer_locs"),
      .slot_ages = call.output("slot_ages"),
      .scratch_locs = call.input("scratch_locs"),
      .host_cache_locs = call.input("host_cache_locs"),
      .host_cache = call.in_place("host_cache"),
      .device_buffer = call.output("device_buffer"),
      .miss_src = call.output("miss_src"),
      .miss_dst = call.output("miss_dst"),
      .miss_count = call.output("miss_count"),
      .num_real_reqs = call.in_place("num_real_reqs"),
      .item_size_bytes = args.integer<int64_t>("item_size_bytes"),
      .num_layers = args.positive_or_none<int64_t>("num_layers"),
      .skip_io = args.flag() ? 1 : 0});
}

Object store_mla_bf16(Arguments& args) {
  OpCall<5> call(args);
  return call.run(jitney_store_mla_bf16, {
      .k_nope = call.input("k_nope"),
      .k_rope = call.input("k_rope"),
      .kv_cache = call.output("kv_cache"),
      .out_cache_loc = call.input("out_cache_loc"),
      .location_map = call.in_place("location_map"),
      .num_shards = args.positive_or_none<int64_t>("num_shards"),
      .shard = args.skip_none() ? 0 : args.integer<int64_t>("shard"),
      .skip_location_zero = args.flag() ? 1 : 0});
}

Object norm_rope_store_index_k(Arguments& args) {
  OpCall<7> call(args);
  return call.run(jitney_norm_rope_store_index_k, {
      .key = call.input("key"),
      .index_k_with_scale = call.output("index_k_with_scale"),
      .out_cache_loc = call.input("out_cache_loc"),
      .weight = call.input("weight"),
      .bias = call.input("bias"),
      .eps = args.real("eps"),
      .cos_sin_cache = call.in_place("cos_sin_cache"),
      .positions = call.input("positions"),
      .page_size = args.positive_or_none<int64_t>("page_size"),
      .rope_pairs = args.choice("rope_pairs", {"adjacent", "halves"}),
      .hadamard = args.flag() ? 1 : 0});
}

Object norm_rope_store_mla(Arguments& args) {
  OpCall<6> call(args);
  return call.run(jitney_norm_rope_store_mla, {
      .kv = call.input("kv"),
      .kv_cache = call.output("kv_cache"),
      .out_cache_loc = call.input("out_cache_loc"),
      .weight = call.input("weight"),
      .eps = args.real("eps"),
      .freqs_cis = call.in_place("freqs_cis"),
      .positions = call.input("positions"),
      .pool_page_size = args.positive_or_none<int64_t>("pool_page_size")});
}

}  // namespace

Methods op_methods() {
  return {
      method<store_index_k>("store_index_k"),
      method<gather_index_k>("gather_index_k"),
      method<store_mla_fp8>("store_mla_fp8"),
      method<hisparse_load>("hisparse_load"),
      method<hisparse_copy>("hisparse_copy"),
      method<hisparse_transfer>("hisparse_transfer"),
      method<hisparse_reset>("hisparse_reset"),
      method<hisparse_backup>("hisparse_backup"),
      method<hisparse_load_paged>("hisparse_load_paged"),
      method<hisparse_invalidate>("hisparse_invalidate"),
      method<hisparse_load_drafts>("hisparse_load_drafts"),
      method<store_mla_bf16>("store_mla_bf16"),
      method<norm_rope_store_index_k>("norm_rope_store_index_k"),
      method<norm_rope_store_mla>("norm_rope_store_mla"),
  };
}

}  // namespace jitney::python
