/* Generated from kernels/<op>/description.py by `python3 -m tools.opgen`. */
/* clang-format off */
// Each op's arguments as its enqueue() gets them: with dtypes, devices and choices checked, and
// defaults filled in. Shapes and strides are left for the op to check.
#pragma once

#include "kernels/host/argument_reader.hpp"
#include "kernels/host/catalog.hpp"

namespace jitney::core {

class Runtime;

struct StoreIndexKArgs {
  TensorOf<const void> key;
  TensorOf<uint8_t> index_k_with_scale;
  TensorOf<const void> out_cache_loc;
  int64_t page_size;
  int32_t scale_format;
  int32_t rounding;
  int64_t num_shards;
  int64_t shard;
  bool saturate_nan;
  int gpu;
};

extern const Op kStoreIndexK;
void enqueue(Runtime& runtime, const StoreIndexKArgs& args, jitney_stream stream);

struct GatherIndexKArgs {
  TensorOf<const uint8_t> index_k_with_scale;
  TensorOf<const int32_t> block_table;
  TensorOf<const int32_t> cu_seq_lens;
  TensorOf<void> key_out;
  TensorOf<void> scale_out;
  int64_t page_size;
  int gpu;
};

extern const Op kGatherIndexK;
void enqueue(Runtime& runtime, const GatherIndexKArgs& args, jitney_stream stream);

struct StoreMlaFp8Args {
  TensorOf<const void> k_nope;
  TensorOf<const void> k_rope;
  TensorOf<void> kv_cache;
  TensorOf<const void> out_cache_loc;
  int32_t layout;
  int32_t scale_format;
  int64_t pool_page_size;
  int64_t item_size_bytes;
  OptionalTensorOf<const void> location_map;
  int64_t num_shards;
  int64_t shard;
  bool skip_location_zero;
  bool scale_by_reciprocal;
  bool saturate_nan;
  int gpu;
};

extern const Op kStoreMlaFp8;
void enqueue(Runtime& runtime, const StoreMlaFp8Args& args, jitney_stream stream);

struct HisparseLoadArgs {
  TensorOf<const int32_t> top_k_tokens;
  TensorOf<int32_t> top_k_device_locs;
  TensorOf<const void> req_pool_indices;
  TensorOf<const void> seq_lens;
  TensorOf<int32_t> device_buffer_tokens;
  TensorOf<const int32_t> device_buffer_locs;
  TensorOf<int16_t> lru_slots;
  TensorOf<const int64_t> host_cache_locs;
  TensorOf<const void> host_cache;
  TensorOf<void> device_buffer;
  OptionalTensorOf<const int32_t> num_real_reqs;
  OptionalTensorOf<const void> host_cache_v;
  OptionalTensorOf<void> device_buffer_v;
  OptionalTensorOf<int64_t> miss_src;
  OptionalTensorOf<int32_t> miss_dst;
  OptionalTensorOf<int32_t> miss_count;
  OptionalTensorOf<int64_t> counters;
  int64_t item_size_bytes;
  int64_t num_top_k;
  int64_t hot_buffer_size;
  int32_t layout;
  bool skip_io;
  int64_t pool_page_size;
  int64_t num_layers;
  OptionalTensorOf<uint8_t> workspace;
  int64_t policy;
  int64_t sparse_block_size;
  bool always_report;
  int gpu;
};

extern const Op kHisparseLoad;
void enqueue(Runtime& runtime, const HisparseLoadArgs& args, jitney_stream stream);

struct HisparseCopyArgs {
  TensorOf<const void> miss_src;
  TensorOf<const int32_t> miss_dst;
  TensorOf<const int32_t> miss_count;
  OptionalTensorOf<const int32_t> num_real_reqs;
  TensorOf<const void> host_cache;
  TensorOf<void> device_buffer;
  OptionalTensorOf<const void> host_cache_v;
  OptionalTensorOf<void> device_buffer_v;
  int64_t item_size_bytes;
  int32_t layout;
  int32_t num_blocks;
  int64_t pool_page_size;
  int64_t num_layers;
  int gpu;
};

extern const Op kHisparseCopy;
void enqueue(Runtime& runtime, const HisparseCopyArgs& args, jitney_stream stream);

struct HisparseTransferArgs {
  TensorOf<const void> src_ptrs;
  TensorOf<const void> dst_ptrs;
  TensorOf<const void> src_indices;
  TensorOf<const void> dst_indices;
  int64_t item_size_bytes;
  int64_t src_rows;
  int64_t dst_rows;
  int32_t layout;
  int32_t num_blocks;
  OptionalTensorOf<const int64_t> src_strides;
  OptionalTensorOf<const int64_t> dst_strides;
  int64_t pool_page_size;
  int gpu;
};

extern const Op kHisparseTransfer;
void enqueue(Runtime& runtime, const HisparseTransferArgs& args, jitney_stream stream);

struct HisparseResetArgs {
  TensorOf<const void> req_pool_indices;
  OptionalTensorOf<const void> seq_lens;
  TensorOf<int32_t> device_buffer_tokens;
  TensorOf<int16_t> lru_slots;
  int64_t hot_buffer_size;
  int gpu;
};

extern const Op kHisparseReset;
void enqueue(Runtime& runtime, const HisparseResetArgs& args, jitney_stream stream);

struct HisparseBackupArgs {
  TensorOf<const void> req_pool_indices;
  TensorOf<const void> seq_lens;
  TensorOf<const int32_t> device_buffer_locs;
  TensorOf<const int64_t> host_cache_locs;
  TensorOf<const void> device_ptrs;
  TensorOf<const void> host_ptrs;
  OptionalTensorOf<const int64_t> device_strides;
  OptionalTensorOf<const int64_t> host_strides;
  OptionalTensorOf<const void> accepted;
  OptionalTensorOf<const int32_t> num_real_reqs;
  OptionalTensorOf<int32_t> lost;
  int64_t item_size_bytes;
  int64_t hot_buffer_size;
  int64_t queries;
  int64_t device_rows;
  int64_t host_rows;
  int64_t pool_page_size;
  int32_t layout;
  int32_t num_blocks;
  int gpu;
};

extern const Op kHisparseBackup;
void enqueue(Runtime& runtime, const HisparseBackupArgs& args, jitney_stream stream);

struct HisparseLoadPagedArgs {
  TensorOf<const int32_t> top_k_tokens;
  TensorOf<int32_t> top_k_device_locs;
  TensorOf<const int32_t> request_ids;
  TensorOf<const void> req_pool_indices;
  TensorOf<int32_t> device_buffer_tags;
  TensorOf<int16_t> lru_slots;
  TensorOf<const int32_t> host_block_table;
  TensorOf<const int32_t> slot_block_table;
  TensorOf<const void> host_cache;
  TensorOf<void> device_buffer;
  OptionalTensorOf<const int32_t> resident_block_table;
  OptionalTensorOf<const int32_t> num_real_queries;
  OptionalTensorOf<int32_t> strided_locs;
  OptionalTensorOf<int32_t> valid_counts;
  OptionalTensorOf<int32_t> miss_src;
  OptionalTensorOf<int32_t> miss_dst;
  OptionalTensorOf<int32_t> miss_count;
  OptionalTensorOf<void> counters;
  OptionalTensorOf<int64_t> overflows;
  int64_t item_size_bytes;
  int64_t hot_buffer_size;
  int64_t queries;
  int64_t page_size;
  int64_t page_stride;
  int gpu;
};

extern const Op kHisparseLoadPaged;
void enqueue(Runtime& runtime, const HisparseLoadPagedArgs& args, jitney_stream stream);

struct HisparseInvalidateArgs {
  TensorOf<const void> tag_ptrs;
  TensorOf<const void> req_pool_indices;
  TensorOf<const uint8_t> stale_blocks;
  int64_t state_rows;
  int64_t hot_buffer_size;
  int64_t page_size;
  int gpu;
};

extern const Op kHisparseInvalidate;
void enqueue(Runtime& runtime, const HisparseInvalidateArgs& args, jitney_stream stream);

struct HisparseLoadDraftsArgs {
  TensorOf<const int32_t> top_k_tokens;
  TensorOf<int32_t> top_k_device_locs;
  TensorOf<const void> req_pool_indices;
  TensorOf<const void> seq_lens;
  TensorOf<int32_t> device_buffer_tokens;
  TensorOf<const int32_t> device_buffer_locs;
  TensorOf<int32_t> slot_ages;
  TensorOf<const int32_t> scratch_locs;
  TensorOf<const int64_t> host_cache_locs;
  TensorOf<const void> host_cache;
  TensorOf<void> device_buffer;
  TensorOf<int64_t> miss_src;
  TensorOf<int32_t> miss_dst;
  TensorOf<int32_t> miss_count;
  OptionalTensorOf<const int32_t> num_real_reqs;
  int64_t item_size_bytes;
  int64_t num_layers;
  bool skip_io;
  int gpu;
};

extern const Op kHisparseLoadDrafts;
void enqueue(Runtime& runtime, const HisparseLoadDraftsArgs& args, jitney_stream stream);

struct StoreMlaBf16Args {
  TensorOf<const void> k_nope;
  TensorOf<const void> k_rope;
  TensorOf<void> kv_cache;
  TensorOf<const void> out_cache_loc;
  OptionalTensorOf<const void> location_map;
  int64_t num_shards;
  int64_t shard;
  bool skip_location_zero;
  int gpu;
};

extern const Op kStoreMlaBf16;
void enqueue(Runtime& runtime, const StoreMlaBf16Args& args, jitney_stream stream);

struct NormRopeStoreIndexKArgs {
  TensorOf<const void> key;
  TensorOf<uint8_t> index_k_with_scale;
  TensorOf<const void> out_cache_loc;
  TensorOf<const void> weight;
  TensorOf<const void> bias;
  double eps;
  TensorOf<const void> cos_sin_cache;
  TensorOf<const void> positions;
  int64_t page_size;
  int32_t rope_pairs;
  bool hadamard;
  int gpu;
};

extern const Op kNormRopeStoreIndexK;
void enqueue(Runtime& runtime, const NormRopeStoreIndexKArgs& args, jitney_stream stream);

struct NormRopeStoreMlaArgs {
  TensorOf<const void> kv;
  TensorOf<void> kv_cache;
  TensorOf<const void> out_cache_loc;
  TensorOf<const void> weight;
  double eps;
  TensorOf<const void> freqs_cis;
  TensorOf<const void> positions;
  int64_t pool_page_size;
  int gpu;
};

extern const Op kNormRopeStoreMla;
void enqueue(Runtime& runtime, const NormRopeStoreMlaArgs& args, jitney_stream stream);

}  // namespace jitney::core
