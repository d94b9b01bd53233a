// Copies a step's inputs into their static buffers, pads them, and publishes the real counts.
#pragma once

#include "kernels/device/intrinsics.cuh"
#include "kernels/stage/params.cuh"

namespace jitney::kernels {

// It never signals its dependents early, so a kernel that follows with programmatic dependent
// launch starts only when all inputs are in place.
JITNEY_KERNEL(kStageThreads) stage(const __grid_constant__ StageParams params) {
  if (block_index() == 0 && thread_index() == 0 && params.real_counts != nullptr) {
    params.real_counts[0] = params.sequences;
    params.real_counts[1] = params.tokens;
  }

  int mine = 0;
  int block = block_index();
  while (block >= params.blocks[mine]) block -= params.blocks[mine++];
  if (mine >= params.copy_count) return;
  write_units(params.copies[mine], block * kStageThreads + thread_index(),
              params.blocks[mine] * kStageThreads, params.faults);
}

}  // namespace jitney::kernels
