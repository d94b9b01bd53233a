#pragma once

#include "kernels/hisparse_copy/params.cuh"
#include "kernels/hisparse_load/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/pools.hpp"

namespace jitney::core {

/// The kernel that makes a plan's copies, for hisparse_copy and for a load that leaves them to it.
/// It is found on construction, so that a load that cannot have it has not yet changed any state.
class PlannedCopy {
 public:
  PlannedCopy(const OpLauncher& launcher, const RowFormat& format);

  /// Fills in `requests_at_a_time`. Where it can, it keeps `cluster` blocks on neighbouring SMs.
  void launch(kernels::HisparseCopyParams params, unsigned blocks, unsigned cluster = 1) const;

  /// For the plan that a load has recorded, in `rows` rows of `width` entries.
  template <class Row>
  void launch(const kernels::MissPlan<Row>& plan, int64_t rows, int64_t width,
              const kernels::SwapPools& pools, unsigned blocks, unsigned cluster = 1) const {
    launch(
        {.sources = {{plan.sources.data, 1, sizeof(Row) == sizeof(int64_t)}, plan.sources.stride},
         .destinations = {plan.destinations.data, plan.destinations.stride},
         .counts = {plan.counts.data, plan.counts.stride},
         .pools = pools,
         .requests = rows,
         .plan_width = static_cast<int32_t>(width)},
        blocks, cluster);
  }

 private:
  const OpLauncher& launcher_;
  const cuda::Function& kernel_;
};

}  // namespace jitney::core
