#pragma once

#include "kernels/device/pools.cuh"

namespace jitney::kernels {

struct HisparseTransferParams {
  static constexpr int kThreads = 256;

  PoolTable source_pools;
  PoolTable destination_pools;
  Indices source_rows;
  Indices destination_rows;
  i64 layers;
  i64 tokens;
};

}  // namespace jitney::kernels
