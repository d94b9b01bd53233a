// The set of selected tokens: an open-addressed table of columns, in shared memory. It is at most
// half full, so every probe ends.
#pragma once

#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

template <class S>
struct TokenTable {
  /// Marks an empty entry. It indexes the spare element of `tokens`, so a probe may read that.
  static constexpr u32 kNoColumn = S::kPaddedColumns;

  Shared<S>& shared;

  JITNEY_DEVICE void clear() const {
    constexpr Word<16> kEmpty{{{kNoColumn, kNoColumn, kNoColumn, kNoColumn}}};
    static_assert(S::kTableSize / 4 % S::kThreads == 0);
    JITNEY_UNROLL
    for (int first = 0; first < S::kTableSize / 4; first += S::kThreads) {
      reinterpret_cast<Word<16>*>(shared.table)[first + thread_index()] = kEmpty;
    }
  }

  /// Returns the token's entry, which holds its first column once all columns are inserted.
  [[nodiscard]] JITNEY_DEVICE u32* insert(i32 token, u32 column) const {
    u32 offset = home(token);
    u32 holder = atomic_compare_swap(entry(offset), kNoColumn, column);
    while (holds_another(holder, token)) {
      offset = next(offset);
      holder = atomic_compare_swap(entry(offset), kNoColumn, column);
    }
    if (holder != kNoColumn) atomic_min(entry(offset), column);
    return entry(offset);
  }

  /// The first column that selects `token`, or kNoColumn.
  [[nodiscard]] JITNEY_DEVICE u32 find(i32 token) const {
    u32 offset = home(token);
    u32 holder = *entry(offset);
    while (holds_another(holder, token)) {
      offset = next(offset);
      holder = *entry(offset);
    }
    return holder;
  }

 private:
  static constexpr u32 kBytes = S::kTableSize * sizeof(u32);
  static constexpr u32 kOffsetMask = kBytes - sizeof(u32);

  // Fibonacci hashing spreads runs of neighbouring tokens, which selections are full of, evenly.
  JITNEY_DEVICE static u32 home(i32 token) {
    return static_cast<u32>(token) * 0x9E3779B1U / static_cast<u32>((1UL << 32) / kBytes) &
           kOffsetMask;
  }
  JITNEY_DEVICE static u32 next(u32 offset) { return (offset + u32{sizeof(u32)}) & kOffsetMask; }

  [[nodiscard]] JITNEY_DEVICE u32* entry(u32 offset) const {
    return reinterpret_cast<u32*>(reinterpret_cast<u8*>(shared.table) + offset);
  }

  [[nodiscard]] JITNEY_DEVICE bool holds_another(u32 column, i32 token) const {
    return shared.tokens[column] != token && column != kNoColumn;
  }
};

}  // namespace jitney::kernels::load
