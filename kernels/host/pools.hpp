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

void add_pair(kernels::SwapPools& pools, const TensorArg& host, const TensorArg& device,
              RowFormat format);

/// Needs a context of the GPU, to ask the driver whether the host pools are pinned.
template <class Args>
kernels::SwapPools swap_pools_of(const Args& args, RowFormat format) {
  kernels::SwapPools pools{.host_rows = kernels::kMaxI32, .device_rows = kernels::kMaxI32};
  add_pair(pools, args.host_cache, args.device_buffer, format);
  if (args.host_cache_v || args.device_buffer_v) {
    add_pair(pools, *args.host_cache_v, *args.device_buffer_v, format);
  }
  return pools;
}

}  // namespace jitney::core
