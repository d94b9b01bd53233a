// Enters an event of a request's life in the ledger. A length that the caller got wrong breaks the
// request, since the host has acted on it. No step takes a request until its copies have filled it.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels {
namespace kv {

JITNEY_DEVICE void report(const SettleParams& p, const RequestState& state) {
  if (state.phase == Phase::broken) p.breaks_on_host[&state - p.ledger.requests] = p.number;
}

/// Whether the caller's length is from `least` to what is stored.
JITNEY_DEVICE bool accepts(const SettleParams& p, RequestState& state, i32 least) {
  const u32 step = read_now(&p.ledger.counts->steps);
  const bool is_in_a_step = step % 2 == 1 && read_now(&state.step) == step;
  if (state.phase == Phase::broken) {
    p.faults.record(Fault::broken_request);
  } else if (is_in_a_step || p.length < least || p.length > state.length) {
    p.faults.record(is_in_a_step ? Fault::busy_request : Fault::wrong_length);
    state.phase = Phase::broken;
  }
  report(p, state);
  return state.phase != Phase::broken;
}

/// More tokens can be put in place only where all before them are.
JITNEY_DEVICE void enter(const SettleParams& p, RequestState& state, Phase phase, i32 length) {
  const i32 in_place = smaller(state.in_place, length);
  state.phase = phase;
  state.length = state.sealed = length;
  state.in_place = in_place == length ? smaller(larger(p.in_place, length), state.slots) : in_place;
}

JITNEY_DEVICE void start_afresh(const SettleParams& p, RequestState& state, Phase phase) {
  state.in_place = smaller(p.in_place, state.slots);
  state.phase = phase;
  state.length = state.sealed = p.length;
  state.clock = state.step = 0;
}

JITNEY_DEVICE void settle(const SettleParams& p, RequestState& state) {
  switch (p.event) {
    case Event::admit:
      return start_afresh(p, state, Phase::filling);
    case Event::extend:
      if (accepts(p, state, state.sealed)) enter(p, state, Phase::filling, p.length);
      return;
    case Event::filled:
      if (state.phase == Phase::filling) enter(p, state, Phase::ready, p.length);
      return;
    case Event::truncate:
      if (accepts(p, state, 0)) enter(p, state, Phase::filling, p.length);
      return;
    case Event::fork: {
      RequestState& parent = p.ledger.requests[p.parent];
      start_afresh(p, state, accepts(p, parent, 0) ? Phase::filling : Phase::broken);
      report(p, state);
      parent.sealed = larger(parent.sealed, p.length);
      return;
    }
    case Event::park:
      if (accepts(p, state, state.sealed)) start_afresh(p, state, Phase::parked);
      return;
    case Event::resume:
      if (accepts(p, state, 0)) start_afresh(p, state, Phase::filling);
      return;
    case Event::release:
      return start_afresh(p, state, Phase::absent);
  }
}

JITNEY_DEVICE void forget_cut_tokens(const SettleParams& p, i32 group) {
  for (int slot = thread_index(); slot < p.ledger.requests[p.request].slots; slot += kFewThreads) {
    i32& tag = p.ledger.tags[p.ledger.entry_of(group, p.ledger.slot_row(p.request, slot))];
    if (tag >= p.length) tag = kPadding;
  }
}

}  // namespace kv

/// To truncate, it has a block for each group.
JITNEY_KERNEL(kv::kFewThreads)
kv_settle(const __grid_constant__ kv::SettleParams p) {
  wait_for_previous_kernel();
  if (block_index() == 0 && thread_index() == 0) kv::settle(p, p.ledger.requests[p.request]);
  if (p.event == kv::Event::truncate) kv::forget_cut_tokens(p, block_index());
}

}  // namespace jitney::kernels
