#include "kernels/host/shapes.hpp"

#include <limits>

#include "kernels/device/formats.cuh"

namespace jitney::core {
namespace {

// The one stride, in elements, that steps through the first `axes` axes as if they were one.
int64_t merged_stride(const TensorArg& tensor, int axes) {
  int64_t stride = 0;
  int64_t steps = 1;
  for (int axis = axes - 1; axis >= 0; --axis) {
    if (tensor.size(axis) == 1) continue;
    if (steps == 1) stride = tensor.stride(axis);
    if (tensor.stride(axis) != stride * steps) tensor.refuse("rows that are evenly spaced");
    steps *= tensor.size(axis);
  }
  return stride;
}

}  // namespace

FlatRows flat_rows_of(const TensorArg& tensor, int64_t width, int alignment) {
  if (tensor.count() % width != 0) {
    tensor.refuse(formatted("a shape that flattens to [N, {}]", width));
  }
  int64_t stride = width;
  if (!tensor.dense_from(0)) {
    int row_axes = 0;
    while (row_axes < tensor.rank() && tensor.count_from(row_axes) != width) ++row_axes;
    if (tensor.count_from(row_axes) != width || !tensor.dense_from(row_axes)) {
      tensor.refuse(formatted("rows of {} adjacent elements", width));
    }
    stride = merged_stride(tensor, row_axes);
  }
  const int64_t stride_bytes = stride * tensor.element_bytes();
  expect_aligned(tensor, stride_bytes, alignment);
  return {tensor.data<kernels::u8>(), stride_bytes, tensor.count() / width};
}

kernels::Indices locations_of(const TensorArg& tensor, int64_t tokens) {
  if (tensor.rank() != 1 || tensor.size(0) != tokens) {
    tensor.refuse(formatted("the shape [{}], a location for each token", tokens));
  }
  return indices_of(tensor, tokens);
}

FlatRows index_pages_of(const TensorArg& cache, int64_t page_size, int alignment) {
  const int64_t page_bytes = page_size * kernels::kIndexTokenBytes;
  if (cache.rank() < 2 || cache.count_from(1) != page_bytes) {
    cache.refuse(formatted("the shape [pages, {}] for page_size {}", page_bytes, page_size));
  }
  expect_no_overlap(cache, 0, page_bytes);
  return flat_rows_of(cache, page_bytes, std::min(kernels::word_bytes_for(page_bytes), alignment));
}

unsigned blocks_for(int64_t items, int64_t items_per_block, std::string_view name) {
  const int64_t limit = items_per_block * std::numeric_limits<int32_t>::max();
  if (items > limit) refuse_argument(name, "expected at most {} rows, got {}", limit, items);
  return static_cast<unsigned>(kernels::ceil_div(items, items_per_block));
}

}  // namespace jitney::core
