#pragma once

#include <string>

#include "runtime/compile/program.hpp"
#include "runtime/cuda/function.hpp"

namespace jitney::core {

/// Loaded code is never unloaded, so all who ask for the same share it, for the process's life.
/// Only code with writable variables is loaded for each call, which so gets its own, unless they
/// are idle.
const cuda::Function& load_code(const cuda::Device& device, const std::string& cubin,
                                const std::string& symbol, bool has_idle_variables);

/// Whether it has variables that seem writable, and its code uses none of them. NVRTC makes one of
/// each constexpr.
bool has_idle_variables(const Compilation& compilation);

}  // namespace jitney::core
