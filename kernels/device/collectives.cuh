// Ranks, sums and maxima over warps and blocks.
#pragma once

#include "kernels/device/intrinsics.cuh"

namespace jitney::kernels {

JITNEY_DEVICE int lane_index() {
  return thread_index() & (kWarpSize - 1);
}

JITNEY_DEVICE int warp_index() {
  return static_cast<int>(static_cast<u32>(thread_index()) / kWarpSize);
}

/// How many of the lanes before this one are in `lanes`.
JITNEY_DEVICE int rank_among(u32 lanes) {
  return count_bits(lanes & ((1U << lane_index()) - 1));
}

/// The largest of the magnitudes in each aligned group of `kLanes` lanes.
template <int kLanes>
JITNEY_DEVICE float group_max(float magnitude) {
  JITNEY_UNROLL
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    magnitude = max_magnitude(magnitude, from_lane(magnitude, lane_index() ^ distance));
  }
  return magnitude;
}

/// The sum over the lanes before this one.
JITNEY_DEVICE u32 warp_prefix_sum(u32 value) {
  u32 sum = value;
  JITNEY_UNROLL
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const u32 earlier = from_lane(sum, (lane_index() - distance) & (kWarpSize - 1));
    if (lane_index() >= distance) sum += earlier;
  }
  return sum - value;
}

struct BlockSum {
  u32 before_warp;
  u32 total;
};

/// Sums one value per warp, with one barrier. `scratch` is in use until the barrier after that.
template <int kWarps>
JITNEY_DEVICE BlockSum sum_over_warps(u32 warp_value, u32 (&scratch)[kWarps]) {
  if (lane_index() == 0) scratch[warp_index()] = warp_value;
  sync_block();  // every warp's value is in place
  const u32 value = lane_index() < kWarps ? scratch[lane_index()] : 0;
  return {warp_sum(lane_index() < warp_index() ? value : 0), warp_sum(value)};
}

}  // namespace jitney::kernels
