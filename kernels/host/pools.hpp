// Checks of KV pools, which turn a caller's views into their one description.
#pragma once

#include <cstdint>

#include "kernels/device/pools.cuh"
#include "kernels/host/argument_reader.hpp"

namespace jitney::core {

/// What a call's arguments say of its pools. The rest follows from their views.
struct RowFormat {
  /// Checks the arguments of these names. A page size of 0 is left to the views, and is the
  /// layout's usual one for pools that have none.
  RowFormat(int64_t layout, int64_t item_size_bytes, int64_t pool_page_size);

  [[nodiscard]] bool is_dsv4() const { return layout == kernels::Layout::dsv4; }
  /// A pool without gaps, and without its address.
  [[nodiscard]] kernels::Pool<kernels::u8> dense_pool() const;

  kernels::Layout layout;
  int64_t bytes;
  int64_t page_size;
  bool page_size_given;
};

struct CheckedPool {
  kernels::PoolStack<kernels::u8> layers;
  int64_t rows;
};

enum class PoolUse : uint8_t { read, write };

/// Row i is where it would be in a dense copy of the view. With `layers`, the first axis counts
/// them.
CheckedPool pool_of(const TensorArg& view, const RowFormat& format, PoolUse use,
                    int64_t layers = 0);

/// Pools by their addresses. `strides` is optional, and `rows` may be 0 for no limit.
kernels::PoolTable pool_table_of(const TensorArg& addresses,
                                 const OptionalTensorOf<const int64_t>& strides,
                                 const RowFormat& format, std::string_view rows_name, int64_t rows);

/// Where the GPU finds a tensor that is on it or in pinned memory. Needs a context of the GPU.
kernels::u8* device_address_of(const TensorArg& tensor);

/// Adds a host pool and its device pool. Needs a context of the GPU.
void add_pair(kernels::SwapPools& pools, const TensorArg& host, const TensorArg& device,
              const RowFormat& format, int64_t layers);

template <class Args>
kernels::SwapPools swap_pools_of(const Args& args, const RowFormat& format) {
  kernels::SwapPools pools{.host_rows = kernels::kMaxI32, .device_rows = kernels::kMaxI32};
  add_pair(pools, args.host_cache, args.device_buffer, format, args.num_layers);
  if (args.host_cache_v || args.device_buffer_v) {
    add_pair(pools, *args.host_cache_v, *args.device_buffer_v, format, args.num_layers);
  }
  return pools;
}

}  // namespace jitney::core
