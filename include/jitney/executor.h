/* The graph-bucketing executor. It captures a step function once for each bucket; a step then
 * chooses the bucket, copies and pads the inputs, and replays. See docs/guide/graphs.md.
 *
 * One thread at a time may use an executor, and its callbacks may not drive it; only voting and
 * choosing are thread-safe. A `stream` that is being captured is refused. All of an executor's
 * streams must be of one context. Steps run in the order of the calls, whichever they are on. But
 * a step does not wait for your own reads of the last result on another stream, unless you follow
 * them with jitney_executor_fence().
 *
 * An executor stays in the context of its first call that needs a GPU. If that is not the GPU's
 * primary context, make it current for every call. That holds for a green context too, or the
 * graphs are captured for the whole GPU. */
#ifndef JITNEY_EXECUTOR_H
#define JITNEY_EXECUTOR_H

#include <jitney/core.h>

typedef struct jitney_executor jitney_executor;

/* The same type as CUgraph and cudaGraph_t. */
typedef struct CUgraph_st* jitney_graph;

/* What the size of one axis of a tensor follows. */
enum {
  JITNEY_VARIES_NEVER = 0,
  JITNEY_VARIES_WITH_SEQUENCES = 1,
  JITNEY_VARIES_WITH_TOKENS = 2,
  JITNEY_VARIES_RAGGED = 3 /* inputs: any length, then one entry for each padded token */
};

/* What fills the part of a static buffer that an input leaves. There is no default. */
enum {
  JITNEY_PAD_VALUE = 1,
  JITNEY_PAD_REPEAT_LAST = 2, /* for cumulative offsets whose padded rows are empty */
  JITNEY_PAD_COUNT_UP = 3,    /* integers: each entry is the one before plus `pad_value` */
  JITNEY_PAD_KEEP = 4         /* nothing is written there */
};

/* A step with no tokens pads a persistent input that has a varying axis, even if it is left out.
 * A buffer on the host changes during the step's call, so no graph may read it. */
enum {
  JITNEY_INPUT_OPTIONAL = 1, /* a step may pass NULL, and the static buffer is then all padding */
  JITNEY_INPUT_ON_HOST = 2,  /* the static buffer is host memory, for planning before a launch */
  JITNEY_INPUT_TAKES_INT64 = 4, /* for int32, on the GPU; a value that does not fit is bad data */
  JITNEY_INPUT_PERSISTENT = 8   /* optional, but NULL leaves the static buffer as it is */
};

/* Declares an input or an output. An input must have the step's own size on a varying axis, and
 * may be smaller than its buffer on the others. It may have padding or gaps along at most
 * three axes. */
typedef struct jitney_tensor_spec {
  size_t struct_size;
  const char* name;
  /* On an axis that follows sequences or tokens, the entries beyond their count: usually 0, and 1
   * for cumulative offsets. On a ragged axis, the capacity. Unused for a caller's own buffers. */
  const int64_t* shape;
  int32_t ndim;
  jitney_dtype dtype;
  int32_t varies;    /* JITNEY_VARIES_* */
  int32_t axis;      /* the one that varies */
  int32_t flags;     /* JITNEY_INPUT_* */
  int32_t pad;       /* inputs: JITNEY_PAD_* */
  int64_t pad_value; /* for a floating-point dtype, its bits */
  /* Unless 0, an int32 input holds slots in pages of this size, and a real one in the page of
   * `pad_value` is bad data. A ragged input is checked when it has more entries than tokens. */
  int64_t pad_page_size;
} jitney_tensor_spec;

/* The decode preset's inputs, with T the step's tokens. They come before all others. */
enum {
  JITNEY_DECODE_INPUT_IDS = 0,              /* [T]; padded with 0 */
  JITNEY_DECODE_POSITIONS = 1,              /* [T]; 0 */
  JITNEY_DECODE_SLOT_MAPPING = 2,           /* [T]; pad_slot */
  JITNEY_DECODE_PAGED_KV_INDPTR = 3,        /* [T + 1]; counts up */
  JITNEY_DECODE_PAGED_KV_INDICES = 4,       /* exactly the pages that indptr spans; pad_page */
  JITNEY_DECODE_PAGED_KV_LAST_PAGE_LEN = 5, /* [T]; 1 */
  JITNEY_DECODE_QO_INDPTR = 6,              /* optional [T + 1]; counts up */
  JITNEY_DECODE_Q_CU_SEQ_LENS = 7,          /* optional [T + 1]; counts up */
  JITNEY_DECODE_KV_CU_SEQ_LENS = 8,         /* optional [T + 1]; counts up */
  JITNEY_DECODE_KV_SEQ_LENS_HOST = 9,       /* optional [T], on the host; 1 */
  JITNEY_DECODE_INPUT_COUNT = 10
};

