/* The process-wide registry of input buffers, keyed by name, element count, dtype and device.
 *
 * The first buffer under a key becomes the entry, and later ones are views of it in their own shape
 * and strides. Another size is another entry, so an address that a graph captured never moves.
 *
 * All functions here are thread-safe, except that releasing a lease must be the last call on it,
 * and all may run during stream capture. */
#ifndef JITNEY_BUFFER_H
#define JITNEY_BUFFER_H

#include <jitney/core.h>

/* A lease on an entry of the registry. The entry stays where it is until its last lease ends. */
typedef struct jitney_buffer jitney_buffer;

typedef struct jitney_buffer_args {
  size_t struct_size;
  const char* name;
  /* The view that is wanted. If the registry has no such entry, this memory becomes the entry; with
   * NULL data the registry allocates it, zeroed. Host memory needs no GPU. */
  const jitney_tensor* tensor;
  /* What keeps that memory alive. Unless the call fails, `release` gets `owner` exactly once: at
   * once if this memory does not become the entry, else on the thread that ends its last lease. */
  void* owner;
  void (*release)(void* owner);
} jitney_buffer_args;

/* Refuses a view that would reach memory outside the entry, or in the gaps of a strided one. */
JITNEY_API jitney_status jitney_buffer_acquire(const jitney_buffer_args* args,
                                               jitney_buffer** buffer);

/* The entry's memory in the shape and strides that were asked for, valid as long as the lease.
 * `owner`, unless NULL, receives the entry's owner, which is NULL if the registry allocated it. */
JITNEY_API const jitney_tensor* jitney_buffer_view(const jitney_buffer* buffer, void** owner);

/* Ends a lease. Accepts NULL. The last one frees the memory, so your work on it must have ended. */
JITNEY_API void jitney_buffer_release(jitney_buffer* buffer);

/* While sharing is off, each new lease gets an entry of its own. Returns the previous setting,
 * which starts as 1. */
JITNEY_API int32_t jitney_buffer_set_sharing(int32_t enabled);

#endif /* JITNEY_BUFFER_H */
