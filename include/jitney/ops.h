/* Generated from kernels/<op>/description.py by `python3 -m tools.opgen`. */
/* clang-format off */
/* The built-in ops. docs/ops.md defines their results.
 *
 * Each function checks its arguments and enqueues its work on `stream`, which must be of the GPU
 * that holds the tensors. Its first use with a set of parameters loads or compiles a kernel. All
 * are thread-safe and may run during stream capture. The tensor structs are read only during the
 * call; the memory that they describe must stay valid until the work has run.
 *
 * Tensors are on the GPU unless their comment says otherwise, and optional ones may be NULL.
 * An "index" tensor is int32 or int64. */
#ifndef JITNEY_OPS_H
#define JITNEY_OPS_H

#include <jitney/core.h>

enum {
  JITNEY_SCALE_FP32 = 0,
  JITNEY_SCALE_UE8M0 = 1, /* rounded up to a power of two */
  JITNEY_SCALE_MXFP8 = 2  /* likewise, stored as its exponent byte four times */
};

enum {
  JITNEY_ROUNDING_RECIPROCAL = 0, /* x * (1 / scale) */
  JITNEY_ROUNDING_DIVIDE = 1      /* x / scale */
};

/* How a KV pool holds its rows. */
enum {
  JITNEY_LAYOUT_LINEAR = 0, /* each row is item_size_bytes adjacent bytes */
  JITNEY_LAYOUT_DSV4 = 1    /* pages of P x 576 value bytes, P x 8 scale bytes, and padding */
};

/* Which slots hisparse_load's misses take. A state table keeps one policy. */
enum {
  JITNEY_POLICY_LRU = 0,      /* the least recently used */
  JITNEY_POLICY_FREQUENCY = 1 /* by age, uses and selected neighbours */
};

/* The two values that angle i turns. */
enum {
  JITNEY_ROPE_PAIRS_ADJACENT = 0, /* 2i and 2i + 1 */
  JITNEY_ROPE_PAIRS_HALVES = 1    /* i and i + 32, as in GPT-NeoX */
};

/* Positions in hisparse_load's `counters`. Padded and short rows count nothing. */
enum {
  JITNEY_COUNTER_HITS = 0,
  JITNEY_COUNTER_MISSES = 1,    /* that got a slot */
  JITNEY_COUNTER_OVERFLOWS = 2, /* misses that got none */
  JITNEY_COUNTER_INVALID = 3    /* tokens out of range, -1 too, and misses outside a pool */
};

typedef struct jitney_store_index_k_args {
  size_t struct_size;
  /* bf16, fp16 or fp32 [N, 128]; or any shape that flattens to it */
  const jitney_tensor* key;
  /* out: uint8 [pages, 132 * page_size] */
  const jitney_tensor* index_k_with_scale;
  /* index [N]; each token's place; one outside is skipped */
  const jitney_tensor* out_cache_loc;
  /* tokens in a page, a power of two; default 64 */
  int64_t page_size;
  /* JITNEY_SCALE_* */
  int32_t scale_format;
  /* JITNEY_ROUNDING_*; the first gives SGLang's bytes, and the second vLLM's */
  int32_t rounding;
  /* pools that share the locations; x is row x / num_shards; default 1 */
  int64_t num_shards;
  /* this pool's number; it takes x if x % num_shards equals it; default 0 */
  int64_t shard;
  /* non-zero: a NaN is stored as 448 */
  int64_t saturate_nan;
} jitney_store_index_k_args;

/* Quantises indexer keys to FP8 and stores them, with their scales, in a paged cache. */
JITNEY_API jitney_status jitney_store_index_k(
    jitney_runtime* runtime, const jitney_store_index_k_args* args, jitney_stream stream);

typedef struct jitney_gather_index_k_args {
  size_t struct_size;
  const jitney_tensor* index_k_with_scale; /* uint8 [pages, 132 * page_size] */
  const jitney_tensor* block_table;        /* int32 [B, n]; the pages of each sequence */
  const jitney_tensor* cu_seq_lens;        /* int32 [B + 1]; the cumulative lengths */
  const jitney_tensor* key_out;            /* out: uint8 or e4m3 [T, 128] */
  const jitney_tensor* scale_out;          /* out: fp32 or uint8 [T] or [T, 1]; as uint8, [T, 4] */
  int64_t page_size;                       /* tokens in a page, a power of two; default 64 */
} jitney_gather_index_k_args;

