#pragma once

#include <string>

#include <jitney/core.hpp>

namespace jitney::core {

constexpr bool same_dtype(jitney_dtype a, jitney_dtype b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

/// "int32", "bfloat16" and so on.
std::string dtype_name(jitney_dtype dtype);

}  // namespace jitney::core
