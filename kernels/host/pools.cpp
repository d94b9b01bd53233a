#include "kernels/host/pools.hpp"

#include <algorithm>
#include <limits>

#include "kernels/host/op_params.hpp"
#include "kernels/host/shapes.hpp"
#include "runtime/cuda/pinned.hpp"

namespace jitney::core {
namespace {

using kernels::Layout;

// Device rows are int32 in every table, and host rows share their width inside the kernels.
int32_t swappable_rows_in(const TensorArg& pool, RowFormat format) {
  const int64_t rows = rows_in(pool, format);
  if (rows > std::numeric_limits<int32_t>::max()) pool.refuse("fewer than 2^31 rows");
  return static_cast<int32_t>(rows);
}

// Frameworks may label pinned memory as plain CPU memory, so only the driver can tell.
const kernels::u8* device_alias_of(const TensorArg& pool) {
  if (pool.on_gpu() || pool.count() == 0) return pool.data<kernels::u8>();
  const void* alias = cuda::device_alias(pool.data(), pool.count() * pool.element_bytes());
  if (alias == nullptr) {
    pool.refuse(
        "pinned memory (from cuMemHostAlloc, cuMemHostRegister or PyTorch's pin_memory=True), not "
        "pageable memory");
  }
  return static_cast<const kernels::u8*>(alias);
}

}  // namespace

RowFormat row_format_of(int64_t layout, int64_t item_size_bytes) {
  if (static_cast<Layout>(layout) == Layout::dsv4) {
    return {Layout::dsv4, kernels::Dsv4Pages::kTokenBytes};
  }
  check_value(kItemSizeParam, item_size_bytes);
  return {Layout::linear, item_size_bytes};
}

int64_t rows_in(const TensorArg& pool, RowFormat format) {
  if (!pool.dense_from(0)) pool.refuse("a dense tensor");
  const int64_t bytes = pool.count() * pool.element_bytes();
  if (format.layout == Layout::linear) {
    expect_aligned(pool, 0, kernels::word_bytes_for(format.bytes));
    return bytes / format.bytes;
  }
  expect_aligned(pool, 0, kernels::word_bytes_for(kernels::kDsv4PageStride));
  if (bytes % kernels::kDsv4PageStride != 0) {
    pool.refuse(formatted("whole pages of {} bytes", kernels::kDsv4PageStride));
  }
  return bytes / kernels::kDsv4PageStride * kernels::Dsv4Pages::kPageTokens;
}

void add_pair(kernels::SwapPools& pools, const TensorArg& host, const TensorArg& device,
              RowFormat format) {
  pools.host_rows = std::min(pools.host_rows, swappable_rows_in(host, format));
  pools.device_rows = std::min(pools.device_rows, swappable_rows_in(device, format));
  pools.host[pools.pairs] = device_alias_of(host);
  pools.device[pools.pairs] = device.data<kernels::u8>();
  ++pools.pairs;
}

}  // namespace jitney::core
