#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/store_grid.cuh"

namespace jitney::kernels {

struct StoreIndexKParams {
  Table<const u8> keys;
  Table<u8> pages;
  i64 tokens;
  bool saturate_nan;
  bool scale_as_exponents;
  Route route;
  FaultReport faults;
};

}  // namespace jitney::kernels
