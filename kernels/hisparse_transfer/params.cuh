#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/pools.cuh"

namespace jitney::kernels {

struct HisparseTransferParams {
  static constexpr int kThreads = 1024;

  PoolTable source_pools;
  PoolTable destination_pools;
  IndexTable source_rows;  // by layer
  IndexTable destination_rows;
  i64 layers;
  i64 tokens;
  FaultReport faults;
};

}  // namespace jitney::kernels
