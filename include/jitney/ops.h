/* Generated from kernels/<op>/description.py by `python3 -m tools.opgen`. */
/* clang-format off */
/* The built-in ops. docs/reference/ops.md explains them, and the comments here give the details.
 *
 * Each function checks its arguments and enqueues its work on `stream`, which must be of the GPU
 * that holds the tensors. Its first use with a set of parameters loads or compiles a kernel. All
 * are thread-safe and may run during stream capture. The tensor structs are read only during the
 * call; the memory that they describe must stay valid until the work has run.
 *
 * Tensors are on the GPU unless their comment says otherwise, and optional ones may be NULL.
 * An "index" tensor is int32 or int64.
 *
 * The stores let the next kernel start early, so one that follows a store by programmatic dependent
 * launch must wait before it reads the cache. No other op does. */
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
  /* index [N]; each token's place; -1 is skipped */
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

/* Quantises indexer keys to FP8 and stores them, with their scales, in a paged cache.
 *
 * A page of P tokens holds P x 128 bytes of e4m3 and then P fp32 scales. Location x is position
 * x % P of page x / P. With amax a key's largest absolute value, in fp32 and without fast-math:
 *
 *     scale = max(amax, 1e-4) / 448
 *     byte  = e4m3(value * (1 / scale))    rounded to nearest-even, saturating at 448
 *
 * The scale format ue8m0, which DeepSeek's configs ask for, rounds the scale up to a power of two
 * and still stores it as fp32. mxfp8 rounds likewise, and stores its exponent, with bias 127, in
 * each of the four bytes; a manifest covers it with ue8m0. The rounding "divide" makes the byte
 * e4m3(value / scale).
 *
 * A NaN is left out of amax, and stored as NaN unless `saturate_nan` is set. A key that is not
 * finite affects no other. A location of -1 is skipped, and any other outside the cache is a
 * fault. If one is repeated, its own bytes are unspecified. */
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

/* Copies sequences out of the indexer's paged cache into dense rows.
 *
 * Output rows cu_seq_lens[b] to cu_seq_lens[b + 1] - 1 get the keys and scales of sequence b,
 * whose pages are listed in row b of `block_table`. The tokens of a page outside the cache or the
 * table give zeros. If the outputs are longer than the sequences, the surplus rows are left alone;
 * if they are shorter, the surplus tokens are dropped. Zeros and dropped tokens are faults. */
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
  /* index [N]; each token's place; -1 is skipped */
  const jitney_tensor* out_cache_loc;
  /* JITNEY_LAYOUT_* */
  int32_t layout;
  /* JITNEY_SCALE_*; the dsv4 layout always has powers of two */
  int32_t scale_format;
  /* P, a power of two, in the dsv4 layout; default what the shape shows */
  int64_t pool_page_size;
  /* of a linear row; 528 leaves the RoPE values out; default 656 */
  int64_t item_size_bytes;
  /* optional: index [n]; location x stands for its entry x */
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

/* Quantises MLA latents to FP8 and stores them, with their scales and RoPE values, as KV rows.
 *
 * `k_nope` and `k_rope` may be slices of one tensor. The latent is cut into equal tiles, each with
 * one scale, and a byte is e4m3(value * (1 / scale)). With amax a tile's largest absolute value,
 * the scale is:
 *
 *     linear, fp32     amax / 448
 *     linear, ue8m0    max(amax / 448, 1e-4), rounded up to a power of two, as in FlashMLA
 *     dsv4             max(amax, 1e-4) / 448, rounded up to a power of two
 *
 * A linear row is 512 e4m3 values, 4 fp32 scales and 64 bf16 values. With a `k_rope` of [N, 0], it
 * has zeros for those 64, as in vLLM, or ends after the scales if `item_size_bytes` is 528. A dsv4
 * row is 448 e4m3 values and 64 bf16 values, with 8 scale bytes stored apart: 7 exponents with
 * bias 127, and a zero.
 *
 * With `scale_by_reciprocal`, an fp32 scale can be one float above amax / 448, and 1 / scale is
 * the GPU's approximate division, so a CPU's result may differ at a rounding tie.
 *
 * A NaN is left out of amax, and stored as NaN. A tile whose fp32 scale is zero or subnormal
 * stores zeros. With `saturate_nan`, a NaN is stored as 448 (0x7E), and so is each zero of a tile
 * whose scale is 0, since 0 times infinity is NaN. A row that is not finite affects no other.
 *
 * A token's location x, from `out_cache_loc`, goes through these steps:
 * 1. With `location_map`, x becomes location_map[x].
 * 2. With `skip_location_zero`, the token is skipped if x is now 0, where some engines send
 *    padding.
 * 3. The token is skipped unless x % num_shards is `shard`. Its row is x / num_shards.
 * A token whose x is or becomes -1 is skipped. Any other x outside the map, or row outside the
 * pool, is a fault. If a location is repeated, its own bytes are unspecified. */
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
  /* P, a power of two, in the dsv4 layout; default what the shape shows */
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
  /* non-zero: bad data is raised even though `counters` counts it */
  int64_t always_report;
} jitney_hisparse_load_args;

