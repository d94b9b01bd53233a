#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/pools.cuh"
#include "kernels/device/store_grid.cuh"

namespace jitney::kernels {

/// A linear row with either kind of scale, or DeepSeek-V4's.
enum class MlaFormat : u8 { fp32, ue8m0, dsv4 };

struct StoreMlaParams {
  Table<const u8> latents;
  Table<const u8> ropes;  // no data: zeros
  i64 tokens;
  bool with_rope;  // whether a row has room for them
  bool saturate_nan;
  bool scale_by_reciprocal;
  Pool<u8> cache;
  Route route;
  FaultReport faults;
};

}  // namespace jitney::kernels
