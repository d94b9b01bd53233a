#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/pools.cuh"

namespace jitney::kernels {

struct HisparseCopyParams {
  static constexpr int kThreads = 1024;

  IndexTable sources;
  Table<const i32> destinations;
  Strided<const i32> counts;
  const i32* real_requests;  // or null
  SwapPools pools;
  i64 requests;
  i32 plan_width;
  i32 requests_at_a_time;  // one for each thread, unless their entries could pass 2^31
  FaultReport faults;

  /// Its copies are done before their order would pay, and need no shared memory.
  [[nodiscard]] JITNEY_HOST_DEVICE bool is_small_batch() const { return requests < 8; }
};

/// A block's shared memory: the plan entries that it is about to copy.
struct PlannedCopies {
  static constexpr int kCapacity = 8192;

  i32 host_rows[kCapacity];  // -1 for an entry outside its pool
  i32 device_rows[kCapacity];
  u16 order[kCapacity];
  u32 first_entries[HisparseCopyParams::kThreads];  // of each request
  u32 granule_counts[HisparseCopyParams::kThreads];
  u32 warp_sums[HisparseCopyParams::kThreads / kWarpSize];
};

}  // namespace jitney::kernels
