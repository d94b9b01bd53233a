/* A family that times candidates once for each problem, and keeps its choice in the cache. See
 * docs/guide/own_kernels.md.
 *
 * All functions here are thread-safe, except that destroying a tuned family must be the last call
 * on it and on its candidates. All may run during stream capture, which never tunes. */
#ifndef JITNEY_TUNING_H
#define JITNEY_TUNING_H

#include <jitney/family.h>

typedef struct jitney_tuned_family jitney_tuned_family;

typedef struct jitney_tuning_options {
  size_t struct_size;
  /* What is tuned: parameters of the family, and any others that only the launch uses. */
  const char* const* parameters;
  size_t parameter_count;
  /* Up to 4,096 rows, each with a value for each of `parameters`. The first row that can run gives
   * the outputs with which the others must agree. */
  const jitney_value* candidates;
  size_t candidate_count;
  /* The names of further values on which the choice depends, such as a matrix's rows. */
  const char* const* sizes;
  size_t size_count;
  /* Two floats agree if they differ by at most this share of the first one's magnitude plus that of
   * the output's typical element. By default it is 1e-10 for float64, 1e-4 for float32, 0.002 for
   * float16, 0.016 for bfloat16, and one step for float8. NaN equals NaN. Any other type of element
   * must be equal. */
  double tolerance;
} jitney_tuning_options;

/* It will not grow. */
typedef struct jitney_candidate {
  jitney_kernel* kernel;      /* do not destroy it */
  const jitney_value* values; /* its row, which like `kernel` lasts as long as the tuned family */
  size_t index;               /* of that row */
} jitney_candidate;

/* Enqueues the candidate's work on `stream`, and returns the status of that. While tuning,
 * JITNEY_ERROR_INVALID_ARGUMENT and JITNEY_ERROR_CUDA mean that the candidate does not fit, and
 * skip it. Any other failure ends the call with JITNEY_ERROR_CALLBACK. */
typedef jitney_status (*jitney_launch_fn)(void* user_data, const jitney_candidate* candidate,
                                          jitney_stream stream);

typedef struct jitney_tuned_launch_args {
  size_t struct_size;
  const jitney_value* problem; /* in the order of jitney_tuned_family_problem() */
  size_t problem_count;
  jitney_launch_fn launch;
  void* user_data;
  /* All that `launch` writes, as tensors with no gaps. Tuning copies them on the GPU, and restores
   * them whole after each trial, so nothing else may use them meanwhile. It also compares the
   * outputs, of which there must be one, and keeps three copies of them on the host. A trial fails
   * if a kernel gets other memory as a pointer that is not to const. */
  const jitney_tensor* const* outputs;
  size_t output_count;
  const jitney_tensor* const* scratch;
  size_t scratch_count;
} jitney_tuned_launch_args;

/* Copies `options`. The family must outlive the result, which runs on the family's GPU, or else on
 * the one that is current when it is first used. */
JITNEY_API jitney_status jitney_tuned_family_create(jitney_family* family,
                                                    const jitney_tuning_options* options,
                                                    jitney_tuned_family** tuned);

/* Accepts NULL. Launches and graphs that use its kernels stay valid. */
JITNEY_API void jitney_tuned_family_destroy(jitney_tuned_family* tuned);

/* The names of a problem's values: the family's parameters that are not tuned, and then the sizes.
 * They last as long as the tuned family. */
JITNEY_API jitney_status jitney_tuned_family_problem(jitney_tuned_family* tuned,
                                                     const char* const** names, size_t* count);

/* Calls `launch` with the problem's choice. If the cache has none, it first tunes, and so waits for
 * the stream. The trials leave no trace, even in a kernel's variables, of which they get
 * copies. Candidates that disagree are JITNEY_ERROR_INVALID_ARGUMENT. In strict mode and in a
 * capture, a missing choice is JITNEY_ERROR_NOT_CACHED. A call in which no candidate changes an
 * output gets the first, and decides nothing. */
JITNEY_API jitney_status jitney_tuned_family_launch(jitney_tuned_family* tuned,
                                                    const jitney_tuned_launch_args* args,
                                                    jitney_stream stream);

/* The problem's choice, or NULL if none has been made. It never tunes. Once it has found a choice,
 * it only compares the values. */
JITNEY_API jitney_status jitney_tuned_family_find(jitney_tuned_family* tuned,
                                                  const jitney_value* problem, size_t count,
                                                  const jitney_candidate** choice);

/* How the choice was made, as JSON, or JITNEY_ERROR_NOT_CACHED:
 *   {"gpu": "NVIDIA H200", "choice": {"threads": 256}, "candidates": [
 *     {"values": {"threads": 256}, "microseconds": 8.1, "runs": 65},
 *     {"values": {"threads": 2048}, "skipped": "block: expected at most ..."}]} */
JITNEY_API jitney_status jitney_tuned_family_report(jitney_tuned_family* tuned,
                                                    const jitney_value* problem, size_t count,
                                                    char** json);

#endif /* JITNEY_TUNING_H */
