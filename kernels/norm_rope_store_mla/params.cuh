#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/pools.cuh"
#include "kernels/device/prologue.cuh"

namespace jitney::kernels {

inline constexpr int kDsv4Values = kDsv4LatentValues + kRopeValues;

struct NormRopeStoreMlaParams {
  Table<const u8> values;
  i64 tokens;
  Prologue prologue;
  Pool<u8> cache;
  Route route;
  FaultReport faults;
};

}  // namespace jitney::kernels
