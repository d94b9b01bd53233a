#pragma once

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/jit/runtime.hpp"

namespace jitney::core {

/// The GPU that a call's tensors are on, with its context current for the length of the call.
class OpLauncher {
 public:
  explicit OpLauncher(int gpu) : device_(cuda::device(gpu)), context_(device_) {}

  [[nodiscard]] const cuda::Device& device() const { return device_; }

  /// Checks a `num_blocks` argument. More blocks than SMs would gain nothing.
  [[nodiscard]] unsigned at_most_blocks(int num_blocks, int default_blocks) const {
    if (num_blocks < 0) refuse("num_blocks: expected at least 1, got {}", num_blocks);
    return std::min(num_blocks != 0 ? num_blocks : default_blocks, device_.sm_count);
  }

  /// Every op's kernel takes one struct, and waits for the previous kernel itself. An empty grid
  /// does nothing.
  template <class Params>
  void launch(Runtime& runtime, const Op& op, const OpValues& values, cuda::LaunchShape shape,
              Params params, CUstream stream) const {
    if (shape.grid.x == 0) return;
    shape.dependent = true;
    void* argument = &params;
    runtime.op_function(op, values, device_).launch(shape, stream, &argument);
  }

 private:
  const cuda::Device& device_;
  cuda::ContextScope context_;
};

}  // namespace jitney::core
