// How a block divides its work and its shared memory, and what it knows of its request.
//
// Like hisparse_load, resolving is bound by instruction issue. So what is rare goes in a loop over
// the bits of a mask, and not in a branch for every column.
#pragma once

#include "kernels/device/first_columns.cuh"
#include "kernels/hisparse_load_drafts/params.cuh"

namespace jitney::kernels::drafts {

using Params = HisparseLoadDraftsParams;

template <int kTopK, int kSlotCount, int kQueryCount>
struct Sizes {
  static constexpr DraftGeometry kGeometry{kTopK, kSlotCount, kQueryCount};
  static constexpr int kQueries = kQueryCount;
  static constexpr int kSlots = kSlotCount;
  static constexpr int kThreads = kGeometry.threads;
  static constexpr int kWarps = kThreads / kWarpSize;
  static constexpr int kThreadsPerQuery = kGeometry.threads_per_query;
  static constexpr int kColumnsPerThread = kGeometry.columns_per_thread;
  static constexpr int kSlotsPerThread = kGeometry.slots_per_thread;
  static constexpr int kColumns = kQueries * kTopK;
  static constexpr int kCells = kThreads * kColumnsPerThread;

  using Columns = Vector<i32, kColumnsPerThread>;
  using Slots = Vector<i32, kSlotsPerThread>;

  // Cells are in the order of the columns, with gaps where a query ends within a thread's run.
  JITNEY_DEVICE static u32 cell(int i) { return thread_index() * kColumnsPerThread + i; }
  JITNEY_DEVICE static int slot(int i) { return thread_index() * kSlotsPerThread + i; }
  JITNEY_DEVICE static int query() {
    return static_cast<int>(smaller<u32>(thread_index() / u32{kThreadsPerQuery}, kQueries - 1));
  }

  JITNEY_DEVICE static int first_column() {
    return (thread_index() - query() * kThreadsPerQuery) * kColumnsPerThread;
  }

  /// From this thread's first one to the end of its row. A thread that has none gets 0 or less.
  JITNEY_DEVICE static int columns_left() { return kTopK - first_column(); }
  JITNEY_DEVICE static int slots_left() { return kSlots - slot(0); }

  template <class T>
  JITNEY_DEVICE static T* columns_of(const Selections<T>& table, int request) {
    return table.data + request * table.request_stride + query() * table.query_stride +
           first_column();
  }
};

template <int kCount>
JITNEY_DEVICE bool moves_as_words(const i32* run, int left) {
  return left >= kCount && reinterpret_cast<u64>(run) % sizeof(Word<16>) == 0;
}

/// What lies past the `left` values of the row reads as -1.
template <int kCount>
JITNEY_DEVICE void load_run(Vector<i32, kCount>& values, const i32* run, int left) {
  if (moves_as_words<kCount>(run, left)) {
    values = *reinterpret_cast<const Vector<i32, kCount>*>(run);
    return;
  }
  JITNEY_UNROLL
  for (int i = 0; i < kCount; ++i) values.at[i] = i < left ? run[i] : -1;
}

template <int kCount>
JITNEY_DEVICE void store_run(const Vector<i32, kCount>& values, i32* run, int left) {
  if (moves_as_words<kCount>(run, left)) {
    *reinterpret_cast<Vector<i32, kCount>*>(run) = values;
    return;
  }
  JITNEY_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if (i < left) run[i] = values.at[i];
  }
}

struct Block {
  int request;  // in the batch
  int rank;     // among the blocks that serve it
  int blocks;

  /// The blocks all work out the same results. Each writes those of some of its warps.
  [[nodiscard]] JITNEY_DEVICE bool warp_writes() const {
    return (warp_index() & (blocks - 1)) == rank;
  }
};

JITNEY_DEVICE i32 length_at(const Params& p, const void* address) {
  return static_cast<i32>(smaller<i64>(larger<i64>(p.lengths.read(address), 0), kMaxI32));
}

/// A column's cell holds its token until its result is known, and then that as a negative number.
/// Separate arrays for the two would not fit beside the table.
JITNEY_DEVICE i32 cell_with_result(i32 row) {
  return -2 - row;
}
JITNEY_DEVICE i32 result_in(i32 cell) {
  return -2 - cell;
}
JITNEY_DEVICE bool is_open(i32 cell) {
  return cell >= 0;
}

template <class S>
struct Misses {
  i32 host_rows[S::kColumns];
  u16 cells[S::kColumns];
};

template <class S>
struct Shared {
  alignas(16) i32 cells[S::kCells + 1];
  /// For each query and each of its last tokens, newest first: the extra slot that holds it.
  u32 extra_slots[S::kQueries][Params::kMostExtraSlots];
  i32 extra_rows[Params::kMostExtraSlots];
  u32 spares_by_age[kWarpSize];
  u32 lacks_a_host_row;
  u32 miss_sums[S::kWarps];
  u32 victim_sums[S::kWarps];
  /// Until the tags are looked up, the hash table starts here, and fills the rest of the memory.
  alignas(16) Misses<S> misses;
};

template <class S>
struct CellTable : FirstColumns<S::kCells, S::kThreads> {
  JITNEY_DEVICE CellTable(Shared<S>& shared, int bits)
      : CellTable::FirstColumns(shared.cells, &shared.misses, bits) {}
};

}  // namespace jitney::kernels::drafts
