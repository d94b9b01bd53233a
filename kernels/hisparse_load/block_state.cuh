// How a block divides its work and its shared memory, and what it knows of its request.
//
// Resolving is bound by instruction issue: an instruction that all 32 warps run costs the block 8
// to 16 cycles. So the phases avoid branches, and tables have spare entries instead of guards.
#pragma once

#include "kernels/device/first_columns.cuh"
#include "kernels/hisparse_load/params.cuh"

namespace jitney::kernels::load {

template <int kTopK, int kSlotCount, int kQueryCount, Policy kEviction>
struct Sizes {
  static constexpr Policy kPolicy = kEviction;
  static constexpr int kQueries = kQueryCount;
  static constexpr int kColumnsPerQuery = kTopK;
  static constexpr int kColumns = kQueries * kTopK;
  static constexpr int kSlots = kSlotCount;

  static constexpr LoadGeometry kGeometry{kColumns, kSlots, kPolicy};
  static constexpr int kThreads = kGeometry.threads;
  static constexpr int kWarps = kThreads / kWarpSize;
  static constexpr int kColumnsPerThread = ceil_div(kColumns, kThreads);
  static constexpr int kSlotsPerThread = ceil_div(kSlots, kThreads);
  static constexpr int kPaddedColumns = kColumnsPerThread * kThreads;

  // A thread owns neighbouring columns and positions of the state, so that one prefix sum ranks
  // them all.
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

/// A thread's run of a row of `kSize` values; what lies past the row's end reads as all ones. The
/// values stay packed as they were loaded, since unpacking them would wait for the load.
template <class T, int kCount, int kSize>
class Run {
 public:
  JITNEY_DEVICE void load(const T* run) {
    const int first = thread_index() * kCount;
    if (kCount % kPerWord == 0 && first + kCount <= kSize &&
        reinterpret_cast<u64>(run) % alignof(Words) == 0) {
      words_ = *reinterpret_cast<const Words*>(run);
      return;
    }
    JITNEY_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const u32 value = first + i < kSize ? run[i] : static_cast<T>(~0U);
      words_.at[i / kPerWord] =
          i % kPerWord == 0 ? value : words_.at[i / kPerWord] | value << shift(i);
    }
  }

  JITNEY_DEVICE T operator[](int i) const {
    return static_cast<T>(words_.at[i / kPerWord] >> shift(i));
  }

 private:
  static constexpr int kPerWord = sizeof(u32) / sizeof(T);
  using Words = Vector<u32, ceil_div(kCount, kPerWord)>;

  JITNEY_DEVICE static int shift(int i) { return i % kPerWord * 8 * sizeof(T); }

  Words words_;
};

struct Request {
  int index;   // in the batch
  int rank;    // of this block among those that serve the request
  int blocks;  // that serve it
  i32 length;
  i32* tags;
  i16* lru;
  const i32* device_rows;
  const i64* host_rows;

  /// The blocks all work out the same results. Each writes those of some of its warps.
  [[nodiscard]] JITNEY_DEVICE bool warp_writes() const {
    return (warp_index() & (blocks - 1)) == rank;
  }
};

/// How many misses and spare slots the block has, and how many of them earlier threads hold.
struct Ranks {
  int misses_before;
  int spares_before;
  int misses;
  int spares;

  /// The misses that find a spare slot. With one query that is all of them.
  [[nodiscard]] JITNEY_DEVICE int placed() const { return smaller(misses, spares); }
};

/// Where a token is: a slot, kNowhere, or for miss m, kMissed - m.
using Place = i32;
inline constexpr Place kNowhere = -1;
inline constexpr Place kMissed = -2;

template <class S>
struct Misses {
  i32 host_row[S::kPaddedColumns];  // -1 if it is outside the pool
  u32 granule_counts[S::kThreads];
  u16 copy_order[S::kPaddedColumns];
  u16 slot[S::kPaddedColumns + S::kSlotsPerThread];
};

template <class S>
struct Shared {
  alignas(16) Place places[S::kPaddedColumns];  // kept up for each token's first column
  alignas(16) i32 tokens[S::kPaddedColumns + 1];
  u32 warp_sums[S::kWarps];
  PolicyMemory<S::kPolicy, S::kSlotsPerThread * S::kThreads, S::kWarps> policy;
  /// Until the tags are looked up, the hash table starts here, and fills the rest of the memory.
  alignas(16) Misses<S> misses;
};

template <class S>
struct TokenTable : FirstColumns<S::kPaddedColumns, S::kThreads> {
  JITNEY_DEVICE TokenTable(Shared<S>& shared, int bits)
      : TokenTable::FirstColumns(shared.tokens, &shared.misses, bits) {}
};

}  // namespace jitney::kernels::load
