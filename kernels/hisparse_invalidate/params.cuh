#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/views.cuh"

namespace jitney::kernels {

struct HisparseInvalidateParams {
  static constexpr int kThreads = 256;

  Strided<const u64> tag_tables;
  Indices state_rows;
  Strided<const u8> stale_blocks;
  i64 state_row_count;
  u32 block_count;
  u32 page_size;
  i32 layers;
  i32 slots;
  FaultReport faults;
};

}  // namespace jitney::kernels
