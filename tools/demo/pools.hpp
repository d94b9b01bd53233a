// The memory of a HiSparse engine.
#pragma once

#include <vector>

#include "tools/demo/model.hpp"
#include "tools/reference/gpu_array.hpp"

namespace jitney::demo {

using reference::GpuArray;

struct LayerPools {
  LayerPools(const Model& model, const reference::Placement& placement);

  GpuArray<uint8_t> index_cache;
  GpuArray<uint8_t> host;
  GpuArray<uint8_t> device;
  // Unused in a layer that reuses a selection.
  GpuArray<int32_t> tags;
  GpuArray<int16_t> lru;
};

struct Pools {
  Pools(const Model& model, const reference::Placement& placement);

  [[nodiscard]] Tensor index_cache(int64_t layer) const;

  /// A state table as [batch, width].
  template <class T>
  [[nodiscard]] Tensor by_request(const GpuArray<T>& table) const {
    return table.tensor({plan_counts.size(), table.size() / plan_counts.size()});
  }

  std::vector<LayerPools> layers;
  GpuArray<uint64_t> host_addresses;
  GpuArray<uint64_t> device_addresses;
  // All layers number their rows alike, which is what lets one replay another's copies.
  GpuArray<int64_t> host_rows;
  GpuArray<int32_t> device_rows;
  GpuArray<int64_t> plan_sources;
  GpuArray<int32_t> plan_destinations;
  GpuArray<int32_t> plan_counts;
  GpuArray<int64_t> counters;
};

}  // namespace jitney::demo
