#pragma once

#include "runtime/jit/compiler.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

/// jitney_runtime_diagnose(). It changes nothing on disk.
Json diagnose(Compiler& compiler);

}  // namespace jitney::core
