// Ends a step: backs its new tokens up in all layers, and only then counts them as stored.
#pragma once

#include "kernels/device/row_copy.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels {
namespace kv {

template <class Copier>
JITNEY_DEVICE void back_up(const EndParams& p) {
  constexpr i64 kTeams = kFewThreads / Copier::kTeamLanes;
  const i64 tasks = i64{p.batch} * p.ledger.queries * p.layers;
  // Layers vary fastest, since a token's rows lie side by side on the host.
  for (i64 task = block_index() * kTeams + thread_index() / Copier::kTeamLanes; task < tasks;
       task += block_count() * kTeams) {
    const auto token = static_cast<i32>(task / p.layers);
    const i64 layer = task % p.layers;
    const StepRow row = p.rows[token / p.ledger.queries];
    if (row.first_new == row.length) continue;
    Copier::copy(p.device_pools[layer], p.locations[token], p.host_pools[layer],
                 p.ledger.host_row(row.request, row.first_new + token % p.ledger.queries));
  }
}

JITNEY_DEVICE bool is_last_block(StepCounts& counts) {
  u32& ended = shared_memory<u32>();
  sync_block();  // this block has read all its rows
  if (thread_index() == 0) ended = atomic_add(&counts.ended_blocks, 1) + 1;
  sync_block();  // its place is known
  return ended == static_cast<u32>(block_count());
}

JITNEY_DEVICE void commit(const EndParams& p, const StepRow& row) {
  if (row.request == kPadding || p.ending == Ending::abandoned) return;
  if (p.ending == Ending::incomplete) return p.faults.record(Fault::unstored_layer);
  if (row.adds_nothing() && !p.masked) p.faults.record(Fault::fallen_length);
  p.ledger.requests[row.request].length = row.length;
  p.ledger.requests[row.request].step = 0;
  p.lengths_on_host[row.request] = row.length;
}

}  // namespace kv

template <int kRowBytes, Layout kLayout>
JITNEY_KERNEL(kv::kFewThreads)
kv_end(const __grid_constant__ kv::EndParams p) {
  kv::StepCounts& counts = *p.ledger.counts;
  wait_for_previous_kernel();
  kv::back_up<RowCopier<kLayout, kRowBytes>>(p);
  if (!kv::is_last_block(counts)) return;

  for (int row = thread_index(); row < p.batch; row += kv::kFewThreads) kv::commit(p, p.rows[row]);
  for (int group = thread_index(); group < p.ledger.groups; group += kv::kFewThreads)
    p.counters_on_host[group] = p.counters[group];
  if (thread_index() == 0) counts = {.steps = (counts.steps + 1) & ~1U, .ended_blocks = 0};
}

}  // namespace jitney::kernels
