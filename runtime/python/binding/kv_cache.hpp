#pragma once

#include <jitney/kv_cache.hpp>

#include "runtime/python/binding/op_call.hpp"

namespace jitney::python {

/// Its calls keep the GIL, which makes one thread at a time of them. None compiles or waits.
struct CacheHandle {
  [[nodiscard]] jitney_stream stream() const {
    return BorrowedTensor("device", empty_tensor.get()).current_stream();
  }

  Object empty_tensor;  // on its GPU, to ask the framework for the current stream
  Object host_memory;
  Object gpu_memory;
  KvCache cache;  // last, so that it is destroyed before its memory
};

/// Reads a layer, k_nope, k_rope, index_key and where.
inline jitney_kv_tokens tokens_from(Arguments& args, OpCall<4>& call) {
  return detail::with_size<jitney_kv_tokens>({.layer = args.integer("layer"),
                                              .k_nope = call.input("k_nope"),
                                              .k_rope = call.input("k_rope"),
                                              .index_key = call.input("index_key"),
                                              .where = call.input("where")});
}

}  // namespace jitney::python