/* Paged-attention decode. The inputs are int32 or, on the GPU, int64. The buffer of
 * paged_kv_indices holds ceil(max_model_len / page_size) pages for each token of the top bucket. */
typedef struct jitney_decode_preset {
  size_t struct_size;
  int64_t page_size;           /* default 1 */
  int32_t pad_slot;            /* padded rows write this KV slot and read this page, */
  int32_t pad_page;            /*   so a real token in the slot's page is bad data */
  jitney_dtype token_dtype;    /* of input_ids; default int32 */
  jitney_dtype position_dtype; /* of positions; default int32 */
} jitney_decode_preset;

/* What one data-parallel rank tells the others: gather it as three int64. It will not grow. */
typedef struct jitney_vote {
  int64_t tokens; /* 0 is an idle rank, which has no say */
  int64_t variant;
  int64_t can_replay; /* non-zero: decoding, and able to replay */
} jitney_vote;

/* Why a step does not replay; a CUDA error is never such a reason. Later releases may add values.
 * An eager run has the step's own size, but with NOT_CAPTURED it is padded to the bucket's. With
 * NOT_REPLAYABLE, the inputs also keep their own widths. */
enum {
  JITNEY_FALLBACK_NONE = 0,
  JITNEY_FALLBACK_NOT_REPLAYABLE = 1, /* a rank cannot: it prefills, or a context is too long */
  JITNEY_FALLBACK_MIXED_VARIANTS = 2, /* ranks ask for different variants */
  JITNEY_FALLBACK_OVER_CAPACITY = 3,  /* there are more sequences than a rank holds */
  JITNEY_FALLBACK_UNEVEN_TOKENS = 4,  /* a count is no multiple of the tokens per sequence */
  JITNEY_FALLBACK_NOT_CAPTURED = 5    /* there is a bucket, but no graph yet; never in a choice */
};

/* It will not grow. With a fallback, the sizes are 0 and the index is -1. */
typedef struct jitney_choice {
  int64_t variant;
  int64_t bucket; /* in sequences */
  int64_t tokens;
  int32_t index;    /* of the bucket in the ladder */
  int32_t fallback; /* JITNEY_FALLBACK_* */
} jitney_choice;

enum {
  JITNEY_PHASE_WARMUP = 1, /* runs now, with no real rows */
  JITNEY_PHASE_CAPTURE = 2,
  JITNEY_PHASE_EAGER = 3,
  JITNEY_PHASE_REPLAY = 4 /* a step function sees it only for graphs that it replays itself */
};

/* The tensors and sizes of one step. It is the executor's, and lasts until its next step, capture
 * or adoption. */
typedef struct jitney_frame {
  size_t struct_size;
  /* In the order of their declarations. An entry is NULL if the bucket has no such buffer, or if
   * a step with no bucket left an optional input out. */
  const jitney_tensor* const* inputs;  /* padded */
  const jitney_tensor* const* outputs; /* padded, for the step function to write */
  const jitney_tensor* const* results; /* the outputs, cut to the real size */
  const jitney_tensor* real_sequences; /* int32 [1] on the GPU, for kernels to read */
  const jitney_tensor* real_tokens;    /* likewise */
  const jitney_vote* votes; /* in a bucket, its tokens and 1 for each rank; none with one rank */
  size_t vote_count;
  jitney_stream stream;
  int64_t variant;
  int64_t sequences; /* padded */
  int64_t tokens;    /* padded */
  int32_t phase;     /* JITNEY_PHASE_* */
  int32_t fallback;  /* JITNEY_FALLBACK_* */
} jitney_frame;

/* Enqueues one step on frame->stream. Any result but 0 fails the call with JITNEY_ERROR_CALLBACK,
 * and with the message of a jitney call that failed inside. */
typedef int32_t (*jitney_step_fn)(void* user_data, const jitney_frame* frame);

enum {
  JITNEY_HOOK_BEFORE_WARMUP = 1,
  JITNEY_HOOK_AFTER_WARMUP = 2,
  JITNEY_HOOK_BEFORE_CAPTURE = 3,
  JITNEY_HOOK_AFTER_CAPTURE = 4
};

/* Runs around each bucket's warm-up and capture, while the stream is not capturing. An "after"
 * runs even if the step function failed. Ignore events that you do not know. */
typedef int32_t (*jitney_hook_fn)(void* user_data, int32_t event, const jitney_frame* frame);

/* With capture on first use, a variant's first step warms up all its buckets, and each is captured
 * when a step needs it. That step's inputs are copied before the warm-up, so they may be earlier
 * results. A persistent input that varies and is left out becomes padding.
 *
 * Executors that share a buffer, through the registry or by adopting it, run their steps in order,
 * also across threads. If one stages between another's stage and launch, that launch is refused. */
