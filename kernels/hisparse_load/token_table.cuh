// The set of selected tokens: an open-addressed table of columns, in shared memory. It is at most
// half full, so every probe ends.
#pragma once

#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

inline constexpr u32 kNoColumn = 0xFFFFFFFF;

template <class S>
struct TokenTable {
  Shared<S>& shared;

  JITNEY_DEVICE void clear() const {
    constexpr Word<16> kEmpty{{{kNoColumn, kNoColumn, kNoColumn, kNoColumn}}};
    JITNEY_UNROLL
    for (int i = 0; i < S::kTableSize / 4; i += S::kThreads) {
      if (i + thread_index() >= S::kTableSize / 4) break;
      reinterpret_cast<Word<16>*>(shared.table)[i + thread_index()] = kEmpty;
    }
  }

  /// Returns the token's entry, which holds its first column once all columns are inserted.
  [[nodiscard]] JITNEY_DEVICE u32 insert(i32 token, u32 column) const {
    for (u32 entry = home(token);; entry = next(entry)) {
      const u32 holder = atomic_compare_swap(&shared.table[entry], kNoColumn, column);
      if (holder == kNoColumn) return entry;
      if (shared.tokens[holder] == token) {
        if (column < holder) atomic_min(&shared.table[entry], column);
        return entry;
      }
    }
  }

  /// Looks all of a thread's tags up. Their first probes, which settle most, overlap.
  template <int kCount>
  JITNEY_DEVICE void find(const i32 (&tags)[kCount], u32 (&columns)[kCount]) const {
    bool collided[kCount];
    JITNEY_UNROLL
    for (int i = 0; i < kCount; ++i) columns[i] = shared.table[home(tags[i])];
    JITNEY_UNROLL
    for (int i = 0; i < kCount; ++i) collided[i] = holds_another(columns[i], tags[i]);
    JITNEY_UNROLL
    for (int i = 0; i < kCount; ++i) {
      for (u32 entry = home(tags[i]); collided[i];) {
        entry = next(entry);
        columns[i] = shared.table[entry];
        collided[i] = holds_another(columns[i], tags[i]);
      }
    }
  }

 private:
  // Fibonacci hashing spreads runs of neighbouring tokens, which selections are full of, evenly.
  JITNEY_DEVICE static u32 home(i32 token) {
    return static_cast<u32>(token) * 0x9E3779B1U / static_cast<u32>((1UL << 32) / S::kTableSize);
  }
  JITNEY_DEVICE static u32 next(u32 entry) { return (entry + 1) % S::kTableSize; }

  [[nodiscard]] JITNEY_DEVICE bool holds_another(u32 column, i32 token) const {
    return column != kNoColumn && shared.tokens[column] != token;
  }
};

}  // namespace jitney::kernels::load
