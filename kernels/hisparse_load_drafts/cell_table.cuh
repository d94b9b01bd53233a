// The first open cell of each token: an open-addressed table that is never full. It is built in
// two rounds, like hisparse_load's, so that only the few cells that collide need compare-and-swap.
#pragma once

#include "kernels/hisparse_load_drafts/block_state.cuh"

namespace jitney::kernels::drafts {

template <class S>
class CellTable {
 public:
  /// Marks an empty entry. It indexes the spare element of `cells`, so a probe may read that.
  static constexpr u32 kNoCell = S::kCells;

  JITNEY_DEVICE CellTable(Shared<S>& shared, int bits)
      : cells_(shared.cells),
        entries_(reinterpret_cast<u32*>(&shared.misses)),
        hash_shift_(32 - bits),
        last_((1U << bits) - 1) {}

  JITNEY_DEVICE void clear() const {
    constexpr Word<16> kEmpty{{{kNoCell, kNoCell, kNoCell, kNoCell}}};
    for (u32 entry = thread_index() * 4; entry < last_; entry += S::kThreads * 4)
      *reinterpret_cast<Word<16>*>(entries_ + entry) = kEmpty;
  }

  /// A settled cell claims some entry with nothing, which costs less than a branch.
  JITNEY_DEVICE void claim_home(i32 token, u32 cell) const {
    atomic_min(entries_ + home(is_open(token) ? token : thread_index()),
               is_open(token) ? cell : kNoCell);
  }

  /// After the first round: the token's first cell, or kNoCell if it lost to another token.
  [[nodiscard]] JITNEY_DEVICE u32 at_home(i32 token) const {
    const u32 holder = entries_[home(token)];
    return cells_[holder] == token ? holder : kNoCell;
  }

  JITNEY_DEVICE void insert_displaced(u32 cell) const {
    const i32 token = cells_[cell];
    u32 entry = home(token);
    u32 holder = kNoCell;
    do {
      entry = next(entry);
      holder = atomic_compare_swap(entries_ + entry, kNoCell, cell);
    } while (holds_another(holder, token));
    if (holder != kNoCell && cell < holder) atomic_min(entries_ + entry, cell);
  }

  /// The token's first cell, or kNoCell.
  [[nodiscard]] JITNEY_DEVICE u32 find(i32 token) const {
    u32 entry = home(token);
    u32 holder = entries_[entry];
    while (holds_another(holder, token)) {
      entry = next(entry);
      holder = entries_[entry];
    }
    return holder;
  }

 private:
  [[nodiscard]] JITNEY_DEVICE u32 home(i32 token) const {
    return static_cast<u32>(token) * 0x9E3779B1U >> hash_shift_;
  }
  [[nodiscard]] JITNEY_DEVICE u32 next(u32 entry) const { return (entry + 1) & last_; }

  [[nodiscard]] JITNEY_DEVICE bool holds_another(u32 cell, i32 token) const {
    return cells_[cell] != token && cell != kNoCell;
  }

  const i32* cells_;
  u32* entries_;
  u32 hash_shift_;
  u32 last_;
};

}  // namespace jitney::kernels::drafts
