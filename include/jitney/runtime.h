/* The runtime: settings, the caches and the log. docs/reference/cache.md describes the files, and
 * docs/reference/tool.md the manifests. The reports are those that the tool prints with --json.
 *
 * All functions here are thread-safe, except that destroying a runtime must be the last call on
 * it. None enqueues any work, so all may run during stream capture. Text returned through a
 * `char**` is the caller's, to free with jitney_string_free(). Paths that pass through JSON, as
 * those of prewarming do, must be UTF-8; from inside a folder with another name, use relative ones.
 *
 * fork() waits for running compiles. The child holds no lock, compiles a queued kernel when it asks
 * for it, and can use CUDA if its parent had not. exit() ends nvcc, waits for NVRTC, and drops
 * queued ones. It is unsafe only on a thread other than the main one, while some thread is inside
 * the call that starts the process's first compile for a target. */
#ifndef JITNEY_RUNTIME_H
#define JITNEY_RUNTIME_H

#include <jitney/core.h>

enum {
  JITNEY_LOG_WARNING = 1, /* the call goes on, but someone should look */
  JITNEY_LOG_INFO = 2     /* a kernel was compiled or read from disk */
};

/* Runs only on a thread that is inside a call of jitney's, possibly on several at once. Messages
 * of background work wait for the next such call that looks for a kernel. */
typedef void (*jitney_log_fn)(void* user_data, int32_t level, const char* message);

enum { JITNEY_SWITCH_DEFAULT = 0, JITNEY_SWITCH_ON = 1, JITNEY_SWITCH_OFF = 2 };

/* A field left at zero takes the environment variable in its comment, then the default. */
typedef struct jitney_runtime_options {
  size_t struct_size;
  /* JITNEY_CACHE_DIR; $XDG_CACHE_HOME/jitney or ~/.cache/jitney. "none" writes nothing to disk. */
  const char* cache_dir;
  /* JITNEY_CACHE_LAYERS: read-only caches under the writable one, separated by colons. */
  const char* cache_layers;
  /* JITNEY_NVRTC: the path of libnvrtc.so or of its folder, or "none". By default it is the first
   * NVRTC whose cubins the driver can load, among:
   * 1. a copy that the process has loaded already, such as PyTorch's;
   * 2. NVIDIA's wheels in the site-packages that holds jitney;
   * 3. the library's run path, LD_LIBRARY_PATH and the system's library folders;
   * 4. CUDA_HOME, CUDA_PATH and CONDA_PREFIX;
   * 5. the loader's cache, /usr/local/cuda and /opt/cuda. */
  const char* nvrtc_path;
  /* JITNEY_TOOLKIT_INCLUDE: the folders of CUDA's headers, or "none". By default they are searched
   * for, first beside that NVRTC. If a header is missing, the error and the diagnosis name the
   * package that holds it. */
  const char* toolkit_include;
  /* JITNEY_RECORD: a manifest, to which each kernel is added on its first use. Sources under its
   * folder get relative paths, and those in memory are included as text. If it outgrows a
   * manifest's size limit, there is a warning, and prewarming it fails with that reason. */
  const char* record_path;
  jitney_log_fn log; /* no call that begins after jitney_runtime_destroy() runs it */
  void* log_user_data;
  uint64_t max_cache_bytes; /* JITNEY_CACHE_MAX_SIZE; 4 GiB */
  int64_t lock_timeout_ms;  /* JITNEY_LOCK_TIMEOUT_MS: the wait for another's compile; 30,000 */
  int32_t compile_threads;  /* JITNEY_COMPILE_THREADS; one for each core and free GiB */
  int32_t strict;           /* JITNEY_STRICT: JITNEY_SWITCH_ON makes a compile an error */
} jitney_runtime_options;

/* `options` may be NULL. Reads the environment, but opens neither the driver nor NVRTC. */
JITNEY_API jitney_status jitney_runtime_create(const jitney_runtime_options* options,
                                               jitney_runtime** runtime);

/* Accepts NULL. The runtime's kernels, executors and captured graphs stay usable. */
JITNEY_API void jitney_runtime_destroy(jitney_runtime* runtime);

/* A kernel that meets bad data, such as an index past its pool, skips it and records a fault. The
 * next op or executor step on that GPU, of any runtime, fails once with JITNEY_ERROR_BAD_DATA. So
 * does this call, for all GPUs; it is for callers who only replay graphs. It waits for nothing, so
 * it knows only of kernels that have run. No call fails for it while its stream is being captured.
 */
JITNEY_API jitney_status jitney_check_faults(jitney_stream stream);

/* While this is on, this thread's calls raise no fault, and the kernels that they launch or capture
 * record none. It is for a warm-up with dummy data. Returns the setting that it replaces. */
JITNEY_API int32_t jitney_ignore_faults(int32_t ignore);

/* What this runtime has compiled or read from disk so far:
 *   {"compiled": 1, "cached": 0, "failed": 0, "kernels": [{"name": "scale<float, 4>",
 *    "arch": "sm_90", "status": "compiled", "milliseconds": 88.1}]} */
JITNEY_API jitney_status jitney_runtime_statistics(jitney_runtime* runtime, char** json);

