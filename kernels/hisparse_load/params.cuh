#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/pools.cuh"

namespace jitney::kernels {

enum class Policy : u8 { lru, frequency };

/// A [B, Q, K] tensor.
template <class T>
struct Selections {
  T* data;
  i64 request_stride;
  i64 query_stride;
};

template <class HostRow>
struct MissPlan {
  Table<HostRow> sources;
  Table<i32> destinations;
  Strided<i32> counts;  // no data: no plan is recorded
};

struct LoadCounters {
  i64 hits;
  i64 misses;
  i64 overflows;
  i64 invalid;
};

struct HisparseLoadParams {
  Selections<const i32> tokens;
  Selections<i32> results;
  Indices state_rows;
  Indices lengths;
  const i32* real_requests;  // or null

  Table<i32> tags;
  Table<i16> lru;
  Table<const i32> device_rows;
  Table<const i64> host_rows;
  i32 state_row_count;
  i32 host_rows_width;

  i32 table_bits;    // the hash table has 2^table_bits bytes
  i32 cluster_bits;  // 2^cluster_bits blocks serve each request
  /// The batch is so large that address translation limits it, not the link.
  bool translation_bound;
  SwapPools pools;
  MissPlan<i64> plan;
  LoadCounters* counters;  // or null
  bool counts_instead;     // what the counters count is not recorded as a fault
  FaultReport faults;
};

/// What a policy keeps in shared memory, for a block with room for `kSlots` slots.
template <Policy kPolicy, int kSlots, int kWarps>
struct PolicyMemory {
  u8 is_spare[kSlots];
};

template <int kSlots, int kWarps>
struct PolicyMemory<Policy::frequency, kSlots, kWarps> {
  static constexpr int kTokenBits = 1 << 17;  // a longer context folds onto them
  static constexpr int kPriorities = 256;

  alignas(16) u32 selected[kTokenBits / 32];
  alignas(16) u32 spares_by_priority[kPriorities];
  u32 warp_sums[kWarps];
};

/// The sizes that follow from Q K columns and H slots, which the launch must know too.
struct LoadGeometry {
  int threads;
  int padded_columns;  // so that each thread has as many
  /// Room for load::Misses, which takes the table's place. The largest table that fits in as many
  /// bytes still has more entries than there are columns.
  int misses_bytes;
  /// Room for the part of load::Shared that comes before the table.
  int other_shared_bytes;

  JITNEY_HOST_DEVICE constexpr LoadGeometry(int columns, int slots, Policy policy)
      : threads(larger(smaller(power_of_two_at_least(larger(columns, slots / 2)), 1024), 64)),
        padded_columns(ceil_div(columns, threads) * threads),
        misses_bytes(8 * padded_columns + 4 * threads + 64),
        other_shared_bytes(8 * padded_columns + 256 +
                           (policy == Policy::lru
                                ? ceil_div(slots, threads) * threads
                                : int{sizeof(PolicyMemory<Policy::frequency, 1, 32>)})) {}
};

}  // namespace jitney::kernels