/* Copies sequences out of the indexer's paged cache into dense rows. */
JITNEY_API jitney_status jitney_gather_index_k(
    jitney_runtime* runtime, const jitney_gather_index_k_args* args, jitney_stream stream);

typedef struct jitney_store_mla_fp8_args {
  size_t struct_size;
  /* bf16 [N, 512]; [N, 448] for the dsv4 layout */
  const jitney_tensor* k_nope;
  /* bf16 [N, 64]; stored unchanged; [N, 0] gives a linear row zeros */
  const jitney_tensor* k_rope;
  /* out: any dtype; linear rows have item_size_bytes */
  const jitney_tensor* kv_cache;
  /* index [N]; each token's place; one outside is skipped */
  const jitney_tensor* out_cache_loc;
  /* JITNEY_LAYOUT_* */
  int32_t layout;
  /* JITNEY_SCALE_*; the dsv4 layout always has powers of two */
  int32_t scale_format;
  /* P, a power of two, in the dsv4 layout; default 64 */
  int64_t pool_page_size;
  /* of a linear row; 528 leaves the RoPE values out; default 656 */
  int64_t item_size_bytes;
  /* optional: index [n]; location x stands for its entry x; one outside it is skipped */
  const jitney_tensor* location_map;
  /* pools that share the locations; x is row x / num_shards; default 1 */
  int64_t num_shards;
  /* this pool's number; it takes x if x % num_shards equals it; default 0 */
  int64_t shard;
  /* non-zero: location 0, once mapped, marks padding and is skipped */
  int64_t skip_location_zero;
  /* non-zero: divides as Triton does: an fp32 scale is amax * (1 / 448), and 1 / scale
   * approximate */
  int64_t scale_by_reciprocal;
  /* non-zero: a NaN is stored as 448 */
  int64_t saturate_nan;
} jitney_store_mla_fp8_args;

/* Quantises MLA latents to FP8 and stores them, with their scales and RoPE values, as KV rows. */
JITNEY_API jitney_status jitney_store_mla_fp8(
    jitney_runtime* runtime, const jitney_store_mla_fp8_args* args, jitney_stream stream);

typedef struct jitney_hisparse_load_args {
  size_t struct_size;
  /* int32 [B, K] or [B, Q, K]; what each of Q queries selects */
  const jitney_tensor* top_k_tokens;
  /* out: int32 of the same shape; each token's device row, or -1 */
  const jitney_tensor* top_k_device_locs;
  /* index [B]; each request's row in the [R, ...] tables */
  const jitney_tensor* req_pool_indices;
  /* index [B]; each request's length */
  const jitney_tensor* seq_lens;
  /* in and out: int32 [R, >= H]; the token in each slot, or -1 */
  const jitney_tensor* device_buffer_tokens;
  /* int32 [R, >= H + Q]; each slot's device row */
  const jitney_tensor* device_buffer_locs;
  /* in and out: int16 [R, H]; the policy's state */
  const jitney_tensor* lru_slots;
  /* int64 [R, max length]; each token's host row */
  const jitney_tensor* host_cache_locs;
  /* any dtype, in pinned host memory; all rows */
  const jitney_tensor* host_cache;
  /* out: any dtype; receives the rows that miss */
  const jitney_tensor* device_buffer;
  /* optional: int32 [1]; later rows of the batch are padding. It is read when the kernel runs */
  const jitney_tensor* num_real_reqs;
  /* optional: any dtype, in pinned host memory; a second pool with the same rows, for models
   * with separate K and V */
  const jitney_tensor* host_cache_v;
  /* optional, out: any dtype; goes with host_cache_v */
  const jitney_tensor* device_buffer_v;
  /* optional, out: int64 [B, >= Q K]; the plan: each miss's host row */
  const jitney_tensor* miss_src;
  /* optional, out: int32 [B, >= Q K]; the plan: each miss's device row */
  const jitney_tensor* miss_dst;
  /* optional, out: int32 [B]; the plan: each request's misses */
  const jitney_tensor* miss_count;
  /* optional, out: int64 [4]; adds hits, misses, overflows, invalid entries */
  const jitney_tensor* counters;
  /* of a linear row; the dsv4 layout ignores it */
  int64_t item_size_bytes;
  /* K; default the last size of top_k_tokens */
  int64_t num_top_k;
  /* H; default the last size of lru_slots */
  int64_t hot_buffer_size;
  /* JITNEY_LAYOUT_* */
  int32_t layout;
  /* non-zero: resolve, but copy nothing */
  int32_t skip_io;
  /* P, a power of two, in the dsv4 layout; default 64 */
  int64_t pool_page_size;
  /* the pools' first axis counts this many layers; default no such axis */
  int64_t num_layers;
  /* optional, out: uint8 [>= 16 B Q K]; lets a large batch order its copies by address */
  const jitney_tensor* workspace;
  /* JITNEY_POLICY_* */
  int64_t policy;
  /* top_k_tokens holds blocks of this many tokens; outputs have a column for each token;
   * default single tokens */
  int64_t sparse_block_size;
} jitney_hisparse_load_args;

