#pragma once

#include "kernels/device/pools.cuh"

namespace jitney::kernels {

/// The 656-byte row with either kind of scale, or DeepSeek-V4's.
enum class MlaFormat : u8 { fp32, ue8m0, dsv4 };

inline constexpr int kMlaLatentValues = 512;
inline constexpr int kDsv4LatentValues = 448;
inline constexpr int kRopeValues = 64;
inline constexpr int kMlaRowBytes = 656;

struct StoreMlaParams {
  static constexpr int kThreads = 128;
  static constexpr int kTokensPerBlock = kThreads / kWarpSize;

  Table<const u8> latents;
  Table<const u8> ropes;
  Pool<u8> cache;
  Indices locations;
  i64 tokens;
  i64 cache_rows;
};

}  // namespace jitney::kernels
