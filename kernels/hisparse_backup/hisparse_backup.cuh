// Copies each request's newest tokens to the host, in all layers. A team of lanes serves a row.
#pragma once

#include "kernels/device/row_copy.cuh"
#include "kernels/hisparse_backup/params.cuh"

namespace jitney::kernels {
namespace backup {

template <class Copier>
JITNEY_DEVICE void back_up(const HisparseBackupParams& p, i64 request, i64 query, u32 layer) {
  const i64 state_row = p.state_rows[request];
  const i64 length = p.lengths[request];
  const bool accepted = p.accepted.data == nullptr || query < p.accepted[request];
  const bool real = p.real_requests == nullptr || request < *p.real_requests;
  const Pool<u8> device = p.device_pools[layer];
  const Pool<u8> host = p.host_pools[layer];
  if (!real || !accepted || !p.faults.check(state_row, p.state_row_count, Fault::request)) return;
  if (length < p.queries) return;

  const i64 first_new = length - p.queries;
  const i64 token = first_new + query;
  const i64 from = p.device_rows[state_row][smaller<i64>(first_new, p.slots) + query];
  const i64 to = token < p.host_rows_width ? p.host_rows[state_row][token] : -1;
  if (in_range(from, p.device_pools.rows) && in_range(to, p.host_pools.rows)) {
    Copier::copy(device, from, host, to);
  } else if (p.lost != nullptr) {
    *p.lost = 1;
  } else {
    p.faults.record(in_range(from, p.device_pools.rows) ? Fault::host_row : Fault::device_row);
  }
}

}  // namespace backup

template <int kRowBytes, Layout kLayout>
JITNEY_KERNEL(HisparseBackupParams::kThreads)
hisparse_backup(const __grid_constant__ HisparseBackupParams p) {
  using Copier = FewSmsCopier<kLayout, kRowBytes>;
  constexpr u32 kTeams = HisparseBackupParams::kThreads / Copier::kTeamLanes;
  const u32 first = block_index() * kTeams + thread_index() / Copier::kTeamLanes;

  wait_for_previous_kernel();
  // Layers vary fastest, since a token's rows may lie side by side on the host.
  for (u32 task = first; task < p.tasks; task += block_count() * kTeams) {
    const u32 token = task / p.layers;
    backup::back_up<Copier>(p, token / p.queries, token % p.queries, task % p.layers);
  }
}

}  // namespace jitney::kernels
