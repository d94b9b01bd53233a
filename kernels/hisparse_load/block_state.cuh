// What a block knows of its request, and how it lays out its work and its shared memory.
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

  // A warp owns a run of columns, of slots and of LRU positions, and goes through each 32 at a
  // time. Accesses coalesce, and a ballot ranks 32 neighbours in one instruction.
  JITNEY_DEVICE static int column(int i) {
    return (warp_index() * kColumnsPerThread + i) * kWarpSize + lane_index();
  }
  JITNEY_DEVICE static int slot(int i) {
    return (warp_index() * kSlotsPerThread + i) * kWarpSize + lane_index();
  }
  JITNEY_DEVICE static bool has_column(int i) {
    return kColumns % kThreads == 0 || column(i) < kColumns;
  }
  JITNEY_DEVICE static bool has_slot(int i) { return kSlots % kThreads == 0 || slot(i) < kSlots; }

  template <class T>
  JITNEY_DEVICE static T& at(const Selections<T>& table, int request, int i) {
    const int query = kQueries == 1 ? 0 : column(i) / kTopK;
    return table.data[request * table.request_stride + query * table.query_stride +
                      (column(i) - query * kTopK)];
  }
};

struct Request {
  int index;   // in the batch
  int rank;    // of this block among those that serve the request
  int blocks;  // that serve it
  i64 state_row;
  i64 length;

  /// The blocks all work out the same results. Each writes those of some of its warps.
  [[nodiscard]] JITNEY_DEVICE bool warp_writes() const {
    return (warp_index() & (blocks - 1)) == rank;
  }
};

/// Where a selected token is, filed under the first column that selects it.
using Place = u16;
inline constexpr Place kMissed = 0x8000;  // without this bit a slot; with it, the miss's number

template <class S>
struct Misses {
  i32 host_row[S::kColumns];  // -1 if it is outside the pool
  u16 slot[S::kColumns];
  u16 copy_order[S::kColumns];
  u32 page_counts[S::kThreads];
};

template <class S>
struct Shared {
  union {
    alignas(16) u32 table[S::kTableSize];  // hash of a token -> the first column that selects it
    Misses<S> misses;                      // once the table has been probed
  };
  i32 tokens[S::kColumnsPerThread * S::kThreads];
  Place places[S::kColumnsPerThread * S::kThreads];
  u32 hit_slots[S::kSlotsPerThread * S::kWarps];  // a bit for each slot
  u32 warp_sums[S::kWarps];
};

}  // namespace jitney::kernels::load
