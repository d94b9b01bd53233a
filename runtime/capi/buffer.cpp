#include <jitney/buffer.h>

#include "runtime/capi/boundary.hpp"
#include "runtime/graph/shared_buffers.hpp"

using namespace jitney::core;

struct jitney_buffer {
  Lease lease;
};

jitney_status jitney_buffer_acquire(const jitney_buffer_args* args, jitney_buffer** buffer) {
  return guarded("buffer_acquire", [&] {
    required(buffer, "buffer") = nullptr;
    // `new` allocates before it evaluates, so nothing can fail once the owner is the registry's.
    *buffer = new jitney_buffer{acquire_buffer(read_struct(args, "args"))};
  });
}

const jitney_tensor* jitney_buffer_view(const jitney_buffer* buffer, void** owner) {
  if (owner != nullptr) *owner = buffer != nullptr ? buffer->lease.entry->owner : nullptr;
  if (buffer == nullptr) return nullptr;
  return buffer->lease.view;
}

void jitney_buffer_release(jitney_buffer* buffer) {
  delete buffer;
}

int32_t jitney_buffer_set_sharing(int32_t enabled) {
  return jitney::core::set_buffer_sharing(enabled != 0) ? 1 : 0;
}
