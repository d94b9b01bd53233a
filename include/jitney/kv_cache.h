/* A model's whole KV cache in pinned host memory, with each request's hot rows on the GPU.
 * docs/guide/own_engine.md explains it, and docs/examples/request_life.c is a whole program.
 *
 * - One thread at a time may use a cache. Only creating and destroying one wait for the GPU.
 * - A call that finds no room fails with JITNEY_ERROR_OUT_OF_MEMORY, and changes nothing.
 * - Under graphs only the GPU knows a request's length. So calls take it from you, and the GPU
 *   checks it. A wrong one breaks the request, which can then only be released.
 * - What the GPU refuses gives rows of -1, and JITNEY_ERROR_BAD_DATA from a later call.
 * - A graph can capture a step's calls, and a read by rows. The other calls are refused during a
 *   capture. While a step is open, only store_prompt and read are allowed among them.
 * - Those other calls run in the order in which you make them, on whatever streams. A step of other
 *   requests may overlap them, but you must order a request's own steps against them. */
#ifndef JITNEY_KV_CACHE_H
#define JITNEY_KV_CACHE_H

#include <jitney/core.h>

typedef struct jitney_kv_cache jitney_kv_cache;

enum { JITNEY_KV_FP8 = 0, JITNEY_KV_BF16 = 1 };

/* A format has one value here and for the keys, and ue8m0 and mxfp8 have those of the ops'
 * JITNEY_SCALE_*, so that a constant from the wrong list is not taken for another format. */
enum {
  /* ue8m0 from sm_100 on, whose attention drops a scale's mantissa, and else the model's own */
  JITNEY_KV_SCALE_DEFAULT = 0,
  JITNEY_KV_SCALE_UE8M0 = 1,
  JITNEY_KV_SCALE_FP32 = 3
};

/* Whether the cache keeps index keys, and how it stores a key's scale. */
enum {
  JITNEY_KV_KEYS_NONE = 0,
  /* As fp32. On sm_10x it is refused, since DeepGEMM's releases read either form there. */
  JITNEY_KV_KEYS = 1,
  JITNEY_KV_KEYS_MXFP8 = 2, /* as its ue8m0 exponent, four times */
  JITNEY_KV_KEYS_FP32 = 3
};

typedef struct jitney_kv_cache_options {
  size_t struct_size;
  const char* config;      /* the model's config.json, or its folder */
  const char* config_json; /* or else its text */
  int64_t max_requests;    /* admitted at a time, parked ones included */
  int64_t max_length;      /* of a request, with its drafts; DeepSeek-V4 counts entries */
  int64_t queries;         /* the tokens that a step adds to a request; 1 by default */
  int64_t first_layer;     /* these two give a pipeline stage's layers; by default all */
  int64_t end_layer;

  int64_t host_tokens;   /* the host pool's size; by default enough for all requests */
  int64_t extent_tokens; /* in which it is handed out and shared: a power of two, by default 4096 */
  int64_t hot_buffer_size; /* the fewest slots of a running request; by default (queries + 1) K, or
                              max_length if less */
  /* Its GPU memory, but for 8 bytes for each token that a batch selects. Slots get what its tables
   * and index keys leave, and requests share those that are free. By default there are
   * hot_buffer_size slots for each of max_requests. */
  int64_t gpu_bytes;
  int64_t index_tokens; /* the size of the pools of index keys; by default host_tokens */
  int32_t index_keys;   /* JITNEY_KV_KEYS* */
  int32_t dtype;        /* JITNEY_KV_FP8 or JITNEY_KV_BF16 */
  int32_t scale_format; /* JITNEY_KV_SCALE_* */
  int32_t policy;       /* JITNEY_POLICY_* */
  jitney_device device; /* by default that of gpu_memory, or of the current context */

  /* Memory of your own, which must outlive the cache: uint8 vectors of at least the sizes that
   * jitney_kv_cache_sizes() gives. The host's starts a page, and the cache pins it if need be.
   * Its untouched pages must fit in free memory, so write to reserved huge pages first. */
  const jitney_tensor* host_memory;
  const jitney_tensor* gpu_memory;

  /* Tensor-parallel ranks may share one host_memory, which starts as zeros. They must have the same
   * options, and make the same calls. Rank 0 writes it, and their GPUs wait for each other. */
  int32_t rank;
  int32_t ranks;
  int64_t timeout_ms; /* after which such a wait is a fault; 5 minutes by default */
} jitney_kv_cache_options;