enum {
  JITNEY_EXECUTOR_EAGER_FALLBACK = 1,       /* run what cannot replay, instead of refusing it */
  JITNEY_EXECUTOR_CAPTURE_ON_FIRST_USE = 2, /* only with one rank */
  JITNEY_EXECUTOR_SHARE_INPUTS =
      4, /* take the required inputs' buffers from the registry (buffer.h) */
  /* The caller runs a step that has no bucket, on its own tensors. Stepping or staging it only
   * counts the fallback: that reads no inputs, needs no GPU, and gives a NULL frame. */
  JITNEY_EXECUTOR_CALLER_FALLBACK = 8
};

typedef struct jitney_executor_options {
  size_t struct_size;
  const jitney_tensor_spec* inputs;
  size_t input_count;
  const jitney_tensor_spec* outputs;
  size_t output_count;
  const jitney_decode_preset* decode; /* optional */
  const int64_t* buckets; /* in sequences; default the decode ladder of a replica's capacity */
  size_t bucket_count;
  int64_t max_batch;     /* over all ranks; default the top bucket for each */
  int64_t max_model_len; /* default no limit, or 8192 with the decode preset */
  int64_t dp_size;       /* default 1 */
  int64_t dp_rank;
  int64_t decode_batch_size_limit; /* caps a replica's ceil(max_batch / dp_size) sequences */
  int64_t num_decoding_tokens;     /* per sequence; default 1 */
  /* Optional: replaces num_decoding_tokens for the variants 0, 1, ..., as draft lengths need. */
  const int64_t* variant_tokens;
  size_t variant_tokens_count;
  jitney_step_fn step; /* optional if all graphs are adopted */
  jitney_hook_fn hook; /* optional */
  void* user_data;
  jitney_stream capture_stream; /* for warm-up and capture; default a private one */
  int64_t warmup_runs;          /* for each bucket; default 1 */
  /* {JITNEY_DEVICE_CUDA, ordinal}. By default the first call that needs a GPU decides: it takes the
   * device of its thread's context, or GPU 0. */
  jitney_device device;
  int64_t flags; /* JITNEY_EXECUTOR_* */
} jitney_executor_options;

/* Copies the options, and touches no GPU. The executor may outlive `runtime`. */
JITNEY_API jitney_status jitney_executor_create(jitney_runtime* runtime,
                                                const jitney_executor_options* options,
                                                jitney_executor** executor);

/* Waits for the last step, and frees the graphs and buffers. Accepts NULL. Call it before you
 * destroy an NCCL communicator, which waits for every graph that captured it. */
JITNEY_API void jitney_executor_destroy(jitney_executor* executor);

/* The inputs' declarations in order, the decode preset's included, for a caller who brings its own
 * buffers. It is JSON, to free with jitney_string_free(), and names constants in lower case.
 *   {"inputs": [{"name": "qo_indptr", "dtype": "int32", "shape": [1], "varies": "tokens",
 *    "axis": 0, "optional": true, "on_host": false, "takes_int64": true, "pad": "count_up",
 *    "pad_value": 1, "pad_page_size": 0}, ...]} */
JITNEY_API jitney_status jitney_executor_inputs(const jitney_executor* executor, char** json);

/* Warms up all buckets of `variants` (none: variant 0) that have no graph, then captures them,
 * largest first. It starts after the work on `stream`, and returns when all is done. Name all
 * variants in one call, since a later warm-up could move a workspace that an earlier graph uses.
 *
 * In a warm-up the real counts are 0, and each required input is all padding. It really runs your
 * kernels, so restore in the hook any state that they advance. Capture is thread-local, so other
 * threads may allocate and query meanwhile. A kernel that is captured on a stream with a priority
 * keeps it, and a graph with no such kernel takes the priority of the stream that launches it.
 *
 * If the step function fails, synchronises, or forks a stream and does not join it, the call
 * reports the first error and keeps none of these graphs. It may then be called again. */
JITNEY_API jitney_status jitney_executor_capture(jitney_executor* executor, const int64_t* variants,
                                                 size_t variant_count, jitney_stream stream);

typedef struct jitney_adopt_args {
  size_t struct_size;
  int64_t bucket; /* a rung of the ladder */
  int64_t variant;
  /* The bucket's static buffers, one for each declaration, or NULL for the executor's own. The
   * views are copied, and must not overlap. An optional input or an output that this bucket lacks
   * is NULL. */
  const jitney_tensor* const* inputs;
  const jitney_tensor* const* outputs;
  jitney_graph graph;     /* optional: without it, the executor captures into these buffers */
  int64_t replay_in_step; /* non-zero, instead of `graph`: the step function replays its own */
} jitney_adopt_args;

