/* Types and conventions that all of jitney's C ABI shares.
 *
 * - A function that can fail returns a status, and leaves its message in jitney_last_error().
 * - Option and argument structs start with `struct_size`. Zero a struct, set that field to its
 *   size, and fill in what you need: zero always means the default. Fields are only appended.
 *   A struct is refused if its size is below that of its first release, or if it sets a field that
 *   the library is too old to know.
 * - Pointers are borrowed for the length of the call, unless the function says otherwise.
 * - Text that comes back through a `char**` is JSON, to free with jitney_string_free().
 * - Messages, like the tool's output, show control characters as text, such as \u001b.
 * - Ops and kernels accept a stream of a green context, which is CUDA's way to use part of a GPU.
 * - Calling jitney after cudaDeviceReset() is not supported.
 *
 * No header of jitney's includes one of CUDA's. */
#ifndef JITNEY_CORE_H
#define JITNEY_CORE_H

#include <stddef.h>
#include <stdint.h>

#define JITNEY_VERSION_MAJOR 0
#define JITNEY_VERSION_MINOR 3
#define JITNEY_VERSION_PATCH 0

#ifdef __cplusplus
#define JITNEY_API extern "C" __attribute__((visibility("default")))
#else
#define JITNEY_API __attribute__((visibility("default")))
#endif

/* Later releases may add values: treat any other than JITNEY_OK as a failure. */
typedef int32_t jitney_status;
enum {
  JITNEY_OK = 0,
  JITNEY_ERROR_INVALID_ARGUMENT = 1, /* bad input; nothing was written */
  JITNEY_ERROR_UNAVAILABLE = 2,      /* no driver, GPU or NVRTC, or one that is too old */
  JITNEY_ERROR_COMPILE = 3,          /* the message holds NVRTC's log */
  JITNEY_ERROR_NOT_CACHED = 4,       /* a miss where compiling is impossible or forbidden */
  JITNEY_ERROR_CUDA = 5,             /* a driver call failed */
  JITNEY_ERROR_IO = 6,
  JITNEY_ERROR_STATE = 7,    /* the call is out of order */
  JITNEY_ERROR_CALLBACK = 8, /* a callback of the caller's failed or cancelled */
  JITNEY_ERROR_OUT_OF_MEMORY = 9,
  JITNEY_ERROR_INTERNAL = 10,
  JITNEY_ERROR_BAD_DATA = 11 /* an earlier call met it on the GPU; this call did nothing */
};

/* The same type as CUstream and cudaStream_t. NULL is the legacy default stream. */
typedef struct CUstream_st* jitney_stream;

/* DLPack's device types. */
enum { JITNEY_DEVICE_CPU = 1, JITNEY_DEVICE_CUDA = 2, JITNEY_DEVICE_CUDA_HOST = 3 };

typedef struct jitney_device {
  int32_t type;
  int32_t id;
} jitney_device;

/* DLPack's type codes. */
enum {
  JITNEY_DTYPE_INT = 0,
  JITNEY_DTYPE_UINT = 1,
  JITNEY_DTYPE_FLOAT = 2,
  JITNEY_DTYPE_BFLOAT = 4,
  JITNEY_DTYPE_BOOL = 6,
  JITNEY_DTYPE_FLOAT8_E4M3FN = 10
};

typedef struct jitney_dtype {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes; /* 1 */
} jitney_dtype;

/* A borrowed view, laid out like DLTensor: a DLPack user casts the pointer. */
typedef struct jitney_tensor {
  void* data;
  jitney_device device;
  int32_t ndim;
  jitney_dtype dtype;
  const int64_t* shape;
  const int64_t* strides; /* in elements; NULL for a dense row-major tensor */
  uint64_t byte_offset;
} jitney_tensor;

/* Settings, caches and the log: see runtime.h. */
typedef struct jitney_runtime jitney_runtime;

/* The library's version, as "major.minor.patch". The text is static. Thread-safe. */
JITNEY_API const char* jitney_version(void);

/* The message of this thread's last failure, valid until its next one. Never NULL. */
JITNEY_API const char* jitney_last_error(void);

/* The name of the argument that this thread's last failure refused, such as "key" or "votes[2]",
 * or "" if it blames none. `problem`, unless NULL, receives what is wrong with that argument. Both
 * are valid until the thread's next failure. */
JITNEY_API const char* jitney_last_error_argument(const char** problem);

/* Frees text that the library returned through a `char**`. Accepts NULL. Thread-safe. */
JITNEY_API void jitney_string_free(char* text);

#endif /* JITNEY_CORE_H */
