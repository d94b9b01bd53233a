#pragma once

#include "kernels/device/formats.cuh"
#include "kernels/device/views.cuh"

namespace jitney::kernels {

struct StoreIndexKParams {
  static constexpr int kThreads = 128;
  static constexpr int kTokensPerBlock = 16;

  Table<const u8> keys;
  Table<u8> pages;
  Indices locations;
  i64 tokens;
  i64 cache_tokens;
};

}  // namespace jitney::kernels
