// How a block divides its work and its shared memory, and what it knows of its request.
//
// Resolving is bound by instruction issue: an instruction that all 32 warps run costs the block 8
// to 16 cycles. So the phases avoid branches, and tables have spare entries instead of guards.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/hisparse_load/params.cuh"

namespace jitney::kernels::load {

template <int kTopK, int kSlotCount, int kQueryCount>
struct Sizes {
  static constexpr int kQueries = kQueryCount;
  static constexpr int kColumnsPerQuery = kTopK;
  static constexpr int kColumns = kQueries * kTopK;
  static constexpr int kSlots = kSlotCount;

  static constexpr int kThreads = LoadGeometry{kColumns, kSlots}.threads();
  static constexpr int kTableSize = LoadGeometry{kColumns, kSlots}.table_size();
  static constexpr int kWarps = kThreads / kWarpSize;
  static constexpr int kColumnsPerThread = ceil_div(kColumns, kThreads);
  static constexpr int kSlotsPerThread = ceil_div(kSlots, kThreads);
  static constexpr int kPaddedColumns = kColumnsPerThread * kThreads;

  // A thread owns neighbouring columns and LRU positions, so that one prefix sum ranks them all.
  JITNEY_DEVICE static int column(int i) { return thread_index() * kColumnsPerThread + i; }
  JITNEY_DEVICE static int position(int i) { return thread_index() * kSlotsPerThread + i; }
  // Tags need no order, so they are dealt out for coalesced loads.
  JITNEY_DEVICE static int slot(int i) { return i * kThreads + thread_index(); }

  JITNEY_DEVICE static bool has_column(int i) {
    return kColumns % kThreads == 0 || column(i) < kColumns;
  }
  JITNEY_DEVICE static bool has_position(int i) {
    return kSlots % kThreads == 0 || position(i) < kSlots;
  }
  JITNEY_DEVICE static bool has_slot(int i) {
    return (i + 1) * kThreads <= kSlots || slot(i) < kSlots;
  }

  template <class T>
  JITNEY_DEVICE static T& at(const Selections<T>& table, int request, int i) {
    const int query = kQueries == 1 ? 0 : column(kTopK % kColumnsPerThread == 0 ? 0 : i) / kTopK;
    T* const row = table.data + request * table.request_stride + query * table.query_stride;
    return (row + (column(0) - query * kTopK))[i];
  }
};

struct Request {
  int index;   // in the batch
  int rank;    // of this block among those that serve the request
  int blocks;  // that serve it
  i64 length;
  i32* tags;
  i16* lru;
  const i32* device_rows;
  const i64* host_rows;

  /// The blocks all work out the same results. Each writes those of some of its warps.
  [[nodiscard]] JITNEY_DEVICE bool warp_writes() const {
    return (warp_index() & (blocks - 1)) == rank;
  }
};

/// Where a token is: a slot, kNowhere, or for miss m, kMissed - m.
using Place = i32;
inline constexpr Place kNowhere = -1;
inline constexpr Place kMissed = -2;

template <class S>
struct Misses {
  i32 host_row[S::kPaddedColumns];  // -1 if it is outside the pool
  u32 page_counts[S::kThreads];
  u16 copy_order[S::kPaddedColumns];
  u16 slot[S::kPaddedColumns + S::kSlotsPerThread];
};

template <class S>
struct Shared {
  union {
    alignas(16) u32 table[S::kTableSize];  // hash of a token -> the first column that selects it
    Misses<S> misses;                      // once the table has been probed
  };
  alignas(16) Place places[S::kPaddedColumns];  // kept up for each token's first column
  alignas(16) i32 tokens[S::kPaddedColumns + 1];
  u32 warp_sums[S::kWarps];
  u8 is_spare[S::kSlotsPerThread * S::kThreads];
};

}  // namespace jitney::kernels::load