/* Makes the selected tokens resident in each request's buffer, and says where they are. */
JITNEY_API jitney_status jitney_hisparse_load(
    jitney_runtime* runtime, const jitney_hisparse_load_args* args, jitney_stream stream);

typedef struct jitney_hisparse_copy_args {
  size_t struct_size;
  /* index [B, n]; each miss's host row */
  const jitney_tensor* miss_src;
  /* int32 [B, n]; each miss's device row */
  const jitney_tensor* miss_dst;
  /* int32 [B]; each request's misses */
  const jitney_tensor* miss_count;
  /* optional: int32 [1]; later rows of the batch are padding. It is read when the kernel runs */
  const jitney_tensor* num_real_reqs;
  /* any dtype, in pinned host memory; all rows */
  const jitney_tensor* host_cache;
  /* out: any dtype; receives the rows that miss */
  const jitney_tensor* device_buffer;
  /* optional: any dtype, in pinned host memory; a second pool with the same rows, for models
   * with separate K and V */
  const jitney_tensor* host_cache_v;
  /* optional, out: any dtype; goes with host_cache_v */
  const jitney_tensor* device_buffer_v;
  /* of a linear row; the dsv4 layout ignores it */
  int64_t item_size_bytes;
  /* JITNEY_LAYOUT_* */
  int32_t layout;
  /* the most SMs to take; default 4 */
  int32_t num_blocks;
  /* P, a power of two, in the dsv4 layout; default 64 */
  int64_t pool_page_size;
  /* the pools' first axis counts this many layers; default no such axis */
  int64_t num_layers;
} jitney_hisparse_copy_args;

/* Makes the copies that a load recorded, between another layer's pools. */
JITNEY_API jitney_status jitney_hisparse_copy(
    jitney_runtime* runtime, const jitney_hisparse_copy_args* args, jitney_stream stream);

typedef struct jitney_hisparse_transfer_args {
  size_t struct_size;
  /* uint64 or int64 [layers]; where the GPU finds each pool, aligned to 16 bytes. For a pinned
   * pool, that is what cuMemHostGetDevicePointer() gives */
  const jitney_tensor* src_ptrs;
  /* uint64 or int64 [layers]; likewise */
  const jitney_tensor* dst_ptrs;
  /* index [N] or [layers, N]; the rows; a negative one is skipped */
  const jitney_tensor* src_indices;
  /* index [N] or [layers, N]; likewise */
  const jitney_tensor* dst_indices;
  /* of a linear row; default none, for the dsv4 layout */
  int64_t item_size_bytes;
  /* rows in each pool; later ones are skipped; default no limit */
  int64_t src_rows;
  /* likewise; default no limit */
  int64_t dst_rows;
  /* JITNEY_LAYOUT_* */
  int32_t layout;
  /* the most SMs to take; default 4 */
  int32_t num_blocks;
  /* optional: int64 [layers, 2]; each pool's page stride and row stride in bytes; without it,
   * the pools are dense */
  const jitney_tensor* src_strides;
  /* optional: int64 [layers, 2]; each pool's page stride and row stride in bytes; without it,
   * the pools are dense */
  const jitney_tensor* dst_strides;
  /* rows in a page, a power of two; default 1, or 64 in the dsv4 layout */
  int64_t pool_page_size;
} jitney_hisparse_transfer_args;

/* Copies rows in every layer, to the host or from it. */
JITNEY_API jitney_status jitney_hisparse_transfer(
    jitney_runtime* runtime, const jitney_hisparse_transfer_args* args, jitney_stream stream);

