// Opens a step: checks that each row continues its request, and says where its new tokens go. A row
// that does not becomes padding, and leaves its request as it was.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels {
namespace kv {

JITNEY_DEVICE Fault refusal_of(const RequestState& state, i64 length, i32 queries) {
  if (state.phase == Phase::broken) return Fault::broken_request;
  if (state.phase == Phase::filling) return Fault::unstored_prompt;
  if (state.phase != Phase::ready) return Fault::absent_request;
  if (length > state.room) return Fault::past_reservation;
  if (length > state.length + queries) return Fault::gap;
  const bool repeats = queries == 1 && length == state.length;
  return length < state.sealed + queries && !repeats ? Fault::fallen_length : Fault::none;
}

/// Until the step ends, the request's length leaves out the tokens that it may overwrite.
JITNEY_DEVICE StepRow continue_request(const BeginParams& p, i32 request, i32 length,
                                       bool was_abandoned, Spills& spills) {
  RequestState& state = p.ledger.requests[request];
  const i32 slots = read_now(&state.slots);
  const i32 in_place = smaller(read_now(&state.in_place), slots);
  const bool moves = in_place > 0 && in_place < state.length;  // its last token loses its row
  const bool repeats = p.ledger.queries == 1 && length == state.length;
  const bool adds_nothing = repeats && (state.sealed == length || p.compressed);
  const i32 first_new = adds_nothing ? length : length - p.ledger.queries;
  const bool whole = in_place >= first_new && length <= slots;

  // An abandoned step may have tagged rows that it never copied.
  if (!whole && (in_place > 0 || was_abandoned))
    spills.of[atomic_add(&spills.count, 1)] = {request, slots, smaller(in_place, first_new)};
  state.length = state.sealed = first_new;
  state.in_place = whole ? length : 0;
  return {.request = request,
          .length = length,
          .first_new = first_new,
          .slots = slots,
          .clock = ++state.clock,
          .whole = whole,
          .must_store = !adds_nothing && (!repeats || moves)};
}

JITNEY_DEVICE StepRow open_row(const BeginParams& p, int row, Spills& spills) {
  if (spills.step == 0) return {};  // that also stops the open step, which reads the same rows
  const i64 request = p.requests[row];
  const i64 length = p.lengths[row];
  const bool padded =
      (p.real_requests != nullptr && row >= *p.real_requests) || length == 0 || length == kPadding;
  if (padded || !p.faults.check(request, i64{p.ledger.request_count}, Fault::absent_request))
    return {};

  RequestState& state = p.ledger.requests[request];
  const u32 earlier = read_now(&state.step);
  Fault fault = refusal_of(state, length, p.ledger.queries);
  if (earlier == spills.step ||
      (fault == Fault::none && atomic_compare_swap(&state.step, earlier, spills.step) != earlier))
    fault = Fault::repeated_request;
  if (fault != Fault::none) {
    p.faults.record(fault);
    return {};
  }
  return continue_request(p, static_cast<i32>(request), static_cast<i32>(length), earlier != 0,
                          spills);
}

JITNEY_DEVICE void locate_new_tokens(const Ledger& ledger, const StepRow& row, Locations to) {
  for (int query = 0; query < ledger.queries; ++query) {
    const i32 token = row.first_new + query;
    const bool exists = token < row.length;
    to.rows[query] = !exists     ? kPadding
                     : row.whole ? ledger.slot_row(row.request, token)
                                 : ledger.newest_row(row.request, query);
    to.keys[query] =
        exists && ledger.key_pages.data != nullptr
            ? i64{ledger.key_pages[row.request][token >> kPageBits]} * kPageRows + token % kPageRows
            : kPadding;
  }
}

/// Gives a request its tags, in every group. That happens about once in its life.
JITNEY_DEVICE void write_tags(const Ledger& ledger, Spills::Spill spill) {
  using Tags = Vector<i32, 4>;
  for (int slot = 4 * thread_index(); slot < spill.slots; slot += 4 * kThreads) {
    Tags tags;
    JITNEY_UNROLL
    for (int i = 0; i < 4; ++i) tags.at[i] = slot + i < spill.kept ? slot + i : kPadding;
    const i32 row = ledger.slot_row(spill.request, slot);
    for (int group = 0; group < ledger.groups; ++group)
      *reinterpret_cast<Tags*>(ledger.tags + ledger.entry_of(group, row)) = tags;
  }
}

}  // namespace kv

JITNEY_KERNEL(kv::kThreads)
kv_begin(const __grid_constant__ kv::BeginParams p) {
  auto& spills = shared_memory<kv::Spills>();
  wait_for_previous_kernel();
  if (thread_index() == 0) {
    const u32 before = atomic_or(&p.ledger.counts->steps, 1);
    spills.step = before % 2 == 0 ? before + 1 : 0;
    if (spills.step == 0) p.faults.record(Fault::overlapping_steps);
    p.ledger.counts->ended_blocks = 0;  // two steps that ended at once leave it anywhere
    fence_in_gpu();  // a resize on another stream sees this step, or this step sees its slots
  }
  for (int first = 0; first < p.batch; first += kv::kThreads) {
    if (thread_index() == 0) spills.count = 0;
    sync_block();  // the step has its number, and the list is empty
    if (const int row = first + thread_index(); row < p.batch) {
      const kv::StepRow opened = p.rows[row] = kv::open_row(p, row, spills);
      const i64 token = i64{row} * p.ledger.queries;
      kv::locate_new_tokens(p.ledger, opened, {p.locations.rows + token, p.locations.keys + token});
    }
    sync_block();  // the list is complete
    for (u32 i = 0; i < spills.count; ++i) kv::write_tags(p.ledger, spills.of[i]);
    sync_block();  // the list has been read
  }
}

}  // namespace jitney::kernels