/* Makes the selected tokens resident in each request's buffer, and says where they are.
 *
 * docs/reference/ops.md explains the state and the LRU policy, and numbers the steps of a call. L
 * is a request's length. The rules below complete that page.
 *
 * Several queries. L includes the Q drafts, and the slots from H on hold the newest tokens: with
 * S = max(H, L - Q), a token t >= S is in slot H + t - S, without a tag. A draft t below H is in
 * slot t. Misses are ordered by query and then by column, and one that several queries share is
 * copied once.
 *
 * Blocks. With a `sparse_block_size` of S, `top_k_tokens` is [B, n] and K is n * S, which is also
 * a manifest's top_k. Column i selects token S * top_k_tokens[b, i / S] + i % S, and gives -1 if
 * the block is negative or the token is at or past L. Slots, tags and plans are still those of
 * single tokens, and there is one query. In a short request every column counts, and not only the
 * first L, since the partial block may come before full ones: the blocks [2, 0, 1] of 128 give all
 * tokens of a request of 300.
 *
 * The frequency policy. A slot's entry of `lru_slots` is 256 * count + age. Any contents are
 * valid, so hisparse_reset serves both policies; but reset a request before it goes back to LRU.
 * Let lg(v) be (float_as_int(float(v)) >> 20) - 1016, which is about 8 log2(v). Let sel(a, b) be
 * the number of tokens from a to b that the step selects, with all tokens taken modulo 2^17. In
 * place of the LRU order:
 * 1. If L is a multiple of 8, every slot does count -= (count + 4) >> 3.
 * 2. A hit sets age to 0 and adds 4 to count. A spare slot adds 1 to age. Both stop at 255.
 * 3. An empty slot has the priority 0, and a spare one with the tag x has
 *    64 + lg(count + 1) - lg(age) + (3 * lg(1 + sel(x - 12, x + 3)) >> 2) + 4 * sel(x - 2, x - 1).
 * 4. The victims are the spare slots of least priority, with ties in slot order. The m-th miss
 *    takes the m-th victim in slot order, with an age of 0 and a count of 4.
 *
 * Unusual input.
 * - A token outside [0, L), or past the width of `host_cache_locs`, gives -1, changes nothing, and
 *   counts as invalid.
 * - A repeated token counts once, at its first column. All its columns get the same row.
 * - A miss whose host or device row is outside its pool takes its slot, copies nothing, and counts
 *   as invalid. Its tag, result and plan entry are -1.
 * - Bad LRU entries, repeated tags, or a state row that a batch names twice make that request's
 *   result unspecified, but the kernel ends and stays in bounds.
 * - An invalid token or miss, and an overflow, are faults unless `counters` counts them, which it
 *   does for long requests. A token of -1 and the end of a partial block are no faults.
 * - The plan's count is 0 for padding and for short requests. */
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
  /* P, a power of two, in the dsv4 layout; default what the shape shows */
  int64_t pool_page_size;
  /* the pools' first axis counts this many layers; default no such axis */
  int64_t num_layers;
} jitney_hisparse_copy_args;

/* Makes the copies that a load recorded, between another layer's pools.
 *
 * Those pools must number their rows as the planning layer's do. An entry with a -1 is skipped.
 * Any other row outside its pool is a fault, and so is a count past the plan's width. */
JITNEY_API jitney_status jitney_hisparse_copy(
    jitney_runtime* runtime, const jitney_hisparse_copy_args* args, jitney_stream stream);

