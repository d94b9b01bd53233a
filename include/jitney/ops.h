/* The built-in ops. docs/ops.md defines their results.
 *
 * Each function checks its arguments and enqueues one kernel on `stream`, which must be of the GPU
 * that holds the tensors. Its first use with a set of parameters loads or compiles that kernel. All
 * are thread-safe and may run during stream capture. The tensor structs are read only during the
 * call; the memory that they describe must stay valid until the kernel has run.
 *
 * Tensors are on the GPU unless their comment says otherwise, and optional ones may be NULL.
 * An "index" tensor is int32 or int64. */
#ifndef JITNEY_OPS_H
#define JITNEY_OPS_H

#include <jitney/core.h>

enum {
  JITNEY_SCALE_FP32 = 0,
  JITNEY_SCALE_UE8M0 = 1 /* rounded up to a power of two */
};

enum {
  JITNEY_ROUNDING_RECIPROCAL = 0, /* x * (1 / scale) */
  JITNEY_ROUNDING_DIVIDE = 1      /* x / scale */
};

/* How a KV pool holds its rows. */
enum {
  JITNEY_LAYOUT_LINEAR = 0, /* row i starts at byte i * item_size_bytes */
  JITNEY_LAYOUT_DSV4 = 1    /* pages of 37,440 bytes: 64 x 576 value bytes, 64 x 8 scale bytes */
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
  const jitney_tensor* key;                /* bf16, fp16 or fp32 [N, 128] */
  const jitney_tensor* index_k_with_scale; /* out: uint8 [pages, 132 * page_size] */
  const jitney_tensor* out_cache_loc;      /* index [N] */
  int64_t page_size;                       /* a power of two; default 64 */
  int32_t scale_format;                    /* JITNEY_SCALE_* */
  int32_t rounding;                        /* JITNEY_ROUNDING_* */
} jitney_store_index_k_args;

/* Quantises indexer keys to FP8 and stores them, with their scales, in a paged cache. */
JITNEY_API jitney_status jitney_store_index_k(jitney_runtime* runtime,
                                              const jitney_store_index_k_args* args,
                                              jitney_stream stream);

typedef struct jitney_gather_index_k_args {
  size_t struct_size;
  const jitney_tensor* index_k_with_scale; /* uint8 [pages, 132 * page_size] */
  const jitney_tensor* block_table;        /* int32 [B, pages of the longest sequence] */
  const jitney_tensor* cu_seq_lens;        /* int32 [B + 1] */
  const jitney_tensor* key_out;            /* out: uint8 or e4m3 [T, 128] */
  const jitney_tensor* scale_out;          /* out: fp32 [T] or [T, 1], or uint8 [T, 4] */
  int64_t page_size;                       /* a power of two; default 64 */
} jitney_gather_index_k_args;

/* Copies sequences out of the indexer's paged cache into dense rows. */
JITNEY_API jitney_status jitney_gather_index_k(jitney_runtime* runtime,
                                               const jitney_gather_index_k_args* args,
                                               jitney_stream stream);

typedef struct jitney_store_mla_fp8_args {
  size_t struct_size;
  const jitney_tensor* k_nope;        /* bf16 [N, 512], or [N, 448] for the DSV4 layout */
  const jitney_tensor* k_rope;        /* bf16 [N, 64] */
  const jitney_tensor* kv_cache;      /* out: any dtype, dense; linear rows have 656 bytes */
  const jitney_tensor* out_cache_loc; /* index [N] */
  int32_t layout;                     /* JITNEY_LAYOUT_* */
  int32_t scale_format;               /* JITNEY_SCALE_*; the DSV4 layout always has powers of two */
} jitney_store_mla_fp8_args;

/* Quantises MLA latents to FP8 and stores them, with their scales and RoPE values, as KV rows. */
JITNEY_API jitney_status jitney_store_mla_fp8(jitney_runtime* runtime,
                                              const jitney_store_mla_fp8_args* args,
                                              jitney_stream stream);

