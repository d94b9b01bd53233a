#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/views.cuh"

namespace jitney::kernels {

struct HisparseResetParams {
  static constexpr int kThreads = 256;

  Indices state_rows;
  Indices lengths;  // no data: release
  Table<i32> tags;
  Table<i16> lru;
  i64 tags_layer_stride;
  i64 lru_layer_stride;
  i64 state_row_count;
  i32 layers;
  i32 slots;
  FaultReport faults;
};

}  // namespace jitney::kernels
