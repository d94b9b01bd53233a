// A thread's run of the selection. Of the columns that name one token, the first stands for all.
#pragma once

#include "kernels/hisparse_load_drafts/cell_table.cuh"
#include "kernels/hisparse_load_drafts/extra_slots.cuh"

namespace jitney::kernels::drafts {

template <class S>
class Columns {
 public:
  JITNEY_DEVICE Columns(const Params& p, int request, Shared<S>& shared)
      : p_(p), request_(request), shared_(shared), length_(length_of<S>(p, request, S::query())) {
    load_run(cells_, S::columns_of(p.tokens, request), S::columns_left());
  }

  /// Settles invalid tokens and those in extra slots. All others go into the table.
  JITNEY_DEVICE void classify(const ExtraSlots<S>& extra_slots, const CellTable<S>& table) {
    JITNEY_UNROLL
    for (i32& cell : cells_.at) {
      const i32 row = extra_slots.row_of(cell, length_);
      if (row >= 0 || !in_range(cell, length_)) cell = settled(row);
    }
    own_cells() = cells_;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (is_open(cells_.at[i])) table.claim_home(cells_.at[i], S::cell(i));
    }
  }

  /// It has a barrier.
  JITNEY_DEVICE void finish_table(const CellTable<S>& table) {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const u32 first = table.at_home(cells_.at[i]);
      first_cells_[i] = is_open(cells_.at[i]) ? first : S::cell(i);
      if (first_cells_[i] == CellTable<S>::kNoCell) displaced_ |= 1U << i;
    }
    sync_block();  // the first round has been read, so the second may write
    for (u32 left = displaced_; left != 0; left &= left - 1)
      table.insert_displaced(S::cell(lowest_bit(left)));
  }

  JITNEY_DEVICE void find_displaced(const CellTable<S>& table) {
    for (u32 left = displaced_; left != 0; left &= left - 1) {
      const u32 first = table.find(shared_.cells[S::cell(lowest_bit(left))]);
      JITNEY_UNROLL
      for (int i = 0; i < S::kColumnsPerThread; ++i) {
        if (i == lowest_bit(left)) first_cells_[i] = first;
      }
    }
  }

  /// Numbers the misses in column order, and enters their host rows in the plan. A token without a
  /// host row is no miss, and stays open. Returns their count, and has a barrier.
  JITNEY_DEVICE u32 list_misses(const i64* host_rows) const {
    const typename S::Columns cells = own_cells();
    i64 sources[S::kColumnsPerThread];
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const bool wanted =
          first_cells_[i] == S::cell(i) && in_range(cells.at[i], p_.host_rows_width);
      sources[i] = wanted ? host_rows[static_cast<u32>(cells.at[i])] : -1;
    }
    u32 missed = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i)
      missed |= in_range(sources[i], i64{p_.host_pool_rows}) ? 1U << i : 0;

    const PrefixSum misses = block_prefix_sum(count_bits(missed), shared_.miss_sums);
    i64* const plan = p_.plan.sources[request_];
    u32 miss = misses.before;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if ((missed >> i & 1) == 0) continue;
      plan[miss] = static_cast<u32>(sources[i]);
      shared_.missed_cells[miss++] = S::cell(i);
    }
    return misses.total;
  }

  JITNEY_DEVICE void write_results() const {
    typename S::Columns results;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i)
      results.at[i] = result_in(shared_.cells[first_cells_[i]]);
    store_run(results, S::columns_of(p_.results, request_), S::columns_left());
  }

 private:
  static_assert(S::kColumnsPerThread <= 32, "a thread's columns are the bits of one word");

  [[nodiscard]] JITNEY_DEVICE typename S::Columns& own_cells() const {
    return *reinterpret_cast<typename S::Columns*>(shared_.cells + S::cell(0));
  }

  const Params& p_;
  int request_;
  Shared<S>& shared_;
  i32 length_;
  typename S::Columns cells_;  // as they were when the table was built
  u32 first_cells_[S::kColumnsPerThread];
  u32 displaced_ = 0;  // a bit for each column whose token lost its home entry
};

}  // namespace jitney::kernels::drafts
