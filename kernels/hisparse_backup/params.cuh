#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/pools.cuh"

namespace jitney::kernels {

struct HisparseBackupParams {
  static constexpr int kThreads = 1024;

  Indices state_rows;
  Indices lengths;
  Indices accepted;          // no data: all of the newest tokens
  const i32* real_requests;  // or null
  Table<const i32> device_rows;
  Table<const i64> host_rows;
  PoolTable device_pools;
  PoolTable host_pools;
  i32* lost;  // or null
  i64 state_row_count;
  i64 host_rows_width;
  i32 slots;
  u32 queries;
  u32 layers;
  u32 tasks;  // requests x queries x layers
  FaultReport faults;
};

}  // namespace jitney::kernels
