// A thread's run of the H slots. The victims are the oldest spare slots, with ties in slot order.
// Ages stop at 30 and an empty slot counts as 31, so a warp scans their histogram with a bin a
// lane.
#pragma once

#include "kernels/hisparse_load_drafts/block_state.cuh"

namespace jitney::kernels::drafts {

template <class S>
class Slots {
 public:
  JITNEY_DEVICE Slots(const Params& p, Shared<S>& shared) : p_(p), shared_(shared) {
    if (thread_index() < kWarpSize) shared.spares_by_age[thread_index()] = 0;
  }

  /// Nothing waits for these loads until find_hits().
  JITNEY_DEVICE void fetch(u32 state_row) {
    load_run(tags_, p_.tags[state_row] + S::slot(0), S::slots_left());
    load_run(rows_, p_.device_rows[state_row] + S::slot(0), S::slots_left());
    load_run(ages_, p_.ages[state_row] + S::slot(0), S::slots_left());
  }

  JITNEY_DEVICE void find_hits(const CellTable<S>& table) {
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i)
      hit_cells_[i] = table.find(has_row(i) ? tags_.at[i] : -1);
  }

  JITNEY_DEVICE void settle_hits_and_age_spares() {
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      const bool hit = hit_cells_[i] != CellTable<S>::kNoColumn;
      if (hit) shared_.cells[hit_cells_[i]] = cell_with_result(rows_.at[i]);
      const u32 older = smaller<u32>(ages_.at[i], kOldest - 1) + 1;
      ages_.at[i] = hit || !has_row(i) ? 0 : tags_.at[i] < 0 ? kEmpty : static_cast<i32>(older);
      if (ages_.at[i] != 0) atomic_add(&shared_.spares_by_age[ages_.at[i]], 1);
    }
  }

  /// Returns how many of the misses get a slot. It has a barrier.
  JITNEY_DEVICE u32 choose_victims(u32 misses) {
    // Every warp scans the histogram for itself, from the oldest bin down.
    const u32 bin = shared_.spares_by_age[kEmpty - lane_index()];
    const u32 victims = smaller(misses, warp_sum(bin));
    const u32 whole_bins = warp_sum(warp_prefix_sum(bin) + bin < victims ? kHigh + bin : 0);
    cutoff_age_ = kEmpty - static_cast<i32>(whole_bins / kHigh);
    tied_victims_ = victims - whole_bins % kHigh;

    u32 counts = 0;
    JITNEY_UNROLL
    for (const i32 age : ages_.at) counts += age > cutoff_age_ ? kHigh : age == cutoff_age_ ? 1 : 0;
    counts_before_ = block_prefix_sum(counts, shared_.victim_sums).before;
    return victims;
  }

  /// Victim m, in slot order, takes miss m. `place(m, row)` returns that one's token.
  template <class Place>
  JITNEY_DEVICE void replace_victims(Place place) {
    u32 ties = counts_before_ % kHigh;
    u32 miss = counts_before_ / kHigh + smaller(ties, tied_victims_);
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      const bool tied = ages_.at[i] == cutoff_age_;
      if (ages_.at[i] > cutoff_age_ || (tied && ties < tied_victims_)) {
        tags_.at[i] = place(miss++, rows_.at[i]);
        ages_.at[i] = 0;
      }
      ties += tied ? 1 : 0;
    }
  }

  JITNEY_DEVICE void write_state(u32 state_row) const {
    store_run(tags_, p_.tags[state_row] + S::slot(0), S::slots_left());
    store_run(ages_, p_.ages[state_row] + S::slot(0), S::slots_left());
  }

 private:
  static constexpr i32 kEmpty = kWarpSize - 1;
  static constexpr i32 kOldest = kEmpty - 1;
  static constexpr u32 kHigh = 1 << 16;  // no count passes 2^15, so one word carries two

  /// A slot without a row holds no token and takes none.
  [[nodiscard]] JITNEY_DEVICE bool has_row(int i) const {
    return in_range(rows_.at[i], p_.pools.device_rows);
  }

  const Params& p_;
  Shared<S>& shared_;
  typename S::Slots tags_;
  typename S::Slots rows_;
  typename S::Slots ages_;  // once updated, 0 for all but the spare slots
  u32 hit_cells_[S::kSlotsPerThread];

  // The victims are all slots past an age, and the first few that have it.
  i32 cutoff_age_;
  u32 tied_victims_;
  u32 counts_before_;  // of each kind, in earlier threads
};

}  // namespace jitney::kernels::drafts
