#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/pools.cuh"
#include "kernels/device/store_grid.cuh"

namespace jitney::kernels {

struct StoreMlaBf16Params {
  Table<const u8> latents;
  Table<const u8> ropes;  // no data: rows end with the latent
  i64 tokens;
  Pool<u8> cache;
  Route route;
  FaultReport faults;
};

}  // namespace jitney::kernels