typedef struct jitney_hisparse_load_args {
  size_t struct_size;
  const jitney_tensor* top_k_tokens;         /* int32 [B, K] or [B, Q, K] */
  const jitney_tensor* top_k_device_locs;    /* out: int32, of the same shape */
  const jitney_tensor* req_pool_indices;     /* index [B] */
  const jitney_tensor* seq_lens;             /* index [B] */
  const jitney_tensor* device_buffer_tokens; /* in and out: int32 [R, >= H] */
  const jitney_tensor* device_buffer_locs;   /* int32 [R, >= H + Q] */
  const jitney_tensor* lru_slots;            /* in and out: int16 [R, H] */
  const jitney_tensor* host_cache_locs;      /* int64 [R, max length] */
  const jitney_tensor* host_cache;           /* any dtype, dense, in pinned host memory */
  const jitney_tensor* device_buffer;        /* out: any dtype, dense */
  const jitney_tensor* num_real_reqs;        /* optional: int32 [1], read when the kernel runs */
  const jitney_tensor* host_cache_v;         /* optional: a second pair of pools with the same */
  const jitney_tensor* device_buffer_v;      /*   rows, for models with separate K and V */
  const jitney_tensor* miss_src;             /* optional out, the plan: int64 [B, >= Q K], */
  const jitney_tensor* miss_dst;             /*   int32 [B, >= Q K] */
  const jitney_tensor* miss_count;           /*   and int32 [B] */
  const jitney_tensor* counters;             /* optional, added to: int64 [4], JITNEY_COUNTER_* */
  int64_t item_size_bytes;                   /* of a linear row; the DSV4 layout ignores it */
  int64_t num_top_k;                         /* K; default the last size of top_k_tokens */
  int64_t hot_buffer_size;                   /* H; default the last size of lru_slots */
  int32_t layout;                            /* JITNEY_LAYOUT_* */
  int32_t skip_io;                           /* non-zero: resolve, but copy nothing */
} jitney_hisparse_load_args;

/* Makes the selected tokens resident in each request's LRU buffer, and says where they are. */
JITNEY_API jitney_status jitney_hisparse_load(jitney_runtime* runtime,
                                              const jitney_hisparse_load_args* args,
                                              jitney_stream stream);

typedef struct jitney_hisparse_copy_args {
  size_t struct_size;
  const jitney_tensor* miss_src;      /* int64 [B, n] */
  const jitney_tensor* miss_dst;      /* int32 [B, n] */
  const jitney_tensor* miss_count;    /* int32 [B] */
  const jitney_tensor* num_real_reqs; /* optional; this and the pools are as in the load */
  const jitney_tensor* host_cache;
  const jitney_tensor* device_buffer;
  const jitney_tensor* host_cache_v;
  const jitney_tensor* device_buffer_v;
  int64_t item_size_bytes;
  int32_t layout;
  int32_t num_blocks; /* the most SMs to use; default 4 */
} jitney_hisparse_copy_args;

/* Makes the copies that a load recorded, between another layer's pools. */
JITNEY_API jitney_status jitney_hisparse_copy(jitney_runtime* runtime,
                                              const jitney_hisparse_copy_args* args,
                                              jitney_stream stream);

typedef struct jitney_hisparse_transfer_args {
  size_t struct_size;
  /* uint64 or int64 [layers]: where the GPU finds each pool, aligned to 16 bytes. For a pinned
   * pool, that is what cuMemHostGetDevicePointer() gives. */
  const jitney_tensor* src_ptrs;
  const jitney_tensor* dst_ptrs;
  const jitney_tensor* src_indices; /* index [N] */
  const jitney_tensor* dst_indices; /* index [N] */
  int64_t item_size_bytes;
  int64_t src_rows; /* rows in each pool; with 0, only negative indices are skipped */
  int64_t dst_rows;
  int32_t layout;
  int32_t num_blocks; /* the most SMs to use; default all */
} jitney_hisparse_transfer_args;

/* Copies the same rows in every layer, to the host or from it. */
JITNEY_API jitney_status jitney_hisparse_transfer(jitney_runtime* runtime,
                                                  const jitney_hisparse_transfer_args* args,
                                                  jitney_stream stream);

typedef struct jitney_hisparse_reset_args {
  size_t struct_size;
  const jitney_tensor* req_pool_indices; /* index [B] */
  const jitney_tensor* seq_lens;         /* index [B] to admit the requests; NULL to release them */
  const jitney_tensor* device_buffer_tokens; /* out: int32 [R, >= H] */
  const jitney_tensor* lru_slots;            /* out: int16 [R, H] */
  int64_t hot_buffer_size;                   /* H; default the last size of lru_slots */
} jitney_hisparse_reset_args;

/* Sets requests' state rows up, or clears them. */
JITNEY_API jitney_status jitney_hisparse_reset(jitney_runtime* runtime,
                                               const jitney_hisparse_reset_args* args,
                                               jitney_stream stream);

#endif /* JITNEY_OPS_H */
