#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/formats.cuh"
#include "kernels/device/views.cuh"

namespace jitney::kernels {

struct GatherIndexKParams {
  static constexpr int kThreads = 128;  // one for each token

  Table<const u8> pages;
  Table<const i32> block_table;
  Strided<const i32> cu_seq_lens;
  Table<u8> keys;
  Table<u8> scales;
  i64 page_count;
  i64 table_width;
  i64 tokens;  // rows of the outputs
  i32 sequences;
  FaultReport faults;
};

}  // namespace jitney::kernels
