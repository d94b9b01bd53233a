/* Your own kernels, compiled and cached like the built-in ones. See docs/guide/own_kernels.md.
 *
 * A kernel is also its own future: creating it starts the work in the background. All functions
 * here are thread-safe, except that destroying a kernel must be the last call on it, and all but
 * reading and writing a variable may run during stream capture. A kernel may outlive its runtime,
 * and a graph its kernels: code that was loaded onto a GPU is never unloaded. */
#ifndef JITNEY_KERNEL_H
#define JITNEY_KERNEL_H

#include <jitney/core.h>

typedef struct jitney_kernel jitney_kernel;
struct CUkern_st;

/* A header that is in memory, under the name that #include uses. It will not grow. */
typedef struct jitney_header {
  const char* name;
  const char* text;
} jitney_header;

/* Give exactly one of `code`, `source`, `cubin` and `op`.
 *
 * These NVRTC options are refused, because they would make the cache unsound or yield nothing to
 * load: -arch, --pre-include, precompiled headers, --no-source-include, -dc, -rdc, -dlto,
 * --optix-ir and --fdevice-syntax-only. docs/reference/compilers.md has the rules for nvcc.
 *
 * An include is looked for in `headers`; then, if it is quoted, beside the file that has it; then
 * in `include_paths` and the -I of `options`; then in the toolkit, so that cuda_fp16.h, cooperative
 * groups and CCCL need no path. nvcc looks beside the file before it looks in `headers`, and last
 * in the system's folders. The working directory is never searched.
 *
 * An include path may hold CUDA's own headers, as a conda environment does. NVRTC then skips it,
 * unless JITNEY_TOOLKIT_INCLUDE makes it the toolkit. nvcc searches it after its own toolkit, and
 * counts it among the system's.
 *
 * A process needs your sources and headers even if it never compiles. It needs neither the
 * toolkit's nor the system's: those belong to the toolchain, which only a process that can compile
 * checks. With nvcc, every file that it read counts in the cache's key. Headers count as follows.
 * - One of yours that #include or __has_include names, at any depth, counts by its content or by
 *   its absence, whichever way the #ifs around it go.
 * - If a macro names a header, all these count: every header under the including file's folder and
 *   the include paths; any file whose whole path is in a macro or its arguments, quoted or not; any
 *   header in a folder whose path is there unquoted; and any file that the macros can expand to,
 *   by any of their definitions. Here a header is a file that ends in .h, .hh, .hpp, .hxx, .h++,
 *   .cuh, .cu, .inc, .inl, .ipp, .tcc or .def.
 * - One of yours that replaces a header that the toolkit includes counts by its content, if it is
 *   in an include path under a standard or CUDA name, such as stdint.h or cuda/.
 * - The toolkit's own count by its version, even if you list its folder.
 * - Another library's in the toolkit's folder, as in /usr/include, counts by its content, as part
 *   of the toolchain, unless it has a standard or CUDA name. */
typedef struct jitney_kernel_options {
  size_t struct_size;
  const char* code;   /* CUDA C++ text */
  const char* source; /* the path of a file of it */
  const char* entry;  /* the __global__ function in either, such as "scale<float, 4>" */

  const char* const* defines; /* "NAME" or "NAME=VALUE" */
  size_t define_count;
  const char* const* options; /* NVRTC's, such as "--use_fast_math" */
  size_t option_count;
  const char* const* include_paths; /* the toolkit's headers need none */
  size_t include_path_count;
  const jitney_header* headers;
  size_t header_count;

  const char* op; /* a built-in op, to have its kernels ready before its first call */
  /* The op's parameters as JSON, such as {"top_k": 2048}. As in a manifest, a list or a parameter
   * left out stands for several kernels: waiting covers them all, the other calls the first. */
  const char* op_params;

  /* The target, such as "sm_90a"; default the device's. With one, only launching needs a GPU. */
  const char* arch;
  /* The GPU that runs it: {JITNEY_DEVICE_CUDA, ordinal}. Default the device of this thread's
   * context, or GPU 0. With `arch` and no device, the first launch decides in the same way. */
  jitney_device device;

  /* "nvrtc", the default, or "nvcc" for a source that has host code too. `options` are then nvcc's.
   */
  const char* compiler;
  /* Further entries of the same source. All are one module, and share its variables. */
  const char* const* siblings;
  size_t sibling_count;
  /* Code that was built elsewhere, and is not cached. An entry is then its symbol, or its name as a
   * demangler writes it. Of the other fields, only `device` may be set. */
  const void* cubin;
  size_t cubin_bytes;
  int64_t convert; /* has no effect: jitney_kernel_launch_typed() always converts */
} jitney_kernel_options;

