#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/jit/kernel.hpp"
#include "runtime/tensor/tensor_arg.hpp"
#include "runtime/tune/choice_slot.hpp"

namespace jitney::core {

/// One call, as each candidate can make it.
struct Trials {
  std::string name;
  /// Starts the candidate's compile, on its first call.
  std::function<Kernel&(std::size_t index)> kernel;
  /// The one that the caller may have written variables of, or null.
  std::function<const Kernel*(std::size_t index)> kernel_in_use;
  /// Enqueues the candidate, or returns why it does not fit.
  std::function<std::optional<std::string>(std::size_t index)> launch;
  std::vector<TensorArg> outputs;
  std::vector<TensorArg> scratch;
  double tolerance;
  CUstream stream;
};

/// Checks that the candidates agree, and times them. The tensors end as they began.
Choice tune(const Candidates& candidates, const Trials& trials, const cuda::Device& device);

}  // namespace jitney::core
