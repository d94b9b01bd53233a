// Sets a request's state row up, or clears it. A block serves a request in one layer.
#pragma once

#include "kernels/device/intrinsics.cuh"
#include "kernels/hisparse_reset/params.cuh"

namespace jitney::kernels {

JITNEY_KERNEL(HisparseResetParams::kThreads)
hisparse_reset(const __grid_constant__ HisparseResetParams p) {
  const int request = block_index() / p.layers;
  const int layer = block_index() % p.layers;
  wait_for_previous_kernel();
  const i64 row = p.state_rows[request];
  if (!p.faults.check(row, p.state_row_count, Fault::request)) return;

  // A short request keeps token t in slot t. Tagging every slot now, the ones that it has yet to
  // fill too, is what lets it grow into a long request without a conversion.
  const bool in_order = p.lengths.data != nullptr && p.lengths[request] <= p.slots;
  for (int slot = thread_index(); slot < p.slots; slot += HisparseResetParams::kThreads) {
    p.tags[row][layer * p.tags_layer_stride + slot] = in_order ? slot : -1;
    p.lru[row][layer * p.lru_layer_stride + slot] = static_cast<i16>(slot);
  }
}

}  // namespace jitney::kernels
