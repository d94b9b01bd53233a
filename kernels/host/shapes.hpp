// Checks of shapes and strides, which turn a caller's tensors into the views that kernels take.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "kernels/device/views.cuh"
#include "kernels/host/argument_reader.hpp"

namespace jitney::core {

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

inline void expect_vector(const TensorArg& tensor, int64_t length) {
  if (tensor.rank() != 1 || tensor.size(0) < length) {
    tensor.refuse(formatted("the shape [>= {}]", length));
  }
}

inline void expect_same_length(const TensorArg& tensor, const TensorArg& other) {
  if (tensor.size(0) != other.size(0)) {
    tensor.refuse(formatted("the shape [{}], as {} has", other.size(0), other.name()));
  }
}

/// A vector of at least `length` elements.
template <class T>
kernels::Strided<T> vector_of(const TensorOf<T>& tensor, int64_t length) {
  expect_vector(tensor, length);
  if constexpr (!std::is_const_v<T>) expect_no_overlap(tensor, 0, 1);
  return {tensor.template data<T>(), tensor.stride(0)};
}

/// Likewise, of int32 or int64.
inline kernels::Indices indices_of(const TensorArg& tensor, int64_t length) {
  expect_vector(tensor, length);
  return {tensor.data(), tensor.stride(0), tensor.element_bytes() == sizeof(int64_t)};
}

/// A table of at least `rows` x `columns` elements.
template <class T>
kernels::Table<T> table_of(const TensorOf<T>& tensor, int64_t rows, int64_t columns) {
  if (tensor.rank() != 2 || tensor.size(0) < rows || tensor.size(1) < columns) {
    tensor.refuse(formatted("the shape [>= {}, >= {}]", rows, columns));
  }
  if (!tensor.dense_from(1)) tensor.refuse("a last stride of 1");
  if constexpr (!std::is_const_v<T>) expect_no_overlap(tensor, 0, columns);
  return {tensor.template data<T>(), tensor.stride(0)};
}

/// Likewise, of int32 or int64.
inline kernels::IndexTable index_table_of(const TensorOf<const void>& tensor, int64_t rows,
                                          int64_t columns) {
  const kernels::Table<const void> table = table_of(tensor, rows, columns);
  return {{table.data, 1, tensor.element_bytes() == sizeof(int64_t)}, table.stride};
}

template <class T>
struct TableStack {
  kernels::Table<T> first;
  int64_t tables;
  int64_t stride;
  int64_t rows;
};

/// A tensor of [tables, rows, >= columns], or one table without the first axis.
template <class T>
TableStack<T> table_stack_of(const TensorOf<T>& tensor, int64_t columns) {
  if (tensor.rank() != 3) return {table_of(tensor, 0, columns), 1, 0, tensor.size(0)};
  if (tensor.size(2) < columns) tensor.refuse(formatted("a last size of at least {}", columns));
  if (!tensor.dense_from(2)) tensor.refuse("a last stride of 1");
  if constexpr (!std::is_const_v<T>) {
    // Either of the first two axes may be the outer one in memory.
    const int inner = std::abs(tensor.stride(1)) <= std::abs(tensor.stride(0)) ? 1 : 0;
    expect_no_overlap(tensor, inner, columns);
    expect_no_overlap(tensor, 1 - inner,
                      (tensor.size(inner) - 1) * std::abs(tensor.stride(inner)) + columns);
  }
  return {{tensor.template data<T>(), tensor.stride(1)},
          tensor.size(0),
          tensor.stride(0),
          tensor.size(1)};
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

/// The address of the one element, or null.
inline const int32_t* scalar_of(const OptionalTensorOf<const int32_t>& tensor) {
  if (!tensor) return nullptr;
  if (tensor->count() != 1) tensor->refuse("one element");
  return tensor->data<const int32_t>();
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

/// Where a store of exactly `tokens` tokens puts them.
kernels::Indices locations_of(const TensorArg& tensor, int64_t tokens);

/// The pages of the indexer's cache.
FlatRows index_pages_of(const TensorArg& cache, int64_t page_size, int alignment);

/// The grid for `items` items, which `name` holds.
unsigned blocks_for(int64_t items, int64_t items_per_block, std::string_view name);

}  // namespace jitney::core
