// Copies a block's share of its request's misses from the host.
#pragma once

#include "kernels/device/address_order.cuh"
#include "kernels/device/row_copy.cuh"
#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

template <class S, class Copier, class Params, class Rows>
JITNEY_DEVICE void copy_misses(const Params& p, const Request& request, const Rows& rows,
                               Shared<S>& shared, int misses) {
  constexpr int kTeams = S::kThreads / Copier::kTeamLanes;
  Misses<S>& all = shared.misses;
  const int share = (misses + request.blocks - 1 - request.rank) >> p.cluster_bits;
  const auto miss_at = [&](int item) { return item * request.blocks + request.rank; };

  const bool ordered = p.translation_bound && share > kTeams;
  if (ordered) {
    order_by_address(
        p.pools.host[0].first, share, [&](int item) { return all.host_row[miss_at(item)]; },
        all.copy_order, all.granule_counts, shared.warp_sums);
  }

  // The warp after a writing one goes first, so that a few misses never wait for the writes.
  const int first_thread = (request.rank + 1) * kWarpSize;
  const int team = ((thread_index() - first_thread) & (S::kThreads - 1)) / Copier::kTeamLanes;
  Copier::swap_in(p.pools, share, team, kTeams, [&](int position) {
    const int miss = miss_at(ordered ? all.copy_order[position] : position);
    return Swap{all.host_row[miss], rows.device_row(all.slot[miss])};
  });
}

}  // namespace jitney::kernels::load
