// The arithmetic of norms and RoPE. Its order is part of the stores' results.
#pragma once

#include "kernels/device/collectives.cuh"

namespace jitney::kernels {

/// Adds the lane `kFirst` away, then the one half as far, down to the one `kLast` away.
template <int kFirst, int kLast = 1>
JITNEY_DEVICE float fold_lanes(float sum) {
  JITNEY_UNROLL
  for (int distance = kFirst; distance >= kLast; distance /= 2) {
    sum += from_lane(sum, lane_index() ^ distance);
  }
  return sum;
}

JITNEY_DEVICE void rotate(float& a, float& b, float cos, float sin) {
  const float old_a = a;
  a = multiply_add(old_a, cos, -(b * sin));
  b = multiply_add(old_a, sin, b * cos);
}

}  // namespace jitney::kernels
