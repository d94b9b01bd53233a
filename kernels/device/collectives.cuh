// What the threads of a warp, a block or a grid do together.
#pragma once

#include "kernels/device/intrinsics.cuh"

namespace jitney::kernels {

JITNEY_DEVICE int lane_index() {
  return thread_index() & (kWarpSize - 1);
}

JITNEY_DEVICE int warp_index() {
  return static_cast<int>(static_cast<u32>(thread_index()) / kWarpSize);
}

/// How a store starts. No other kernel lets the next one start early, since some attention kernels
/// read their indices before their own wait.
JITNEY_DEVICE void follow_previous_kernel() {
  wait_for_previous_kernel();
  let_next_kernel_start();
}

/// Reads what another kernel, or another GPU, may be writing.
template <class T>
JITNEY_DEVICE T read_now(const T* address) {
  return *static_cast<const volatile T*>(address);
}

/// Returns false if `is_done()` did not hold within so many nanoseconds.
template <class IsDone>
JITNEY_DEVICE bool wait_until(u64 patience, IsDone is_done) {
  for (const u64 start = nanoseconds(); !is_done(); pause_briefly()) {
    if (nanoseconds() - start > patience) return is_done();
  }
  return true;
}

/// The largest of the magnitudes in each aligned group of `kLanes` lanes.
template <int kLanes>
JITNEY_DEVICE float group_max(float magnitude) {
  if constexpr (kLanes == kWarpSize) {
    // Magnitudes order as their bits do, and integers are reduced in one instruction.
    return float_from_bits(warp_max(bits_of(magnitude)));
  } else {
    JITNEY_UNROLL
    for (int distance = kLanes / 2; distance > 0; distance /= 2) {
      magnitude = max_magnitude(magnitude, from_lane(magnitude, lane_index() ^ distance));
    }
    return magnitude;
  }
}

/// The sum over the lanes before this one.
JITNEY_DEVICE u32 warp_prefix_sum(u32 value) {
  u32 sum = value;
  JITNEY_UNROLL
  for (int distance = 1; distance < kWarpSize; distance *= 2) sum = add_from_below(sum, distance);
  return sum - value;
}

struct PrefixSum {
  u32 before;
  u32 total;
};

/// Sums over the block's threads, with one barrier. `scratch` is in use until the barrier after it.
template <int kWarps>
JITNEY_DEVICE PrefixSum block_prefix_sum(u32 value, u32 (&scratch)[kWarps]) {
  const u32 within_warp = warp_prefix_sum(value);
  if (lane_index() == kWarpSize - 1) scratch[warp_index()] = within_warp + value;
  sync_block();  // every warp's sum is in place
  const u32 of_warp = lane_index() < kWarps ? scratch[lane_index()] : 0;
  return {warp_sum(lane_index() < warp_index() ? of_warp : 0) + within_warp, warp_sum(of_warp)};
}

}  // namespace jitney::kernels
