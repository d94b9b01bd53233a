// The runtime behind the C ABI's handle.
#pragma once

#include <memory>

#include "runtime/capi/boundary.hpp"
#include "runtime/jit/runtime.hpp"

struct jitney_runtime {
  std::shared_ptr<jitney::core::Runtime> runtime;
};

namespace jitney::core {

inline Runtime& unwrap(jitney_runtime* handle) {
  return *required(handle, "runtime").runtime;
}

/// For handles that keep the runtime, so that callers may destroy them in any order.
inline std::shared_ptr<Runtime> share(jitney_runtime* handle) {
  return required(handle, "runtime").runtime;
}

}  // namespace jitney::core
