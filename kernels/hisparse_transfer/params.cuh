#pragma once

#include "kernels/device/views.cuh"

namespace jitney::kernels {

struct HisparseTransferParams {
  static constexpr int kThreads = 256;

  Strided<const u64> source_pools;
  Strided<const u64> destination_pools;
  Indices source_rows;
  Indices destination_rows;
  i64 source_limit;
  i64 destination_limit;
  i64 layers;
  i64 tokens;
};

}  // namespace jitney::kernels
