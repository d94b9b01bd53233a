// Where KV pools keep their rows. Strides count bytes.
#pragma once

#include "kernels/device/formats.cuh"
#include "kernels/device/views.cuh"

namespace jitney::kernels {

/// Pages of 2^page_bits rows. A pool whose rows are evenly spaced has pages of one row.
template <class Byte>
struct Pool {
  Byte* data;
  i64 page_stride;
  i64 row_stride;  // within a page
  i32 page_bits;

  /// In the dsv4 layout, these are the row's values. A row of 32 bits takes fewer instructions.
  template <class Row>
  JITNEY_HOST_DEVICE Byte* operator[](Row row) const {
    return page_of(row) + position_of(row) * row_stride;
  }

  template <class Row>
  [[nodiscard]] JITNEY_HOST_DEVICE Byte* dsv4_scales(Row row) const {
    return page_of(row) + (row_stride << page_bits) + position_of(row) * kDsv4ScaleBytes;
  }

  template <class Row>
  [[nodiscard]] JITNEY_HOST_DEVICE Byte* page_of(Row row) const {
    return data + (row >> page_bits) * page_stride;
  }
  [[nodiscard]] JITNEY_HOST_DEVICE u32 position_of(u32 row) const {
    return row & ((1U << page_bits) - 1);
  }
};

/// The pools of evenly spaced layers.
template <class Byte>
struct PoolStack {
  Pool<Byte> first;
  i64 layer_stride;

  JITNEY_HOST_DEVICE Pool<Byte> operator[](u32 layer) const {
    return {first.data + layer * layer_stride, first.page_stride, first.row_stride,
            first.page_bits};
  }
};

/// The pools of any layers, by their addresses.
struct PoolTable {
  Strided<const u64> addresses;
  Table<const i64> strides;  // each layer's page and row stride; no data: those of `dense`
  Pool<u8> dense;            // without its address
  i64 rows;

  JITNEY_HOST_DEVICE Pool<u8> operator[](i64 layer) const {
    Pool<u8> pool = dense;
    pool.data = reinterpret_cast<u8*>(addresses[layer]);
    if (strides.data != nullptr) {
      pool.page_stride = strides[layer][0];
      pool.row_stride = strides[layer][1];
    }
    return pool;
  }
};

/// All that a miss is copied between: one pair of pools, or two for separate K and V, in each layer
/// of a group. The copies go in passes, so that those in flight stay close together on the host.
struct SwapPools {
  PoolStack<const u8> host[2];
  PoolStack<u8> device[2];
  i32 host_rows;
  i32 device_rows;
  i32 pairs;
  i32 layers_in_a_pass;  // more than 1 where their rows lie side by side on the host
  i32 passes;            // 0: nothing is copied
};

}  // namespace jitney::kernels
