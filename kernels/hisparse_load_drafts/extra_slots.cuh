// The slots past H, where the caller keeps the drafts and the newest tokens. They serve only a
// query's last E tokens, so each query gets a small table by distance from its end.
#pragma once

#include "kernels/hisparse_load_drafts/block_state.cuh"

namespace jitney::kernels::drafts {

template <class S>
class ExtraSlots {
 public:
  JITNEY_DEVICE ExtraSlots(const Params& p, Block block, Shared<S>& shared)
      : p_(p),
        shared_(shared),
        own_length_(computed_once(p.lengths.address_of(i64{block.request} * S::kQueries +
                                                       smaller<u32>(query(), S::kQueries - 1)))) {
    if (query() < S::kQueries) shared_.extra_slots[query()][extra()] = kMost;
  }

  JITNEY_DEVICE void index(u32 state_row) const {
    if (query() >= S::kQueries || extra() >= static_cast<u32>(p_.extra_slots)) return;
    const i32 tag = p_.tags[state_row][S::kSlots + extra()];
    const i32 row = p_.device_rows[state_row][S::kSlots + extra()];
    const i32 length = length_at(p_, own_length_);
    if (query() == 0) shared_.extra_rows[extra()] = row;
    if (in_range(tag, length) && tag >= length - p_.extra_slots &&
        p_.faults.check(row, p_.pools.device_rows, Fault::device_row))
      atomic_min(&shared_.extra_slots[query()][length - 1 - tag], extra());
  }

  /// If an extra slot holds the token, which is among its query's last E, settles its cell.
  JITNEY_DEVICE void settle(i32& cell, i32 length) const {
    const u32 slot = shared_.extra_slots[S::query()][length - 1 - cell];
    if (slot != kMost) cell = cell_with_result(shared_.extra_rows[slot]);
  }

 private:
  static constexpr u32 kMost = Params::kMostExtraSlots;

  // What this thread indexes.
  JITNEY_DEVICE static u32 query() { return thread_index() / kMost; }
  JITNEY_DEVICE static u32 extra() { return thread_index() % kMost; }

  const Params& p_;
  Shared<S>& shared_;
  const void* own_length_;
};

}  // namespace jitney::kernels::drafts
