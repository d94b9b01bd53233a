// Copies a step's inputs into their static buffers, pads them, and publishes the real counts.
// Each block serves one copy.
#pragma once

#include "kernels/stage/params.cuh"

namespace jitney::kernels {

// It never signals its dependents early, so a kernel that follows with programmatic dependent
// launch starts only when all inputs are in place.
__global__ void __launch_bounds__(kStageThreads) stage(const __grid_constant__ StageParams params) {
  if (blockIdx.x == 0 && threadIdx.x == 0 && params.real_counts != nullptr) {
    params.real_counts[0] = params.sequences;
    params.real_counts[1] = params.tokens;
  }
  if (params.copy_count == 0) return;

  u32 mine = 0;
  while (blockIdx.x >= params.first_block[mine + 1]) ++mine;
  const u32 block = blockIdx.x - params.first_block[mine];
  const u32 blocks = params.first_block[mine + 1] - params.first_block[mine];
  write_units(params.copies[mine], block * kStageThreads + threadIdx.x, blocks * kStageThreads);
}

}  // namespace jitney::kernels
