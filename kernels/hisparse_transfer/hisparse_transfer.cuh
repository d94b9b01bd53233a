// Copies rows in every layer's pool. A team of lanes serves one row of one layer at a time.
#pragma once

#include "kernels/device/row_copy.cuh"
#include "kernels/hisparse_transfer/params.cuh"

namespace jitney::kernels {

template <int kRowBytes, Layout kLayout>
JITNEY_KERNEL(HisparseTransferParams::kThreads)
hisparse_transfer(const __grid_constant__ HisparseTransferParams p) {
  using Copier = FewSmsCopier<kLayout, kRowBytes>;
  constexpr int kTeams = HisparseTransferParams::kThreads / Copier::kTeamLanes;
  const i64 first = i64{block_index()} * kTeams + thread_index() / Copier::kTeamLanes;

  wait_for_previous_kernel();
  // Tokens vary fastest, which keeps the rows in flight close together in the host's memory.
  for (i64 task = first; task < p.layers * p.tokens; task += i64{block_count()} * kTeams) {
    const i64 layer = task / p.tokens;
    const i64 token = task % p.tokens;
    const Pool<u8> from_pool = p.source_pools[layer];
    const Pool<u8> to_pool = p.destination_pools[layer];
    const i64 from = p.source_rows[layer][token];
    const i64 to = p.destination_rows[layer][token];
    if (in_range(from, p.source_pools.rows) && in_range(to, p.destination_pools.rows)) {
      Copier::copy(from_pool, from, to_pool, to);
    } else if (from != kPadding && to != kPadding) {
      p.faults.record(in_range(from, p.source_pools.rows) ? Fault::destination_row
                                                          : Fault::source_row);
    }
  }
}

}  // namespace jitney::kernels
