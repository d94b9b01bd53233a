#pragma once

#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

/// Adds a request's step to the counters. Every warp that writes brings its own `invalid`.
JITNEY_DEVICE void add_totals(LoadCounters& counters, int slots, const Ranks& ranks, u32 invalid) {
  invalid = warp_sum(invalid);
  if (lane_index() == 0 && invalid != 0) atomic_add(&counters.invalid, invalid);
  if (thread_index() != 0) return;
  atomic_add(&counters.hits, slots - ranks.spares);
  atomic_add(&counters.misses, ranks.placed());
  atomic_add(&counters.overflows, ranks.misses - ranks.placed());
}

}  // namespace jitney::kernels::load
