// Tensors, as kernels receive them. Strides count elements.
#pragma once

#include "kernels/device/types.cuh"

namespace jitney::kernels {

/// Rows of adjacent elements.
template <class T>
struct Table {
  T* data;
  i64 stride;

  JITNEY_HOST_DEVICE T* operator[](i64 row) const { return data + row * stride; }
};

template <class T>
struct Strided {
  T* data;
  i64 stride;

  JITNEY_HOST_DEVICE T& operator[](i64 position) const { return data[position * stride]; }
};

/// A vector of int32 or int64, told apart at run time so that one cubin serves both.
struct Indices {
  const void* data;
  i64 stride;
  bool wide;

  [[nodiscard]] JITNEY_HOST_DEVICE const void* address_of(i64 position) const {
    return static_cast<const u8*>(data) + position * stride * (wide ? 8 : 4);
  }

  [[nodiscard]] JITNEY_HOST_DEVICE i64 read(const void* address) const {
    return wide ? *static_cast<const i64*>(address) : *static_cast<const i32*>(address);
  }

  JITNEY_HOST_DEVICE i64 operator[](i64 position) const { return read(address_of(position)); }
};

/// Rows of int32 or int64.
struct IndexTable {
  Indices first;
  i64 stride;

  JITNEY_HOST_DEVICE Indices operator[](i64 row) const {
    return {Indices{first.data, stride, first.wide}.address_of(row), first.stride, first.wide};
  }
};

}  // namespace jitney::kernels
