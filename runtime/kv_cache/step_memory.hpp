#pragma once

#include "runtime/cuda/resources.hpp"
#include "runtime/kv_cache/geometry.hpp"

namespace jitney::core::kv {

/// What a step's kernels pass on to each other, for batches of up to `batch` rows.
struct StepMemory {
  StepMemory(const Geometry& geometry, int64_t most_rows) : batch(most_rows) {
    const int64_t tokens = batch * geometry.queries;
    const int64_t columns = geometry.columns();
    memory = cuda::allocate_device(batch * sizeof(StepRow) + 4 * tokens * sizeof(int64_t) +
                                   batch * (2 * columns + 1) * sizeof(int32_t));
    rows = reinterpret_cast<StepRow*>(memory.get());
    auto* const wide = reinterpret_cast<int64_t*>(rows + batch);
    locations = {wide, wide + tokens};
    masked = {wide + 2 * tokens, wide + 3 * tokens};
    auto* const entries = reinterpret_cast<int32_t*>(wide + 4 * tokens);
    plan = {{entries, columns},
            {entries + batch * columns, columns},
            {entries + 2 * batch * columns, 1}};
  }

  [[nodiscard]] kernels::MissPlan<int32_t> plan_from(int64_t row) const {
    return {{plan.sources[row], plan.sources.stride},
            {plan.destinations[row], plan.destinations.stride},
            {&plan.counts[row], 1}};
  }

  int64_t batch;
  cuda::DeviceMemory memory;
  StepRow* rows;
  Locations locations;
  Locations masked;
  kernels::MissPlan<int32_t> plan;
};

}  // namespace jitney::core::kv
