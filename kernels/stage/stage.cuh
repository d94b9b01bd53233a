// Copies a step's inputs into their static buffers, and pads them.
#pragma once

#include "kernels/device/intrinsics.cuh"
#include "kernels/stage/params.cuh"

namespace jitney::kernels {

// It never signals its dependents early, so a kernel that follows with programmatic dependent
// launch starts only when all inputs are in place.
JITNEY_KERNEL(kStageThreads) stage(const __grid_constant__ StageParams params) {
  int team = 0;
  int block = block_index();
  while (block >= params.team_blocks[team]) block -= params.team_blocks[team++];
  const u32 first = block * kStageThreads + thread_index();
  const u32 stride = params.team_blocks[team] * kStageThreads;

  for (u64 i = team; i < params.copy_count; i += kStageTeams) {
    const StageCopy copy = params.copies[i];  // all at once, so the link is crossed once
    write_units(copy, first, stride);
  }
}

}  // namespace jitney::kernels
