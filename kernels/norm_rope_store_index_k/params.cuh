#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/prologue.cuh"

namespace jitney::kernels {

enum class RopePairs : u8 { adjacent, halves };

struct NormRopeStoreIndexKParams {
  Table<const u8> keys;
  i64 tokens;
  Prologue prologue;
  const u8* bias;
  Table<u8> pages;
  Route route;
  FaultReport faults;
};

}  // namespace jitney::kernels
