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

/// A state table as [kMaxRequests, width].
template <class T>
Tensor by_request(const GpuArray<T>& table) {
  return table.tensor({kMaxRequests, table.size() / kMaxRequests});
}

}  // namespace jitney::demo