/* A manifest of the kernels that this runtime was asked for, which jitney_prewarm() replays. */
JITNEY_API jitney_status jitney_runtime_recording(jitney_runtime* runtime, char** json);

/* The driver, GPUs, compilers, headers and cache folders in use, and "problems" with remedies.
 * Opens the driver and NVRTC, and runs nvcc. */
JITNEY_API jitney_status jitney_runtime_diagnose(jitney_runtime* runtime, char** json);

/* Gets one kernel of the report as JSON, on the thread that called jitney_prewarm(). A non-zero
 * result starts no further kernel. */
typedef int32_t (*jitney_progress_fn)(void* user_data, size_t done, size_t total, const char* json);

/* Fills the disk cache. Needs no GPU if the request names the targets. Each key is optional:
 *   {"manifests": ["kernels.json"], "kernels": [{"op": "stage"}], "model": "config.json",
 *    "hot_buffer_sizes": [4096], "page_sizes": [64], "queries": [1], "arch": "9.0;10.0",
 *    "jobs": 8, "dry_run": false, "processes": false}
 * Bad input fails the call before any work. A kernel that fails does not: see the report's counts,
 *   {"compiled": 2, "cached": 5, "failed": 0, "missing": 0, "kernels": [...]}
 * where "missing" is what a dry run or a cancelled one left undone. `progress` may be NULL.
 * Each kernel has the keys of a manifest's item, and "name", "status" and "milliseconds". Unless it
 * is missing, it has a "path" or an "error". It has a "device" if its target is that of a GPU here.
 *
 * Threads compile, unless "processes" lets the call fork: that is faster for large headers, and a
 * compiler that crashes fails only its kernel. `progress` then counts only the kernels that are not
 * cached. It also gets the JSON `null`, before the first fork and at least every 50 ms, and a
 * non-zero result ends the children at once. Each child calls the log itself, and its compiles are
 * not in the runtime's statistics. */
JITNEY_API jitney_status jitney_prewarm(jitney_runtime* runtime, const char* request_json,
                                        jitney_progress_fn progress, void* user_data,
                                        char** report_json);

/* Looks after the disk cache, beside any number of readers and writers. The commands are "ls",
 * "stats" and "verify", whose argument is NULL; "prune", with a size such as "2G" or NULL for the
 * runtime's cap; and "export" and "import", with the path of a bundle.
 *
 * In the report of "ls", "last_used" is in Unix seconds, and "nvrtc" is the version of an entry's
 * compiler, even if that was nvcc. A damaged entry has null for "name" and "nvrtc". A tuned
 * family's "choice" has null for "nvrtc". In that of "prune", "entries" and "bytes" are what is
 * left. An export that is killed leaves no file behind, except on file systems without O_TMPFILE,
 * such as NFS. */
JITNEY_API jitney_status jitney_cache_command(jitney_runtime* runtime, const char* command,
                                              const char* argument, char** report_json);

/* Like the command "export", but only for the kernels that the manifests name, and the tuned
 * choices that they have won. Fails with JITNEY_ERROR_NOT_CACHED if the cache lacks one of them. */
JITNEY_API jitney_status jitney_cache_export_only(jitney_runtime* runtime, const char* path,
                                                  const char* const* manifests, size_t count,
                                                  char** report_json);

/* The built-in ops, with their parameters and the values that those take. */
JITNEY_API jitney_status jitney_list_ops(char** json);

/* The sizes of a model with sparse attention, from its config.json, params.json or folder:
 *   {"top_k": 2048, "dtype": "bf16", "scale_format": "ue8m0", "layout": "linear",
 *    "row_bytes": [656, 1152], "layers": 4, "reuses_selection": [false, false, true, true],
 *    "has_selection": [false, true, true, true], "compress_ratios": null,
 *    "index_kpool": 1, "sparse_block_size": null}
 * "layout" is "linear" or "dsv4". "row_bytes" has the FP8 row first. "layers" counts attentions, of
 * which LongCat has two in each of its num_layers. One with no selection is dense, linear or has a
 * sliding window. A model that selects whole blocks, as MiniMax-M3 does, has their
 * tokens in "sparse_block_size"; its "top_k" is still in tokens, and its row is one head's key or
 * value. Qwen's row is the keys and values of all heads. The config's fields may be nested in
 * text_config. A scale_fmt or an entry of layer_types that is not known is refused.
 *
 * The first of these fields that a config has decides whether layer i reuses a selection:
 * - compress_ratios, or layer_types with compress_rates: in DeepSeek-V4, only layers of ratio 4
 *   select. In V4.1, those in index_source_layer_ids do, layers of ratio 0 have no selection, and
 *   the rest reuse one.
 * - indexer_types: it does if its entry is "shared".
 * - index_sharing, or Mistral's dsa.sharing: likewise, but the entries repeat.
 * - cli_factor: if i is no multiple of that.
 * - index_topk_pattern: if its letter is S. Layers past the pattern's end select.
 * - index_topk_freq: if max(i - index_skip_topk_offset + 1, 0) is no multiple of that. The offset
 *   is 2 by default. */
JITNEY_API jitney_status jitney_read_model(const char* path, char** json);

#endif /* JITNEY_RUNTIME_H */