/* Gives a bucket the caller's buffers, the caller's graph, or both, in place of what it had. Keep
 * the graph and the memory alive until the executor is destroyed or the bucket is adopted anew.
 * The executor copies the graph, adds the staging kernel, and replays the copy.
 * A graph with memory or conditional nodes cannot be copied, so staging gets a launch of its own.
 * It can have only one executable: give it to one bucket, and do not instantiate it yourself. */
JITNEY_API jitney_status jitney_executor_adopt(jitney_executor* executor,
                                               const jitney_adopt_args* args);

/* The op `stage`, which prewarming a model and recordings include, copies and pads up to 9 inputs
 * as the graph's first node. Each further 9 cost a launch. Host inputs pass through a pinned ring
 * of 1 MiB, or of four times the largest step's bytes if that is more. A step waits when the GPU is
 * a whole ring behind.
 *
 * The static buffers are allocated once, for the largest bucket, and every graph uses their first
 * rows. A step is cheapest when its inputs are on the GPU, with the same addresses and sizes as in
 * that bucket's last step, because the graph then needs no update. */
typedef struct jitney_step_args {
  size_t struct_size;
  /* One for each declaration, on the executor's GPU or on the host, with any strides. If one does
   * not fit its declaration, the step is refused and nothing is written. Host memory need not be
   * pinned, and may be reused as soon as the call returns. An idle step (no tokens) may leave any
   * or all out. One that lies in a static buffer, as an earlier result may, is copied aside first,
   * which costs a launch. */
  const jitney_tensor* const* inputs;
  size_t input_count;
  int64_t tokens;
  int64_t sequences; /* default tokens / num_decoding_tokens, rounded up */
  int64_t variant;
  int64_t eager;            /* non-zero: this step must not replay, as when it is a prefill */
  int64_t longest_context;  /* optional: above max_model_len, the step does not replay */
  const jitney_vote* votes; /* with several ranks: those of all, in the order of the ranks */
  size_t vote_count;
  int64_t bucket; /* optional: use this rung, and make no choice. The step must be able to replay */
} jitney_step_args;

/* This rank's part of `votes`. Reads neither the inputs nor the votes, and needs no GPU. */
JITNEY_API jitney_status jitney_executor_vote(const jitney_executor* executor,
                                              const jitney_step_args* args, jitney_vote* vote);

/* What the step would do. It depends on the options and the votes alone, so all ranks get the
 * same answer. Reads no inputs, and needs no GPU. Refuses the wrong number of votes, negative
 * ones, and an own vote that contradicts the step. */
JITNEY_API jitney_status jitney_executor_choose(const jitney_executor* executor,
                                                const jitney_step_args* args,
                                                jitney_choice* choice);

/* Chooses, stages and launches. `frame`, unless NULL, receives the step's frame. */
JITNEY_API jitney_status jitney_executor_step(jitney_executor* executor,
                                              const jitney_step_args* args, jitney_stream stream,
                                              const jitney_frame** frame);

/* Chooses, and enqueues the copying and padding alone. The bucket needs no graph yet, so an idle
 * step with `bucket` set yields padded buffers to capture a graph with. */
JITNEY_API jitney_status jitney_executor_stage(jitney_executor* executor,
                                               const jitney_step_args* args, jitney_stream stream,
                                               const jitney_frame** frame);

/* Runs the step that was staged last, once. Its frame stays the same object. */
JITNEY_API jitney_status jitney_executor_launch(jitney_executor* executor, jitney_stream stream);

/* Puts `stream` in the order of the steps: later steps wait for the work that it has so far, such
 * as your own reads of a result, and its further work waits for the earlier steps. */
JITNEY_API jitney_status jitney_executor_fence(jitney_executor* executor, jitney_stream stream);

/* Enqueues a copy of one of the last step's results. `destination` has the result's shape; on the
 * host it must be dense. */
JITNEY_API jitney_status jitney_executor_copy_result(jitney_executor* executor, size_t output,
                                                     const jitney_tensor* destination,
                                                     jitney_stream stream);

/* JSON, to free with jitney_string_free(). `jitney buckets fit` reads it.
 *   {"steps": 3, "graphs": 2, "capture_ms": 9.5, "static_bytes": 4096, "refused": 0,
 *    "buckets": [{"size": 4, "steps": 0, "padded_rows": 0}, {"size": 8, "steps": 2,
 *    "padded_rows": 6}], "fallbacks": {"over_capacity": 1, ...}, "sizes": [[5, 2], [9, 1]]} */
JITNEY_API jitney_status jitney_executor_statistics(const jitney_executor* executor, char** json);

#endif /* JITNEY_EXECUTOR_H */
