// The set of selected tokens: an open-addressed table in shared memory, which holds the first
// column of each. It is never full, so every probe ends.
//
// Compare-and-swap is slow, so it is built in two rounds. All columns claim their token's home
// entry with an atomic minimum, and only the few that lose to another token probe for a free one.
#pragma once

#include "kernels/device/collectives.cuh"

namespace jitney::kernels {

template <u32 kColumns, int kThreads>
class FirstColumns {
 public:
  /// Marks an empty entry. It indexes the spare element of `tokens`, so a probe may read that.
  static constexpr u32 kNoColumn = kColumns;

  /// `tokens` has an element for each column, and one more. The table takes 2^bits bytes.
  JITNEY_DEVICE FirstColumns(const i32* tokens, void* memory, int bits)
      : tokens_(tokens),
        memory_(static_cast<u8*>(memory)),
        hash_shift_(32 - bits),
        offset_mask_((1U << bits) - sizeof(u32)) {}

  JITNEY_DEVICE void clear() const {
    constexpr Word<16> kEmpty{{{kNoColumn, kNoColumn, kNoColumn, kNoColumn}}};
    for (u32 offset = thread_index() * 16; offset < offset_mask_; offset += kThreads * 16) {
      *reinterpret_cast<Word<16>*>(entry(offset)) = kEmpty;
    }
  }

  JITNEY_DEVICE void claim_home(i32 token, u32 column) const {
    atomic_min(entry(home(token)), column);
  }

  /// After the first round: the token's first column, or kNoColumn if it lost to another token.
  [[nodiscard]] JITNEY_DEVICE u32 at_home(i32 token) const {
    const u32 holder = *entry(home(token));
    return tokens_[holder] == token ? holder : kNoColumn;
  }

  JITNEY_DEVICE void insert_displaced(u32 column) const {
    const i32 token = tokens_[column];
    u32 offset = home(token);
    u32 holder = kNoColumn;
    do {
      offset = next(offset);
      holder = atomic_compare_swap(entry(offset), kNoColumn, column);
    } while (holds_another(holder, token));
    if (holder != kNoColumn && column < holder) atomic_min(entry(offset), column);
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
  // Fibonacci hashing spreads runs of neighbouring tokens, which selections are full of, evenly.
  [[nodiscard]] JITNEY_DEVICE u32 home(i32 token) const {
    return static_cast<u32>(token) * 0x9E3779B1U >> hash_shift_ & offset_mask_;
  }
  [[nodiscard]] JITNEY_DEVICE u32 next(u32 offset) const {
    return (offset + u32{sizeof(u32)}) & offset_mask_;
  }

  [[nodiscard]] JITNEY_DEVICE u32* entry(u32 offset) const {
    return reinterpret_cast<u32*>(memory_ + offset);
  }

  [[nodiscard]] JITNEY_DEVICE bool holds_another(u32 column, i32 token) const {
    return tokens_[column] != token && column != kNoColumn;
  }

  const i32* tokens_;
  u8* memory_;
  u32 hash_shift_;
  u32 offset_mask_;
};

}  // namespace jitney::kernels