/* A size of 0 means 1. It will not grow. */
typedef struct jitney_extent {
  uint32_t x, y, z;
} jitney_extent;

typedef struct jitney_launch_options {
  size_t struct_size;
  /* In blocks. `grid.x` = 0 is an empty launch, so only x may be a count that can be 0. */
  jitney_extent grid;
  jitney_extent block;
  jitney_extent cluster; /* in blocks, at most 8, or 16 where the GPU can; needs sm_90 */
  uint32_t shared_bytes; /* dynamic shared memory; more than 48 KiB needs no further call */
  int32_t cooperative;   /* non-zero: the grid may synchronise */
  /* Non-zero: programmatic dependent launch, where the GPU has it. The kernel may start before its
   * predecessor ends, and must wait for it with `griddepcontrol.wait`. Before sm_90 the two run in
   * order. */
  int32_t dependent;
} jitney_launch_options;

enum {
  JITNEY_TYPE_UNKNOWN = 0, /* only its size is known */
  JITNEY_TYPE_NUMBER = 1,
  JITNEY_TYPE_POINTER = 2,
  JITNEY_TYPE_CONST_POINTER = 3
};

/* The type of a kernel's parameter, or of an argument. It will not grow. */
typedef struct jitney_type {
  size_t size;
  int32_t kind;
  jitney_dtype dtype; /* the number's, or that of what is pointed at; zeros if that is unknown */
} jitney_type;

/* Copies `options`, reads the source, its headers and the cache, and returns without waiting for a
 * compile. Only a process's first miss for a target takes longer, to start NVRTC. The files must
 * stay as they are until the kernel is ready. */
JITNEY_API jitney_status jitney_kernel_create(jitney_runtime* runtime,
                                              const jitney_kernel_options* options,
                                              jitney_kernel** kernel);

/* Accepts NULL, and does not wait. Launches and graphs that use the kernel stay valid. */
JITNEY_API void jitney_kernel_destroy(jitney_kernel* kernel);

/* Sets `done` to 1 once the compile has ended, well or badly, else to 0. Does not block. */
JITNEY_API jitney_status jitney_kernel_poll(jitney_kernel* kernel, int32_t* done);

/* If the compile is queued behind others, starts it now, on one more thread. Does not block. It is
 * for a caller that polls in place of waiting, since one that waits does the work itself. */
JITNEY_API jitney_status jitney_kernel_hurry(jitney_kernel* kernel);

/* Waits for the compile, and loads the kernel if it has a device. Every call returns the same
 * compile error, whose message holds NVRTC's log. After any other error, such as a full disk, the
 * next call tries again. The functions below wait in the same way. */
JITNEY_API jitney_status jitney_kernel_wait(jitney_kernel* kernel);

/* JSON, to free with jitney_string_free():
 *   {"name": "scale<float, 4>", "symbol": "_Z5scale...", "arch": "sm_90", "status": "cached",
 *    "nvrtc": "13.0", "milliseconds": 0.1, "cubin_bytes": 3752, "log": ""}
 * Once it is loaded, also "device", "registers", "shared_bytes" (static), "local_bytes",
 * "max_threads_per_block" and "parameter_sizes". "nvrtc" is the version of either compiler. A cubin
 * that was built elsewhere has the "status" "given", and no "arch" or "nvrtc". */