typedef struct jitney_hisparse_transfer_args {
  size_t struct_size;
  /* uint64 or int64 [layers]; where the GPU finds each pool, aligned to 16 bytes. For a pinned
   * pool, that is what cuMemHostGetDevicePointer() gives */
  const jitney_tensor* src_ptrs;
  /* uint64 or int64 [layers]; likewise */
  const jitney_tensor* dst_ptrs;
  /* index [N] or [layers, N]; the rows; a pair with a -1 is skipped */
  const jitney_tensor* src_indices;
  /* index [N] or [layers, N]; likewise */
  const jitney_tensor* dst_indices;
  /* of a linear row; default none, for the dsv4 layout */
  int64_t item_size_bytes;
  /* rows in each pool; a later one is a fault; default no limit */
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

/* Copies rows in every layer, to the host or from it.
 *
 * Row src_indices[i] goes to row dst_indices[i] in each layer's pool. Indices of [layers, N] give
 * each layer rows of its own. The default number of SMs fills the link to the host; for a transfer
 * within the GPU, pass a larger `num_blocks`. */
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

/* Sets requests' state rows up, or clears them.
 *
 * The LRU order becomes 0 ... H - 1. A request that is admitted with at most H tokens, not
 * counting drafts, gets the tags 0 ... H - 1, so its state is already right when it grows long. A
 * longer one, and a released one, gets tags of -1. With a first axis of layers in both tables, one
 * call serves all layers. */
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

/* Copies each request's newest or accepted tokens from their slots to the host, in all layers.
 *
 * It takes the lengths and tables that the step's loads took, so it can be the last op of a graph.
 * With `accepted`, only that many of each request's Q newest tokens are copied. Padding, and a
 * request shorter than Q, are skipped.
 *
 * A token whose row is missing from a table, or lies outside its pool, cannot be kept, and sets
 * `lost` to 1. In pinned memory, the host can read that flag without a copy. Without the flag
 * it is a fault. */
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
  /* P, the tokens in a page, a power of two; default what the pools show */
  int64_t page_size;
  /* rows from one block to the next in strided_locs; default P */
  int64_t page_stride;
} jitney_hisparse_load_paged_args;

/* hisparse_load for a cache that is addressed by block tables, and may keep pages on the GPU.
 *
 * A page is P consecutive tokens of a request, and a block is P consecutive rows of a pool: row
 * block * P + offset. Both pools are whole blocks of linear rows, and the device pool may have
 * gaps between its blocks. Row n of the batch is a query of request b = request_ids[n], whose
 * state is in row req_pool_indices[b]. The number of a request's queries may change between a
 * graph's replays. Slot s is at offset s % P of the block slot_block_table[b, s / P].
 *
 * 1. A token of a resident page gives its row there, and touches no state.
 * 2. Otherwise, a token without a host block gives -1.
 * 3. The others are hits and misses under hisparse_load's LRU policy, over all the request's
 *    queries in order. The op copies the misses' rows.
 *
 * For example, take P = 2, host blocks [4, 7, 0], resident blocks [0, 0, 6], slot blocks [3, 1],
 * tags [-1, -1, 9, -1] and the order [0, 1, 2, 3]. The selection [5, 1, 2, -1] gives
 * [13, 2, 6, -1]: token 5 is resident, 1 is host row 9 and a hit, and 2 is host row 14, which
 * takes slot 0. The tags become [14, -1, 9, -1], and the order [1, 3, 0, 2].
 *
 * Outputs.
 * - `strided_locs` is for an attention kernel that reads the pool's memory as flat rows.
 * - Without an overflow, `valid_counts` is the number of a query's results that are not -1.
 * - hisparse_copy takes the plan as it is. A request's misses fill its first row, then the next.
 *   The plan is also this op's workspace: with one, a large batch makes its copies in the order of
 *   the host's addresses, which is faster.
 * - In `counters`, the later uses of a miss that queries share are hits, and resident tokens count
 *   nothing.
 *
 * Unusual input.
 * - A row whose request or state row is -1 is padding, which gives -1 and counts of 0. Any other
 *   outside the tables gives the same, and is a fault.
 * - If a request selects more than H distinct host rows, the misses that find no slot are
 *   overflows. None occurs if H >= Q K.
 * - A request's queries after its first Q get resident rows only. Their tokens on the host are
 *   overflows.
 * - The token of a slot whose block is outside the pool is an overflow. A miss that takes such a
 *   slot leaves -1 in its tag and in the plan.
 * - A table has no block for a negative token, or for one past its width. A resident or host block
 *   outside its pool counts as 0. A token other than -1 that has no block is a fault.
 * - An overflow is a fault unless `overflows` counts it.
 * - Bad LRU entries, repeated tags, or a state row that two runs of queries use make those results
 *   unspecified, but the kernel ends and stays in bounds. */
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
  /* P, the rows in a block */
  int64_t page_size;
} jitney_hisparse_invalidate_args;

