// The __device__ and __constant__ variables of loaded code.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "runtime/cuda/function.hpp"

namespace jitney::core::cuda {

struct Variable {
  const Function& code;
  std::string symbol;
};

/// Each context has a copy of its own. This is that of this thread's, if it is the device's, or
/// else that of the primary context.
std::span<std::byte> find_variable(const Variable& variable);

/// Each copies the whole variable of the stream's context, and waits.
void read_variable(const Variable& variable, std::span<std::byte> data, CUstream stream);
void write_variable(const Variable& variable, std::span<const std::byte> data, CUstream stream);

}  // namespace jitney::core::cuda