/* How much memory such a cache takes. It needs no GPU. */
JITNEY_API jitney_status jitney_kv_cache_sizes(const jitney_kv_cache_options* options,
                                               int64_t* host_bytes, int64_t* gpu_bytes);

/* Loads all of its kernels, so that no later call compiles. */
JITNEY_API jitney_status jitney_kv_cache_create(jitney_runtime* runtime,
                                                const jitney_kv_cache_options* options,
                                                jitney_stream stream, jitney_kv_cache** cache);

/* Its graphs may not be launched again. Accepts NULL, and may run during a capture. */
JITNEY_API void jitney_kv_cache_destroy(jitney_kv_cache* cache);

/* The next three structs are the library's. Later releases may append fields. */
typedef struct jitney_kv_layer {
  int64_t number; /* in the model, which is how calls name it */
  int64_t group;  /* the layers of a group attend to one selection */
  /* Its rows on the GPU, in pages of 64: uint8 [rows, 656 or 528], bf16 [rows, 576 or 512], or for
   * DeepSeek-V4 uint8 [pages, 37440]. The last page is zeros, for an index of -1 that wraps. A row
   * of 528 bytes has four fp32 scales, unlike FlashMLA's format of that size. */
  const jitney_tensor* pool;
  /* uint8 [pages, 64 x 132], as DeepGEMM's paged logits read them, or NULL if it has none */
  const jitney_tensor* index_keys;
  int32_t selects; /* whether it is the first of its group, whose load takes the selection */
} jitney_kv_layer;

typedef struct jitney_kv_cache_info {
  int64_t top_k;
  int64_t queries;
  int64_t hot_buffer_size; /* rounded up to whole pages */
  int64_t row_bytes;
  int64_t row_values; /* a latent's and the RoPE values */
  int64_t group_count;
  int64_t layer_count;
  const jitney_kv_layer* const* layers; /* those that select, or reuse a selection */
  /* int32 [max_requests + 1, pages]: each request's pages of index keys, and then a row for -1.
   * NULL without index keys. */
  const jitney_tensor* block_table;
  /* int64 [4], by JITNEY_COUNTER_*. A request that is on the GPU in full counts nothing. */
  const jitney_tensor* counters;
} jitney_kv_cache_info;

typedef struct jitney_kv_cache_state {
  int64_t free_requests; /* that can be admitted, by their numbers and the slots */
  int64_t free_host_tokens;
  int64_t free_index_tokens;
  const int64_t* slots; /* of each request number */
  const int64_t* hits;  /* of each group, up to the last step that has ended on the GPU */
  const int64_t* misses;
  /* The requests that a wrong length has broken, as far as the GPU has come. */
  const int64_t* broken;
  int64_t broken_count;
} jitney_kv_cache_state;

/* Valid for the cache's life. NULL for NULL. */
JITNEY_API const jitney_kv_cache_info* jitney_kv_cache_describe(const jitney_kv_cache* cache);

/* Valid until it is called again. NULL for NULL. */
JITNEY_API const jitney_kv_cache_state* jitney_kv_cache_status(jitney_kv_cache* cache);

/* ---- A request's life ---- */

/* Gives a new request's number, and reserves room for `max_length` tokens, by default the cache's.
 * Its prompt must then be stored in every layer. */
JITNEY_API jitney_status jitney_kv_cache_admit(jitney_kv_cache* cache, int64_t prompt_length,
                                               int64_t max_length, jitney_stream stream,
                                               int64_t* request);

/* Lets a request grow to `max_length`. */
JITNEY_API jitney_status jitney_kv_cache_reserve(jitney_kv_cache* cache, int64_t request,
                                                 int64_t max_length, jitney_stream stream);

