#pragma once

#include <span>

#include "runtime/jit/op.hpp"

namespace jitney::core {

/// Every built-in op.
std::span<const Op* const> builtin_ops();

/// Every .cuh file under kernels/. The build generates the definition.
std::span<const EmbeddedFile> kernel_sources();

}  // namespace jitney::core
