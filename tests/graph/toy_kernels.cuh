// The kernels behind toy_kernels.hpp.
#pragma once

#include "kernels/device/collectives.cuh"

namespace jitney::kernels {

JITNEY_KERNEL(kWarpSize) scatter(const i32* from, const i32* slots, i32* to, i32 count, i32 add) {
  follow_previous_kernel();
  const int i = block_index() * kWarpSize + thread_index();
  if (i < count) to[slots != nullptr ? slots[i] : i] = from[i] + add;
}

JITNEY_KERNEL(kWarpSize) count_real_step(const i32* real_rows, i32* counter) {
  follow_previous_kernel();
  if (thread_index() == 0 && *real_rows != 0) ++*counter;
}

#ifdef __CUDACC__
JITNEY_KERNEL(1) spin() {
  for (int i = 0; i < 200; ++i) __nanosleep(1000000);
}
#endif

}  // namespace jitney::kernels