/* Empties the slots of a paged load that hold rows of stale host blocks, in all layers.
 *
 * In each of the given requests, a tag t becomes -1 if stale_blocks[t / P] is not 0. A state row
 * of -1 is skipped, and a block past the end of `stale_blocks` is not stale. */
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

/* Makes the selections of a request's draft tokens resident, even if they outnumber its slots.
 *
 * H is the width of `slot_ages`, and the E extra slots are what `device_buffer_tokens` has beyond
 * that. A new request starts with ages of 0, and either token t in slot t < H or tags of -1. No
 * two of the first H slots may bear the same tag. The op never writes an extra slot: put each
 * draft in one before the call, with its tag, and copy accepted tokens to the host after it. Until
 * a request first misses, the op changes none of its tags, so an accepted token t < H can go in
 * slot t.
 *
 * The first rule that applies gives a column its result:
 * 1. A token outside [0, its query's length) gives -1.
 * 2. A token among its query's last E that is the tag of an extra slot gives the first such slot's
 *    row.
 * 3. A token that is the tag of a slot below H gives that slot's row. The slot is a hit, and the
 *    others are spare.
 * 4. A token whose host row is outside the pool gives -1.
 * 5. Any other token is a miss. It is copied once, and all its columns get the same row.
 *
 * Misses are numbered by their first columns, query after query. A hit's age becomes 0. A spare's
 * grows by 1, up to 30, and an empty slot's is 31. The victims are the oldest spares, with ties in
 * slot order, one for each miss. Miss m takes the m-th victim in slot order, with age 0. When the
 * spares run out, the other misses take the scratch rows in order, and miss again in the next
 * call. Every result holds its token's bytes until then. Equal calls on equal state give equal
 * results.
 *
 * For example, H = 4, the tags are [0, 1, 2, 3, 29, 30, 31, 32], and slot s has row 10 + s. Three
 * queries of lengths 31, 32 and 33 select [1, 7], [7, 31] and [32, 9]. They get [11, 10], [10, 16]
 * and [17, 12], and the first four tags become [7, 1, 9, 3].
 *
 * The plan's tensors are required, because from 8 requests on, and on GPUs before sm_90, a second
 * launch makes the copies from them. Calls on one stream can share them, and a shared layer can
 * replay them with hisparse_copy.
 *
 * A padded row, or one whose state row is outside the tables, gives 0 in every column and a count
 * of 0. A slot whose row is outside the device pool holds no token and takes none. A miss whose
 * scratch row is outside it gives -1, and has -1 on both sides of its plan entry. A result
 * of -1 is a fault, except for a token of -1 and in the columns past a query's length. */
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
  /* index [N]; each token's place; -1 is skipped */
  const jitney_tensor* out_cache_loc;
  /* optional: index [n]; location x stands for its entry x */
  const jitney_tensor* location_map;
  /* pools that share the locations; x is row x / num_shards; default 1 */
  int64_t num_shards;
  /* this pool's number; it takes x if x % num_shards equals it; default 0 */
  int64_t shard;
  /* non-zero: location 0, once mapped, marks padding and is skipped */
  int64_t skip_location_zero;
} jitney_store_mla_bf16_args;

/* Stores MLA latents and their RoPE values, unchanged, as KV rows.
 *
 * A token's location is mapped, skipped and sharded as in store_mla_fp8. */
JITNEY_API jitney_status jitney_store_mla_bf16(
    jitney_runtime* runtime, const jitney_store_mla_bf16_args* args, jitney_stream stream);

