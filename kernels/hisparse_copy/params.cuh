#pragma once

#include "kernels/device/views.cuh"

namespace jitney::kernels {

struct HisparseCopyParams {
  static constexpr int kThreads = 1024;

  Table<const i64> sources;
  Table<const i32> destinations;
  Strided<const i32> counts;
  const i32* real_requests;  // or null
  SwapPools pools;
  i64 requests;
  i32 plan_width;
};

}  // namespace jitney::kernels
