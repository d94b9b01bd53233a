#pragma once

#include <algorithm>
#include <initializer_list>

#include "kernels/host/faults.hpp"
#include "runtime/base/error.hpp"
#include "runtime/jit/runtime.hpp"

namespace jitney::core {

/// One call of an op: its GPU, whose context is current for the length of the call, and its stream.
class OpLauncher {
 public:
  /// Raises the faults of earlier calls, before this one has done anything.
  OpLauncher(Runtime& runtime, const Op& op, int gpu, CUstream stream)
      : OpLauncher(runtime, op, cuda::device(gpu), stream) {
    raise_faults(device_, stream);
  }

  /// Raises none, for a launch in the middle of a call.
  OpLauncher(Runtime& runtime, const Op& op, const cuda::Device& device, CUstream stream)
      : runtime_(runtime), op_(op), device_(device), context_(device_), stream_(stream) {}

  [[nodiscard]] const cuda::Device& device() const { return device_; }
  [[nodiscard]] CUstream stream() const { return stream_; }

  /// Checks a `num_blocks` argument. More blocks than SMs would gain nothing.
  [[nodiscard]] unsigned at_most_blocks(int num_blocks) const {
    if (num_blocks < 1) refuse_argument("num_blocks", "expected at least 1, got {}", num_blocks);
    return std::min(num_blocks, device_.sm_count);
  }

  [[nodiscard]] const cuda::Function& kernel(const Op& op, OpValues values) const {
    return runtime_.op_function(op, values, device_);
  }

  /// Every op's kernel takes one struct, and waits for the previous kernel itself.
  template <class Params>
  void launch(const cuda::Function& kernel, cuda::LaunchShape shape, Params params) const {
    shape.dependent = true;
    params.faults = ignores_faults() ? kernels::FaultReport{} : fault_report_of(op_, device_);
    void* argument = &params;
    kernel.launch(shape, stream_, &argument);
  }

  /// Launches the op's own kernel. An empty grid does nothing, not even a compile.
  template <class Params>
  void launch(std::initializer_list<int64_t> values, const cuda::LaunchShape& shape,
              const Params& params) const {
    if (shape.grid.x != 0) launch(kernel(op_, values), shape, params);
  }

 private:
  Runtime& runtime_;
  const Op& op_;
  const cuda::Device& device_;
  cuda::ContextScope context_;
  CUstream stream_;
};

}  // namespace jitney::core
