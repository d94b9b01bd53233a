#pragma once

#include <algorithm>
#include <initializer_list>

#include "runtime/base/error.hpp"
#include "runtime/jit/runtime.hpp"

namespace jitney::core {

/// The GPU that a call's tensors are on, with its context current for the length of the call.
class OpLauncher {
 public:
  explicit OpLauncher(int gpu) : device_(cuda::device(gpu)), context_(device_) {}

  [[nodiscard]] const cuda::Device& device() const { return device_; }

  /// Checks a `num_blocks` argument. More blocks than SMs would gain nothing.
  [[nodiscard]] unsigned at_most_blocks(int num_blocks) const {
    if (num_blocks < 1) refuse_argument("num_blocks", "expected at least 1, got {}", num_blocks);
    return std::min(num_blocks, device_.sm_count);
  }

  /// Every op's kernel takes one struct, and waits for the previous kernel itself.
  template <class Params>
  static void launch(const cuda::Function& kernel, cuda::LaunchShape shape, Params params,
                     CUstream stream) {
    shape.dependent = true;
    void* argument = &params;
    kernel.launch(shape, stream, &argument);
  }

  /// An empty grid does nothing, not even a compile.
  template <class Params>
  void launch(Runtime& runtime, const Op& op, std::initializer_list<int64_t> values,
              const cuda::LaunchShape& shape, const Params& params, CUstream stream) const {
    if (shape.grid.x != 0) launch(runtime.op_function(op, values, device_), shape, params, stream);
  }

 private:
  const cuda::Device& device_;
  cuda::ContextScope context_;
};

}  // namespace jitney::core
