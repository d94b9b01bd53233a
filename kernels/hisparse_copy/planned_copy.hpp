#pragma once

#include "kernels/hisparse_copy/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/pools.hpp"

namespace jitney::core {

/// The kernel that makes a plan's copies, for hisparse_copy and for a load that leaves them to it.
/// It is found on construction, so that a load that cannot have it has not yet changed any state.
class PlannedCopy {
 public:
  PlannedCopy(Runtime& runtime, const RowFormat& format, const cuda::Device& device);

  /// Fills in `requests_at_a_time`.
  void launch(kernels::HisparseCopyParams params, unsigned blocks, CUstream stream) const;

 private:
  const cuda::Function* kernel_;
};

}  // namespace jitney::core