/* Adds a prompt, such as the next turn or chunk, from `length` to `new_length`, and reserves room
 * for it. `length` may leave out tokens of the last step. */
JITNEY_API jitney_status jitney_kv_cache_extend(jitney_kv_cache* cache, int64_t request,
                                                int64_t length, int64_t new_length,
                                                jitney_stream stream);

/* Drops the tokens from `length` on, and keeps the reservation. It needs room for a copy of each
 * shared extent that may now be written. */
JITNEY_API jitney_status jitney_kv_cache_truncate(jitney_kv_cache* cache, int64_t request,
                                                  int64_t length, jitney_stream stream);

/* Gives a new request with the first `length` tokens of this one, which no step may replace from
 * now on. They share their full extents. `max_length` is by default the parent's reservation. */
JITNEY_API jitney_status jitney_kv_cache_fork(jitney_kv_cache* cache, int64_t request,
                                              int64_t length, int64_t max_length,
                                              jitney_stream stream, int64_t* child);

/* Frees a request's slots, and moves its index keys to the host. It keeps its number, and always
 * finds room. `length` may leave out tokens of the last step. */
JITNEY_API jitney_status jitney_kv_cache_park(jitney_kv_cache* cache, int64_t request,
                                              int64_t length, jitney_stream stream);

JITNEY_API jitney_status jitney_kv_cache_resume(jitney_kv_cache* cache, int64_t request,
                                                jitney_stream stream);

/* Unlike the others, it has done its work even if it returns an earlier call's fault. */
JITNEY_API jitney_status jitney_kv_cache_release(jitney_kv_cache* cache, int64_t request,
                                                 jitney_stream stream);

/* N tokens' values in one layer, all in bf16. */
typedef struct jitney_kv_tokens {
  size_t struct_size;
  int64_t layer;
  const jitney_tensor* k_nope;    /* [N, 512], or for DeepSeek-V4 [N, 448] */
  const jitney_tensor* k_rope;    /* [N, 64]; NULL or [N, 0] for a model without RoPE */
  const jitney_tensor* index_key; /* [N, 128], if the layer has index keys */
  /* Only in a step with one query: bool [N], the requests that get an entry. A compressed cache
   * does not add one in every step, and the others repeat their length. */
  const jitney_tensor* where;
} jitney_kv_tokens;

/* Stores tokens of the prompt that admit or extend began. `start` is the first one's position in
 * the request. Chunks may come in any order, until every layer has the whole prompt. */
JITNEY_API jitney_status jitney_kv_cache_store_prompt(jitney_kv_cache* cache, int64_t request,
                                                      int64_t start, const jitney_kv_tokens* tokens,
                                                      jitney_stream stream);

typedef struct jitney_kv_read_args {
  size_t struct_size;
  int64_t layer;
  /* [N, row_bytes] of uint8 for the rows as they are, or [N, row_values] of bf16 */
  const jitney_tensor* out;
  /* A request's tokens from `start` on, or those of `tokens`, integers [N]. They come from the
   * host, so they exclude an open step's. */
  int64_t request;
  int64_t start;
  const jitney_tensor* tokens;
  /* Or else rows of the layer's pool, integers [N], as a load gives them. */
  const jitney_tensor* rows;
} jitney_kv_read_args;

/* An index of -1 reads as zeros. */
JITNEY_API jitney_status jitney_kv_cache_read(jitney_kv_cache* cache,
                                              const jitney_kv_read_args* args,
                                              jitney_stream stream);

/* ---- A decode step: begin it, store and load each layer, and end it ---- */

typedef struct jitney_kv_step_args {
  size_t struct_size;
  const jitney_tensor* requests; /* integers [B] on the GPU; -1 is padding */
  /* Likewise, with this step's tokens. Each leaves no gap, and replaces only tokens of the
   * request's last step, such as rejected drafts. 0 is padding. */
  const jitney_tensor* lengths;
  const jitney_tensor* num_real_reqs; /* optional, int32 [1]: later rows are padding */
  /* By default the layers that reuse a selection are copied on a second stream. With this, a load
   * copies its whole group in one piece, which is faster if there is little to hide them behind. */
  int64_t no_side_stream;
} jitney_kv_step_args;

