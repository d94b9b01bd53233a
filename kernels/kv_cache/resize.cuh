// Gives requests new numbers of slots. A step keeps those that it began with, and may be running on
// another stream, so this kernel ends only once that step has. Then the pages are free to reuse.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels {

JITNEY_KERNEL(kv::kFewThreads)
kv_resize(const __grid_constant__ kv::ResizeParams p) {
  wait_for_previous_kernel();
  if (thread_index() >= p.count) return;
  const auto [request, slots] = p.changes[thread_index()];
  kv::RequestState& state = p.ledger.requests[request];
  const bool shrinks = slots < state.slots;
  state.slots = slots;
  if (!shrinks) return;

  fence_in_gpu();  // a step that begins now sees these slots, or this thread sees that step
  const u32* const steps = &p.ledger.counts->steps;
  const u32 step = read_now(steps);
  if (step % 2 == 1 && !wait_until(p.patience, [&] { return read_now(steps) != step; })) {
    p.faults.record(Fault::open_step);
    state.phase = kv::Phase::broken;
  }
  atomic_min(reinterpret_cast<u32*>(&state.in_place), slots);
}

}  // namespace jitney::kernels
