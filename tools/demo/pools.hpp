// The memory of a HiSparse engine. Each array holds all layers.
#pragma once

#include "tools/demo/model.hpp"
#include "tools/reference/gpu_array.hpp"

namespace jitney::demo {

using reference::GpuArray;

struct Pools {
  Pools(const Model& model, const reference::Placement& placement);

  [[nodiscard]] Tensor index_cache(int64_t layer) const;
  /// [layers, pages, bytes of a page], where a linear pool has one row in a page.
  [[nodiscard]] Tensor host_pools(Group group) const;
  [[nodiscard]] Tensor device_pools(Group group) const;
  [[nodiscard]] int64_t device_start(int64_t layer) const {
    return layer * device.size() / model.layers();
  }

  /// A table that all layers share, as [batch, width].
  template <class T>
  [[nodiscard]] Tensor by_request(const GpuArray<T>& table) const {
    return table.tensor({model.batch, table.size() / model.batch});
  }

  /// A layer's tags or LRU order. Those of a layer that reuses a selection stay unused.
  template <class T>
  [[nodiscard]] Tensor state_of(const GpuArray<T>& table, int64_t layer) const {
    return table.tensor({model.batch, model.slots()}, {}, layer * model.batch * model.slots());
  }

  const Model& model;
  GpuArray<uint8_t> index_caches;
  GpuArray<uint8_t> host;
  GpuArray<uint8_t> device;
  GpuArray<int32_t> tags;
  GpuArray<int16_t> lru;
  GpuArray<uint64_t> host_addresses;
  GpuArray<uint64_t> device_addresses;
  GpuArray<int64_t> host_strides;
  // All layers number their rows alike, which is what lets one load serve a group.
  GpuArray<int64_t> host_rows;
  GpuArray<int32_t> device_rows;
  GpuArray<uint8_t> workspace;
  GpuArray<int64_t> counters;
};

}  // namespace jitney::demo