typedef struct jitney_hisparse_reset_args {
  size_t struct_size;
  /* index [B]; each request's row in the [R, ...] tables */
  const jitney_tensor* req_pool_indices;
  /* optional: index [B]; admits the requests; none releases them */
  const jitney_tensor* seq_lens;
  /* out: int32 [R, >= H] or [layers, R, >= H] */
  const jitney_tensor* device_buffer_tokens;
  /* out: int16 [R, H] or [layers, R, H] */
  const jitney_tensor* lru_slots;
  /* H; default the last size of lru_slots */
  int64_t hot_buffer_size;
} jitney_hisparse_reset_args;

/* Sets requests' state rows up, or clears them. */
JITNEY_API jitney_status jitney_hisparse_reset(
    jitney_runtime* runtime, const jitney_hisparse_reset_args* args, jitney_stream stream);

typedef struct jitney_hisparse_backup_args {
  size_t struct_size;
  /* index [B]; each request's row in the [R, ...] tables */
  const jitney_tensor* req_pool_indices;
  /* index [B]; each request's length, as the step's loads got it */
  const jitney_tensor* seq_lens;
  /* int32 [R, >= H + Q]; each slot's device row */
  const jitney_tensor* device_buffer_locs;
  /* int64 [R, max length]; each token's host row */
  const jitney_tensor* host_cache_locs;
  /* uint64 or int64 [layers]; where the GPU finds each pool, aligned to 16 bytes. For a pinned
   * pool, that is what cuMemHostGetDevicePointer() gives */
  const jitney_tensor* device_ptrs;
  /* uint64 or int64 [layers]; likewise */
  const jitney_tensor* host_ptrs;
  /* optional: int64 [layers, 2]; each pool's page stride and row stride in bytes; without it,
   * the pools are dense */
  const jitney_tensor* device_strides;
  /* optional: int64 [layers, 2]; each pool's page stride and row stride in bytes; without it,
   * the pools are dense */
  const jitney_tensor* host_strides;
  /* optional: index [B]; how many of the Q newest tokens to keep */
  const jitney_tensor* accepted;
  /* optional: int32 [1]; later rows of the batch are padding. It is read when the kernel runs */
  const jitney_tensor* num_real_reqs;
  /* optional, out: int32 [1], in pinned host memory; set to 1 if a token has no row in its
   * pools; may be on the GPU too */
  const jitney_tensor* lost;
  /* of a linear row; the dsv4 layout ignores it */
  int64_t item_size_bytes;
  /* H */
  int64_t hot_buffer_size;
  /* Q, the tokens that the step added to each request; default 1 */
  int64_t queries;
  /* rows in each device pool; default no limit */
  int64_t device_rows;
  /* rows in each host pool; default no limit */
  int64_t host_rows;
  /* rows in a page, a power of two; default 1, or 64 in the dsv4 layout */
  int64_t pool_page_size;
  /* JITNEY_LAYOUT_* */
  int32_t layout;
  /* the most SMs to take; default 4 */
  int32_t num_blocks;
} jitney_hisparse_backup_args;

/* Copies each request's newest or accepted tokens from their slots to the host, in all layers. */
JITNEY_API jitney_status jitney_hisparse_backup(
    jitney_runtime* runtime, const jitney_hisparse_backup_args* args, jitney_stream stream);

