// Clears the tags that name a row of a stale host block. A block serves a request in one layer.
#pragma once

#include "kernels/device/intrinsics.cuh"
#include "kernels/hisparse_invalidate/params.cuh"

namespace jitney::kernels {

JITNEY_KERNEL(HisparseInvalidateParams::kThreads)
hisparse_invalidate(const __grid_constant__ HisparseInvalidateParams p) {
  const int request = block_index() / p.layers;
  const int layer = block_index() % p.layers;
  wait_for_previous_kernel();
  const i64 row = p.state_rows[request];
  if (!p.faults.check(row, p.state_row_count, Fault::request)) return;

  i32* const tags = reinterpret_cast<i32*>(p.tag_tables[layer]) + row * p.slots;
  for (int slot = thread_index(); slot < p.slots; slot += HisparseInvalidateParams::kThreads) {
    const i32 host_row = tags[slot];
    const u32 block = static_cast<u32>(host_row) / p.page_size;
    if (host_row >= 0 && block < p.block_count && p.stale_blocks[block] != 0) tags[slot] = -1;
  }
}

}  // namespace jitney::kernels