typedef struct jitney_norm_rope_store_index_k_args {
  size_t struct_size;
  /* bf16 [N, 128]; RoPE turns the first 64 values */
  const jitney_tensor* key;
  /* out: uint8 [pages, 132 * page_size] */
  const jitney_tensor* index_k_with_scale;
  /* index [N]; each token's place; -1 is skipped */
  const jitney_tensor* out_cache_loc;
  /* fp32 [128] */
  const jitney_tensor* weight;
  /* fp32 [128] */
  const jitney_tensor* bias;
  /* added to the norm's mean square; positive */
  double eps;
  /* fp32 [n, 64]; 32 cosines, then 32 sines */
  const jitney_tensor* cos_sin_cache;
  /* index [N]; each token's row of angles; -1 is skipped */
  const jitney_tensor* positions;
  /* tokens in a page, a power of two; default 64 */
  int64_t page_size;
  /* JITNEY_ROPE_PAIRS_* */
  int32_t rope_pairs;
  /* non-zero: a Hadamard transform follows the RoPE */
  int32_t hadamard;
} jitney_norm_rope_store_index_k_args;

/* Applies LayerNorm and RoPE to indexer keys, and stores them as FP8 in a paged cache.
 *
 * The bytes depend on the order of operations, which is SGLang's. All is fp32. To fold n sums, add
 * entry i + n/2 to entry i, and repeat until one is left. To rotate (a, b) by a cosine c and a
 * sine s, take a' = fma(a, c, -(b * s)) and b' = fma(a, s, b * c).
 *
 * 1. Add each 4 adjacent values from left to right, fold the 32 sums, and divide by 128. d is the
 *    key less that mean.
 * 2. In each 4, add the squares of d from left to right with fma, and fold.
 *    r = rsqrt(sum / 128 + eps).
 * 3. y = fma(d * r, weight, bias).
 * 4. Rotate the first 64 values. Angle i turns the values 2i and 2i + 1. If `rope_pairs` is
 *    "halves", it turns i and i + 32, and b' is fma(b, c, a * s).
 * 5. With `hadamard`, replace each (low, high) by (low + high, low - high) at the distances 1, 2,
 *    ... 64, and multiply by 128^-0.5.
 * 6. Round to bf16, and store as store_index_k does by default, except that a NaN becomes 448.
 *
 * rsqrt is the GPU's approximation, so a CPU's result may differ in a few bytes. */
JITNEY_API jitney_status jitney_norm_rope_store_index_k(
    jitney_runtime* runtime, const jitney_norm_rope_store_index_k_args* args, jitney_stream stream);

typedef struct jitney_norm_rope_store_mla_args {
  size_t struct_size;
  /* bf16 [N, 512]; RoPE turns the last 64 values, in adjacent pairs */
  const jitney_tensor* kv;
  /* out: any dtype */
  const jitney_tensor* kv_cache;
  /* index [N]; each token's place; -1 is skipped */
  const jitney_tensor* out_cache_loc;
  /* bf16 [512] */
  const jitney_tensor* weight;
  /* added to the norm's mean square; positive */
  double eps;
  /* fp32 [n, 32, 2]; each angle's cosine and sine */
  const jitney_tensor* freqs_cis;
  /* index [N]; each token's row of angles; -1 is skipped */
  const jitney_tensor* positions;
  /* P, a power of two, in the dsv4 layout; default what the shape shows */
  int64_t pool_page_size;
} jitney_norm_rope_store_mla_args;

/* Applies RMSNorm and RoPE to tokens, and stores them as KV rows in the dsv4 layout.
 *
 * The bytes depend on the order of operations, which is SGLang's. All is fp32, and folding,
 * rotating and rsqrt are as in norm_rope_store_index_k.
 *
 * 1. Take fma(x1, x1, x0 * x0) of each adjacent pair. Fold each run of 32 pairs, and then the 8
 *    results. r = rsqrt(sum / 512 + eps).
 * 2. y = (x * r) * weight.
 * 3. Quantise the first 448 values straight from fp32. Rotate the last 64 in adjacent pairs, and
 *    round them to bf16.
 *
 * A NaN is stored as 448, or among the bf16 values as NaN. A row's eighth scale byte is left as it
 * was, where store_mla_fp8 writes a zero. For a complex table of angles in PyTorch, pass
 * torch.view_as_real(freqs_cis). */
JITNEY_API jitney_status jitney_norm_rope_store_mla(
    jitney_runtime* runtime, const jitney_norm_rope_store_mla_args* args, jitney_stream stream);

#endif /* JITNEY_OPS_H */