typedef struct jitney_hisparse_load_paged_args {
  size_t struct_size;
  /* int32 [N, K]; what each query selects */
  const jitney_tensor* top_k_tokens;
  /* out: int32 [N, K]; each token's device row, or -1 */
  const jitney_tensor* top_k_device_locs;
  /* int32 [N]; each query's request, whose queries are adjacent */
  const jitney_tensor* request_ids;
  /* index [B]; each request's row in the [R, ...] tables */
  const jitney_tensor* req_pool_indices;
  /* in and out: int32 [R, >= H]; the host row in each slot, or -1 */
  const jitney_tensor* device_buffer_tags;
  /* in and out: int16 [R, H]; the slots, oldest first */
  const jitney_tensor* lru_slots;
  /* int32 [B, pages]; each page's host block, or 0 */
  const jitney_tensor* host_block_table;
  /* int32 [B, >= H / P]; the device blocks of the slots */
  const jitney_tensor* slot_block_table;
  /* any dtype, in pinned host memory; all rows */
  const jitney_tensor* host_cache;
  /* out: any dtype; receives the rows that miss */
  const jitney_tensor* device_buffer;
  /* optional: int32 [R, pages]; the device block of each page that is on the GPU, or 0 */
  const jitney_tensor* resident_block_table;
  /* optional: int32 [1]; later queries are padding. It is read when the kernel runs */
  const jitney_tensor* num_real_queries;
  /* optional, out: int32 [N, K]; the results as block * page_stride + offset */
  const jitney_tensor* strided_locs;
  /* optional, out: int32 [N]; each query's tokens that are in either pool */
  const jitney_tensor* valid_counts;
  /* optional, out: int32 [N, >= K]; the plan: each miss's host row */
  const jitney_tensor* miss_src;
  /* optional, out: int32 [N, >= K]; the plan: each miss's device row */
  const jitney_tensor* miss_dst;
  /* optional, out: int32 [N]; the plan: the entries in each of its rows */
  const jitney_tensor* miss_count;
  /* optional, out: int64 or uint64 [2]; adds hits and misses */
  const jitney_tensor* counters;
  /* optional, out: int64 [1], in pinned host memory; adds the results that are -1 for want of a
   * slot; may be on the GPU too */
  const jitney_tensor* overflows;
  /* of a row */
  int64_t item_size_bytes;
  /* H; default the last size of lru_slots */
  int64_t hot_buffer_size;
  /* Q, the most queries of a request; default 1 */
  int64_t queries;
  /* P, the tokens in a page, a power of two; default 64 */
  int64_t page_size;
  /* rows from one block to the next in strided_locs; default P */
  int64_t page_stride;
} jitney_hisparse_load_paged_args;

/* hisparse_load for a cache that is addressed by block tables, and may keep pages on the GPU. */
JITNEY_API jitney_status jitney_hisparse_load_paged(
    jitney_runtime* runtime, const jitney_hisparse_load_paged_args* args, jitney_stream stream);

typedef struct jitney_hisparse_invalidate_args {
  size_t struct_size;
  /* uint64 or int64 [layers]; where the GPU finds each layer's device_buffer_tags, a dense
   * int32 [R, H] */
  const jitney_tensor* tag_ptrs;
  /* index [B]; each request's row in the [R, ...] tables */
  const jitney_tensor* req_pool_indices;
  /* uint8 [host blocks]; not 0 for a block whose bytes change */
  const jitney_tensor* stale_blocks;
  /* R */
  int64_t state_rows;
  /* H */
  int64_t hot_buffer_size;
  /* P, the rows in a block; default 64 */
  int64_t page_size;
} jitney_hisparse_invalidate_args;

/* Empties the slots of a paged load that hold rows of stale host blocks, in all layers. */
JITNEY_API jitney_status jitney_hisparse_invalidate(
    jitney_runtime* runtime, const jitney_hisparse_invalidate_args* args, jitney_stream stream);

typedef struct jitney_hisparse_load_drafts_args {
  size_t struct_size;
  /* int32 [B, Q, K]; what each of Q queries selects */
  const jitney_tensor* top_k_tokens;
  /* out: int32 [B, Q, K]; each token's device row, or -1; 0 in a padded row */
  const jitney_tensor* top_k_device_locs;
  /* index [B]; each request's row in the [R, ...] tables */
  const jitney_tensor* req_pool_indices;
  /* index [B Q]; each query's length */
  const jitney_tensor* seq_lens;
  /* in and out: int32 [R, H + E]; the token in each slot, or -1. The last E slots are the
   * caller's */
  const jitney_tensor* device_buffer_tokens;
  /* int32 [R, >= H + E]; each slot's device row */
  const jitney_tensor* device_buffer_locs;
  /* in and out: int32 [R, H]; the calls since each slot was used; zeros for a new request */
  const jitney_tensor* slot_ages;
  /* int32 [R, >= Q K - H]; device rows for the misses that find no slot */
  const jitney_tensor* scratch_locs;
  /* int64 [R, max length]; each token's host row */
  const jitney_tensor* host_cache_locs;
  /* any dtype, in pinned host memory; all rows */
  const jitney_tensor* host_cache;
  /* out: any dtype; receives the rows that miss */
  const jitney_tensor* device_buffer;
  /* out: int64 [B, >= Q K]; the plan: each miss's host row */
  const jitney_tensor* miss_src;
  /* out: int32 [B, >= Q K]; the plan: each miss's device row */
  const jitney_tensor* miss_dst;
  /* out: int32 [B]; the plan: each request's misses */
  const jitney_tensor* miss_count;
  /* optional: int32 [1]; later rows of the batch are padding. It is read when the kernel runs */
  const jitney_tensor* num_real_reqs;
  /* of a linear row; the dsv4 layout ignores it */
  int64_t item_size_bytes;
  /* the pools' first axis counts this many layers; default no such axis */
  int64_t num_layers;
  /* non-zero: make the plan, but copy nothing */
  int64_t skip_io;
} jitney_hisparse_load_drafts_args;

