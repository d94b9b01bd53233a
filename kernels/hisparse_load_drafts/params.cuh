#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/hisparse_load/params.cuh"

namespace jitney::kernels {

struct HisparseLoadDraftsParams {
  static constexpr int kMostQueries = 8;
  static constexpr int kMostColumns = 16384;  // over all queries
  static constexpr int kMostExtraSlots = 64;

  Selections<const i32> tokens;
  Selections<i32> results;
  Indices state_rows;
  Indices lengths;           // one for each query
  const i32* real_requests;  // or null

  Table<i32> tags;
  Table<i32> ages;
  Table<const i32> device_rows;
  Table<const i32> scratch_rows;
  Table<const i64> host_rows;
  i32 state_row_count;
  i32 extra_slots;
  i32 host_rows_width;

  i32 table_bits;    // the hash table has 2^table_bits bytes
  i32 cluster_bits;  // 2^cluster_bits blocks serve each request
  SwapPools pools;
  MissPlan<i64> plan;
  FaultReport faults;
};

/// How a block divides Q queries of K columns, and H slots. Each thread has a run of one query's
/// columns and a run of slots, in whole 16-byte words, and at most one extra slot of one query.
struct DraftGeometry {
  static constexpr int kMostThreads = 1024;

  int columns_per_thread;
  int threads_per_query;
  int threads;
  int slots_per_thread;
  int misses_bytes;  // room for drafts::Misses, which takes the table's place
  /// Room for the part of drafts::Shared that comes before the table.
  int other_shared_bytes;

  JITNEY_HOST_DEVICE constexpr DraftGeometry(int top_k, int slots, int queries)
      : columns_per_thread(run_for(top_k, kMostThreads / queries)),
        threads_per_query(ceil_div(top_k, columns_per_thread)),
        threads(whole_warps(larger(queries * larger(threads_per_query, int{kExtra}),
                                   ceil_div(slots, run_for(slots, kMostThreads))))),
        slots_per_thread(run_for(slots, threads)),
        misses_bytes(6 * queries * top_k + 16),
        other_shared_bytes(4 * threads * columns_per_thread + 4 * (queries + 1) * kExtra + 512) {}

 private:
  static constexpr int kExtra = HisparseLoadDraftsParams::kMostExtraSlots;

  JITNEY_HOST_DEVICE static constexpr int run_for(int items, int threads) {
    return 4 * ceil_div(items, 4 * threads);
  }
  JITNEY_HOST_DEVICE static constexpr int whole_warps(int threads) {
    return kWarpSize * ceil_div(threads, kWarpSize);
  }
};

}  // namespace jitney::kernels
