// A thread's run of the selection. Of the columns that name one token, the first stands for all.
#pragma once

#include "kernels/hisparse_load_drafts/block_state.cuh"
#include "kernels/hisparse_load_drafts/extra_slots.cuh"

namespace jitney::kernels::drafts {

template <class S>
class Columns {
 public:
  JITNEY_DEVICE Columns(const Params& p, Block block, Shared<S>& shared)
      : p_(p),
        shared_(shared),
        own_tokens_(computed_once(S::columns_of(p.tokens, block.request))),
        own_length_(
            computed_once(p.lengths.address_of(i64{block.request} * S::kQueries + S::query()))) {}

  JITNEY_DEVICE void fetch() {
    load_run(cells_, own_tokens_, S::columns_left());
    length_ = length_at(p_, own_length_);
  }

  JITNEY_DEVICE void settle_invalid_tokens() {
    const int filled = length_ - S::first_column();  // what follows a short query is padding
    bool has_stray = false;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const bool valid = in_range(cells_.at[i], length_);
      has_stray |= !valid && cells_.at[i] != kPadding && i < filled;
      if (!valid) cells_.at[i] = cell_with_result(-1);
      if (cells_.at[i] >= larger(length_ - p_.extra_slots, 0)) recent_ |= 1U << i;
    }
    own_cells() = cells_;
    if (has_stray) p_.faults.record(Fault::token);
  }

  JITNEY_DEVICE void settle_extra_tokens(const ExtraSlots<S>& extra_slots) {
    if (recent_ == 0) return;
    for (u32 left = recent_; left != 0; left &= left - 1)
      extra_slots.settle(shared_.cells[S::cell(lowest_bit(left))], length_);
    cells_ = own_cells();
  }

  JITNEY_DEVICE void start_table(const CellTable<S>& table) const {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      // A settled cell claims some entry with nothing, which costs less than a branch.
      const bool open = is_open(cells_.at[i]);
      table.claim_home(open ? cells_.at[i] : thread_index(),
                       open ? S::cell(i) : CellTable<S>::kNoColumn);
    }
  }

  /// It has a barrier.
  JITNEY_DEVICE void finish_table(const CellTable<S>& table) {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const u32 first = table.at_home(cells_.at[i]);
      first_cells_[i] = is_open(cells_.at[i]) ? first : S::cell(i);
      if (first_cells_[i] == CellTable<S>::kNoColumn) displaced_ |= 1U << i;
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

  /// Lists the first cells that are open, in column order, and counts them. It has a barrier.
  [[nodiscard]] JITNEY_DEVICE u32 list_misses() const {
    const typename S::Columns cells = own_cells();
    u32 missed = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (first_cells_[i] == S::cell(i) && is_open(cells.at[i])) missed |= 1U << i;
    }
    const PrefixSum misses = block_prefix_sum(count_bits(missed), shared_.miss_sums);
    for (u32 miss = misses.before; missed != 0; missed &= missed - 1)
      shared_.misses.cells[miss++] = static_cast<u16>(S::cell(lowest_bit(missed)));
    return misses.total;
  }

  JITNEY_DEVICE void write_results(int request) const {
    typename S::Columns results;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i)
      results.at[i] = result_in(shared_.cells[first_cells_[i]]);
    store_run(results, S::columns_of(p_.results, request), S::columns_left());
  }

 private:
  static_assert(S::kColumnsPerThread <= 32, "a thread's columns are the bits of one word");

  [[nodiscard]] JITNEY_DEVICE typename S::Columns& own_cells() const {
    return *reinterpret_cast<typename S::Columns*>(shared_.cells + S::cell(0));
  }

  const Params& p_;
  Shared<S>& shared_;
  const i32* own_tokens_;
  const void* own_length_;
  i32 length_;
  typename S::Columns cells_;  // as they were when the table was built
  u32 first_cells_[S::kColumnsPerThread];
  u32 recent_ = 0;     // a bit for each column whose token is among its query's last E
  u32 displaced_ = 0;  // a bit for each column whose token lost its home entry
};

}  // namespace jitney::kernels::drafts
