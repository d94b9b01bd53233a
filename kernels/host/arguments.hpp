// Checks that turn a caller's tensors into the views that kernels take.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "kernels/device/views.cuh"
#include "runtime/base/error.hpp"
#include "runtime/tensor/tensor_arg.hpp"

namespace jitney::core {

template <class T>
constexpr jitney_dtype integer_dtype() {
  return {std::is_signed_v<T> ? JITNEY_DTYPE_INT : JITNEY_DTYPE_UINT, 8 * sizeof(T), 1};
}

/// Refuses an output in which two steps along `axis` are closer than `extent` elements.
inline void expect_no_overlap(const TensorArg& tensor, int axis, int64_t extent) {
  const int64_t stride = tensor.stride(axis);
  if (tensor.size(axis) > 1 && -extent < stride && stride < extent) {
    tensor.refuse("an output whose elements do not overlap");
  }
}

/// Refuses a tensor whose start, or whose rows `row_bytes` apart, are not aligned.
inline void expect_aligned(const TensorArg& tensor, int64_t row_bytes, int alignment) {
  const auto start = reinterpret_cast<uintptr_t>(tensor.data());
  if (tensor.count() > 0 && ((start | row_bytes) & (alignment - 1)) != 0) {
    tensor.refuse(formatted("an address and strides that are multiples of {} bytes", alignment));
  }
}

inline void expect_vector(const TensorArg& tensor, int gpu, int64_t length) {
  tensor.expect_gpu(gpu);
  if (tensor.rank() != 1 || tensor.size(0) < length) {
    tensor.refuse(formatted("the shape [>= {}]", length));
  }
}

/// A vector of at least `length` integers. Unless T is const, it is an output.
template <class T>
kernels::Strided<T> vector_of(const TensorArg& tensor, int gpu, int64_t length) {
  tensor.expect_dtype({integer_dtype<T>()});
  expect_vector(tensor, gpu, length);
  if constexpr (!std::is_const_v<T>) expect_no_overlap(tensor, 0, 1);
  return {tensor.data<T>(), tensor.stride(0)};
}

inline kernels::Indices indices_of(const TensorArg& tensor, int gpu, int64_t length) {
  const bool wide = tensor.expect_dtype({kInt32, kInt64}) == 1;
  expect_vector(tensor, gpu, length);
  return {tensor.data(), tensor.stride(0), wide};
}

/// A table of at least `rows` x `columns` integers. Unless T is const, it is an output.
template <class T>
kernels::Table<T> table_of(const TensorArg& tensor, int gpu, int64_t rows, int64_t columns) {
  tensor.expect_dtype({integer_dtype<T>()});
  tensor.expect_gpu(gpu);
  if (tensor.rank() != 2 || tensor.size(0) < rows || tensor.size(1) < columns) {
    tensor.refuse(formatted("the shape [>= {}, >= {}]", rows, columns));
  }
  if (!tensor.dense_from(1)) tensor.refuse("a last stride of 1");
  if constexpr (!std::is_const_v<T>) expect_no_overlap(tensor, 0, columns);
  return {tensor.data<T>(), tensor.stride(0)};
}

inline int32_t clamped_to_int32(int64_t size) {
  return static_cast<int32_t>(std::min<int64_t>(size, INT32_MAX));
}

/// A size argument whose default is the last size of `tensor`.
inline int64_t size_or_last_axis(int64_t given, const TensorArg& tensor) {
  if (given != 0) return given;
  if (tensor.rank() == 0) tensor.refuse("a table");
  return tensor.size(tensor.rank() - 1);
}

/// `num_real_reqs`, which may be absent.
inline const int32_t* real_requests_of(const jitney_tensor* view, int gpu) {
  if (view == nullptr) return nullptr;
  const TensorArg tensor("num_real_reqs", view);
  tensor.expect_dtype({kInt32});
  tensor.expect_gpu(gpu);
  if (tensor.count() != 1) tensor.refuse("one element");
  return tensor.data<const int32_t>();
}

/// A tensor seen as rows of a fixed number of elements.
struct FlatRows {
  kernels::u8* data;
  int64_t stride_bytes;
  int64_t count;

  template <class Byte>
  operator kernels::Table<Byte>() const {
    return {data, stride_bytes};
  }
};

/// Any shape that flattens to [N, width] without a copy, with rows aligned to `alignment` bytes.
FlatRows flat_rows_of(const TensorArg& tensor, int64_t width, int alignment);

/// The `out_cache_loc` of a store of exactly `tokens` tokens.
kernels::Indices locations_of(const jitney_tensor* view, int gpu, int64_t tokens);

/// The pages of the indexer's cache, `index_k_with_scale`.
FlatRows index_pages_of(const jitney_tensor* view, int gpu, int64_t page_size, int alignment);

/// The grid for `items` items, which `name` holds.
unsigned blocks_for(int64_t items, int64_t items_per_block, std::string_view name);

}  // namespace jitney::core