/* Makes the selections of a request's draft tokens resident, even if they outnumber its slots. */
JITNEY_API jitney_status jitney_hisparse_load_drafts(
    jitney_runtime* runtime, const jitney_hisparse_load_drafts_args* args, jitney_stream stream);

typedef struct jitney_store_mla_bf16_args {
  size_t struct_size;
  /* bf16 [N, 512] */
  const jitney_tensor* k_nope;
  /* bf16 [N, 64]; or [N, 0] */
  const jitney_tensor* k_rope;
  /* out: any dtype; rows of 1152 bytes, or 1024 without RoPE */
  const jitney_tensor* kv_cache;
  /* index [N]; each token's place; one outside is skipped */
  const jitney_tensor* out_cache_loc;
  /* optional: index [n]; location x stands for its entry x; one outside it is skipped */
  const jitney_tensor* location_map;
  /* pools that share the locations; x is row x / num_shards; default 1 */
  int64_t num_shards;
  /* this pool's number; it takes x if x % num_shards equals it; default 0 */
  int64_t shard;
  /* non-zero: location 0, once mapped, marks padding and is skipped */
  int64_t skip_location_zero;
} jitney_store_mla_bf16_args;

/* Stores MLA latents and their RoPE values, unchanged, as KV rows. */
JITNEY_API jitney_status jitney_store_mla_bf16(
    jitney_runtime* runtime, const jitney_store_mla_bf16_args* args, jitney_stream stream);

typedef struct jitney_norm_rope_store_index_k_args {
  size_t struct_size;
  /* bf16 [N, 128]; RoPE turns the first 64 values */
  const jitney_tensor* key;
  /* out: uint8 [pages, 132 * page_size] */
  const jitney_tensor* index_k_with_scale;
  /* index [N]; each token's place; one outside is skipped */
  const jitney_tensor* out_cache_loc;
  /* fp32 [128] */
  const jitney_tensor* weight;
  /* fp32 [128] */
  const jitney_tensor* bias;
  /* added to the norm's mean square; positive */
  double eps;
  /* fp32 [n, 64]; 32 cosines, then 32 sines */
  const jitney_tensor* cos_sin_cache;
  /* index [N]; each token's row of angles; one outside is skipped */
  const jitney_tensor* positions;
  /* tokens in a page, a power of two; default 64 */
  int64_t page_size;
  /* JITNEY_ROPE_PAIRS_* */
  int32_t rope_pairs;
  /* non-zero: a Hadamard transform follows the RoPE */
  int32_t hadamard;
} jitney_norm_rope_store_index_k_args;

/* Applies LayerNorm and RoPE to indexer keys, and stores them as FP8 in a paged cache. */
JITNEY_API jitney_status jitney_norm_rope_store_index_k(
    jitney_runtime* runtime, const jitney_norm_rope_store_index_k_args* args, jitney_stream stream);

typedef struct jitney_norm_rope_store_mla_args {
  size_t struct_size;
  /* bf16 [N, 512]; RoPE turns the last 64 values, in adjacent pairs */
  const jitney_tensor* kv;
  /* out: any dtype */
  const jitney_tensor* kv_cache;
  /* index [N]; each token's place; one outside is skipped */
  const jitney_tensor* out_cache_loc;
  /* bf16 [512] */
  const jitney_tensor* weight;
  /* added to the norm's mean square; positive */
  double eps;
  /* fp32 [n, 32, 2]; each angle's cosine and sine */
  const jitney_tensor* freqs_cis;
  /* index [N]; each token's row of angles; one outside is skipped */
  const jitney_tensor* positions;
  /* P, a power of two, in the dsv4 layout; default 64 */
  int64_t pool_page_size;
} jitney_norm_rope_store_mla_args;

/* Applies RMSNorm and RoPE to tokens, and stores them as KV rows in the dsv4 layout. */
JITNEY_API jitney_status jitney_norm_rope_store_mla(
    jitney_runtime* runtime, const jitney_norm_rope_store_mla_args* args, jitney_stream stream);

#endif /* JITNEY_OPS_H */
