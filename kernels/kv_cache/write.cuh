// Writes runs of evenly rising numbers into the ledger's tables. No two may overlap.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels {

JITNEY_KERNEL(kv::kFewThreads)
kv_write(const __grid_constant__ kv::WriteParams p) {
  const i64 threads = i64{block_count()} * kv::kFewThreads;
  wait_for_previous_kernel();
  for (int number = 0; number < p.count; ++number) {
    const kv::WriteParams::Run& run = p.runs[number];
    for (i64 i = block_index() * kv::kFewThreads + thread_index(); i < run.count; i += threads)
      run.to[i] = static_cast<i32>(run.first + i * run.step);
  }
}

}  // namespace jitney::kernels
