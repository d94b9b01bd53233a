// Checks of KV pools.
#pragma once

#include <cstdint>

#include "kernels/device/formats.cuh"
#include "kernels/device/views.cuh"
#include "runtime/tensor/tensor_arg.hpp"

namespace jitney::core {

struct RowFormat {
  kernels::Layout layout;
  int64_t bytes;
};

/// Checks the `layout` and `item_size_bytes` arguments.
RowFormat row_format_of(int64_t layout, int64_t item_size_bytes);

/// Checks that `pool` is dense and aligned, and returns how many whole rows it holds.
int64_t rows_in(const TensorArg& pool, RowFormat format);

struct PoolViews {
  const jitney_tensor* host_cache;
  const jitney_tensor* device_buffer;
  const jitney_tensor* host_cache_v;
  const jitney_tensor* device_buffer_v;
};

/// Needs a context of the GPU, to ask the driver whether the host pools are pinned.
kernels::SwapPools swap_pools_of(const PoolViews& views, RowFormat format, int gpu);

}  // namespace jitney::core