/* Rows of the step's batch. A call that takes one accepts NULL for the whole batch, and its tensors
 * have only the part's rows. */
typedef struct jitney_kv_part {
  int64_t first;
  int64_t count;
} jitney_kv_part;

/* Abandons a step that is still open. Steps run one at a time: an eager one follows the last, on
 * whatever stream, and one that overlaps a graph's is a fault. */
JITNEY_API jitney_status jitney_kv_step_begin(jitney_kv_cache* cache,
                                              const jitney_kv_step_args* args,
                                              jitney_stream stream);

/* Stores the new tokens, of which each row has `queries`. */
JITNEY_API jitney_status jitney_kv_step_store(jitney_kv_cache* cache, const jitney_kv_part* part,
                                              const jitney_kv_tokens* tokens, jitney_stream stream);

/* For stores of your own: fills int64 [B x queries] with the new tokens' places in the pools, and
 * in those of index keys, or with -1. Either may be NULL. Taking them counts as storing every
 * layer. */
JITNEY_API jitney_status jitney_kv_step_locations(jitney_kv_cache* cache, const jitney_tensor* rows,
                                                  const jitney_tensor* index_keys,
                                                  jitney_stream stream);

typedef struct jitney_kv_load_args {
  size_t struct_size;
  int64_t layer;
  /* int32 [B, K] or [B, queries, K], with -1 in any column. A layer that reuses a selection gives
   * neither: its rows are those of its group's first. */
  const jitney_tensor* tokens;
  const jitney_tensor* rows; /* likewise; receives each token's row in the layer's pool, or -1 */
} jitney_kv_load_args;

/* Brings a layer's selection to the GPU. Every layer calls it before its attention. */
JITNEY_API jitney_status jitney_kv_step_load(jitney_kv_cache* cache, const jitney_kv_part* part,
                                             const jitney_kv_load_args* args, jitney_stream stream);

/* The same in two calls. The copies run on a second stream, beside your work between them. */
JITNEY_API jitney_status jitney_kv_step_start_load(jitney_kv_cache* cache,
                                                   const jitney_kv_part* part,
                                                   const jitney_kv_load_args* args,
                                                   jitney_stream stream);
JITNEY_API jitney_status jitney_kv_step_wait(jitney_kv_cache* cache, const jitney_kv_part* part,
                                             int64_t layer, jitney_stream stream);

typedef struct jitney_kv_attend_args {
  size_t struct_size;
  int64_t layer;
  const jitney_tensor* rows; /* as for a load of the whole batch */
  /* Each enqueues its work on the call's stream, and returns 0 or else stops the call. `select` is
   * called only for a layer that selects. Its tokens must stay valid until the next callback. */
  int32_t (*select)(void* user_data, jitney_kv_part part, const jitney_tensor** tokens);
  int32_t (*attend)(void* user_data, jitney_kv_part part);
  void* user_data;
  int64_t parts; /* by default as many as the misses that such a batch can expect are worth */
} jitney_kv_attend_args;

/* Selects, loads and attends in parts of the batch, so that one part's copies run beside the
 * others' indexer and attention. */
JITNEY_API jitney_status jitney_kv_step_attend(jitney_kv_cache* cache,
                                               const jitney_kv_attend_args* args,
                                               jitney_stream stream);

/* Backs the new tokens up. The step is abandoned instead if a layer stored none, which is a fault,
 * or has not waited for the rows of its group's load, which is JITNEY_ERROR_STATE. */
JITNEY_API jitney_status jitney_kv_step_end(jitney_kv_cache* cache, jitney_stream stream);

/* Closes a step, if one is open, without its tokens. The next must repeat its lengths. */
JITNEY_API jitney_status jitney_kv_step_abandon(jitney_kv_cache* cache, jitney_stream stream);

#endif /* JITNEY_KV_CACHE_H */