JITNEY_API jitney_status jitney_kernel_info(jitney_kernel* kernel, char** json);

/* The bytes belong to the kernel, and last until it is destroyed. */
JITNEY_API jitney_status jitney_kernel_cubin(jitney_kernel* kernel, const void** data,
                                             size_t* size);

/* Enqueues the kernel. `arguments[i]` points at the value of parameter i, of `sizes[i]` bytes.
 * A count or a size that differs from the kernel's is refused, as is a stream of another GPU. */
JITNEY_API jitney_status jitney_kernel_launch(jitney_kernel* kernel,
                                              const jitney_launch_options* options,
                                              const void* const* arguments, const size_t* sizes,
                                              size_t count, jitney_stream stream);

/* A new kernel for one of the options' `siblings`, named as it was there. Does not wait. */
JITNEY_API jitney_status jitney_kernel_sibling(jitney_kernel* kernel, const char* entry,
                                               jitney_kernel** sibling);

/* Sets `converts` to 1, since every kernel does. Does not wait. */
JITNEY_API jitney_status jitney_kernel_converts(jitney_kernel* kernel, int32_t* converts);

/* The functions below need a GPU. If the kernel has no device yet, they decide as a launch does. */

/* The parameters' types, which last as long as the kernel. A struct's is unknown. So are those that
 * the symbol hides, as extern "C" does, in a `cubin`, and in a cache entry of release 0.2 or
 * earlier that this process cannot compile again. */
JITNEY_API jitney_status jitney_kernel_parameters(jitney_kernel* kernel, const jitney_type** types,
                                                  size_t* count);

/* Like jitney_kernel_launch(), with the arguments' types in place of their sizes.
 *
 * A number is converted to its parameter's type, and refused if it is out of that range or would
 * lose a fraction. So is a uint16 for a half type, since it may hold the bits. A pointer to other
 * elements than the parameter's is refused, unless one side is bytes (uint8, or `char`), both are
 * integers of one width, one is unsigned and stands for the bits of the other's floats, or the
 * argument's are complex numbers of the parameter's floats.
 * Where either type is unknown, only the sizes are compared. */
JITNEY_API jitney_status jitney_kernel_launch_typed(jitney_kernel* kernel,
                                                    const jitney_launch_options* options,
                                                    const void* const* arguments,
                                                    const jitney_type* types, size_t count,
                                                    jitney_stream stream);

/* How many blocks can run at once, on one SM and on the whole GPU. The grid is ignored. */
JITNEY_API jitney_status jitney_kernel_occupancy(jitney_kernel* kernel,
                                                 const jitney_launch_options* options,
                                                 int32_t* blocks_per_sm, int32_t* blocks);

/* The driver's CUkernel, which lasts as long as the process, and the GPU that it is loaded for. */
JITNEY_API jitney_status jitney_kernel_handle(jitney_kernel* kernel, struct CUkern_st** handle,
                                              jitney_device* device);

/* Finds a __device__ or __constant__ variable, such as "table" or "ns::count". Each kernel has
 * its own, which only its siblings share. */
JITNEY_API jitney_status jitney_kernel_variable(jitney_kernel* kernel, const char* name,
                                                void** address, size_t* size);

/* Each copies a whole variable of `size` bytes in stream order, and waits for the copy. They alone
 * are refused during a capture, where the variable's address serves. */
JITNEY_API jitney_status jitney_kernel_read(jitney_kernel* kernel, const char* name, void* data,
                                            size_t size, jitney_stream stream);
JITNEY_API jitney_status jitney_kernel_write(jitney_kernel* kernel, const char* name,
                                             const void* data, size_t size, jitney_stream stream);

#endif /* JITNEY_KERNEL_H */
