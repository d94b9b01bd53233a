// What is done for each miss, once the columns have listed them.
#pragma once

#include "kernels/device/row_copy.cuh"
#include "kernels/hisparse_load_drafts/slots.cuh"

namespace jitney::kernels::drafts {

/// A token without a host row is no miss after all. Its cell is settled, and the block is told.
template <class S>
JITNEY_DEVICE void look_up_host_rows(const Params& p, u32 state_row, Shared<S>& shared,
                                     u32 misses) {
  JITNEY_NO_UNROLL
  for (u32 miss = thread_index(); miss < misses; miss += S::kThreads) {
    i32& cell = shared.cells[shared.misses.cells[miss]];
    const i64 row = in_range(cell, p.host_rows_width) ? p.host_rows[state_row][cell] : -1;
    const bool in_pool = in_range(row, i64{p.pools.host_rows});
    shared.misses.host_rows[miss] = in_pool ? static_cast<i32>(row) : -1;
    if (in_pool) continue;
    cell = cell_with_result(-1);
    atomic_or(&shared.lacks_a_host_row, 1);
    p.faults.record(Fault::host_row);
  }
}

/// The first `victims` misses take slots, and the others scratch rows, which bear no tag.
template <class S>
JITNEY_DEVICE void place_misses(const Params& p, u32 state_row, Shared<S>& shared, Slots<S>& slots,
                                u32 misses, u32 victims) {
  const auto place = [&](u32 miss, i32 row) {
    i32& cell = shared.cells[shared.misses.cells[miss]];
    const i32 token = cell;
    cell = cell_with_result(row);
    return token;
  };
  slots.replace_victims(place);

  JITNEY_NO_UNROLL
  for (u32 miss = victims + thread_index(); miss < misses; miss += S::kThreads) {
    // Only corrupt state can run out of scratch rows.
    const i32 scratch = static_cast<i32>(miss - victims);
    const i32 row = scratch < S::kColumns - S::kSlots ? p.scratch_rows[state_row][scratch] : -1;
    const bool in_pool = in_range(row, p.pools.device_rows);
    place(miss, in_pool ? row : -1);
    if (in_pool) continue;
    shared.misses.host_rows[miss] = -1;
    p.faults.record(Fault::device_row);
  }
}

template <class S>
JITNEY_DEVICE Swap swap_for(const Shared<S>& shared, u32 miss) {
  return {shared.misses.host_rows[miss], result_in(shared.cells[shared.misses.cells[miss]])};
}

template <class S>
JITNEY_DEVICE void write_plan(const MissPlan<i64>& plan, int request, const Shared<S>& shared,
                              u32 misses) {
  JITNEY_NO_UNROLL
  for (u32 miss = thread_index(); miss < misses; miss += S::kThreads) {
    const Swap swap = swap_for(shared, miss);
    plan.sources[request][miss] = swap.host;
    plan.destinations[request][miss] = swap.device;
  }
  if (thread_index() == 0) plan.counts[request] = static_cast<i32>(misses);
}

/// Copies this block's share of the misses.
template <class S, class Copier>
JITNEY_DEVICE void copy_misses(const Params& p, Block block, const Shared<S>& shared, u32 misses) {
  const int share = static_cast<int>(misses + block.blocks - 1 - block.rank) >> p.cluster_bits;
  // The warp after a writing one goes first, so that a few misses never wait for the writes.
  const u32 first_thread = (block.rank + 1) * kWarpSize % S::kThreads;
  const u32 position = (thread_index() + S::kThreads - first_thread) % S::kThreads;
  Copier::swap_in(p.pools, share, position / Copier::kTeamLanes, S::kThreads / Copier::kTeamLanes,
                  [&](int item) { return swap_for(shared, item * block.blocks + block.rank); });
}

}  // namespace jitney::kernels::drafts
