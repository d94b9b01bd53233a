// Copies a run of a request's rows, or of its pages of index keys, between any of the cache's
// pools.
#pragma once

#include "kernels/device/row_copy.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels {

template <int kRowBytes, Layout kLayout>
JITNEY_KERNEL(kv::kThreads)
kv_move(const __grid_constant__ kv::MoveParams p) {
  using Copier = FewSmsCopier<kLayout, kRowBytes>;
  constexpr i64 kTeams = kv::kThreads / Copier::kTeamLanes;
  wait_for_previous_kernel();
  const kv::RequestState state = p.ledger.requests[p.request];
  if (state.phase == kv::Phase::broken) return;  // what it holds must not reach a shared extent

  const i64 count = p.to_slots ? smaller(p.count, state.in_place - p.to.first) : p.count;
  for (i64 task = block_index() * kTeams + thread_index() / Copier::kTeamLanes;
       task < count * p.layers; task += block_count() * kTeams) {
    const auto row = static_cast<i32>(task / p.layers);
    const i64 layer = task % p.layers;
    const i32 to = p.to.first + row;
    Copier::copy(p.from.pools[layer], p.from.first + row, p.to.pools[layer],
                 p.to_slots ? p.ledger.slot_row(p.request, to) : to);
  }
}

}  // namespace jitney::kernels
