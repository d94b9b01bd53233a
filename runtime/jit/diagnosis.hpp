#pragma once

#include "runtime/base/json.hpp"
#include "runtime/jit/compiler.hpp"

namespace jitney::core {

/// jitney_runtime_diagnose(). It changes nothing on disk.
Json diagnose(Compiler& compiler);

}  // namespace jitney::core
