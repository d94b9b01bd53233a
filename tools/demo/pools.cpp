#include "tools/demo/pools.hpp"

#include "tools/reference/workload.hpp"

namespace jitney::demo {
namespace {

using reference::counting;

constexpr reference::PoolLayout kIndexPages = reference::PoolLayout::index_cache(kPageSize);

std::vector<LayerPools> make_layers(const Model& model, const reference::Placement& placement) {
  std::vector<LayerPools> layers;
  layers.reserve(model.layers());
  while (std::ssize(layers) < model.layers()) layers.emplace_back(model, placement);
  return layers;
}

std::vector<uint64_t> addresses(const std::vector<LayerPools>& layers,
                                GpuArray<uint8_t> LayerPools::* pool) {
  std::vector<uint64_t> result;
  result.reserve(layers.size());
  for (const LayerPools& layer : layers)
    result.push_back(core::cuda::address_of((layer.*pool).data()));
  return result;
}

}  // namespace

LayerPools::LayerPools(const Model& model, const reference::Placement& placement)
    : index_cache(kIndexPages.pool_bytes(model.host_rows()), placement),
      host(model.kv().pool_bytes(model.host_rows()), placement.on_host()),
      device(model.kv().pool_bytes(model.device_rows()), placement),
      tags(model.batch * model.slots(), placement),
      lru(model.batch * model.slots(), placement) {}

Pools::Pools(const Model& model, const reference::Placement& placement)
    : layers(make_layers(model, placement)),
      host_addresses(addresses(layers, &LayerPools::host), placement),
      device_addresses(addresses(layers, &LayerPools::device), placement),
      host_rows(counting<int64_t>(model.host_rows()), placement),
      device_rows(counting<int32_t>(model.device_row(model.batch, 0)), placement),
      plan_sources(model.batch * model.top_k, placement),
      plan_destinations(model.batch * model.top_k, placement),
      plan_counts(model.batch, placement),
      counters(std::vector<int64_t>(4), placement) {}

Tensor Pools::index_cache(int64_t layer) const {
  const GpuArray<uint8_t>& cache = layers[layer].index_cache;
  return cache.tensor({cache.size() / kIndexPages.page_stride, kIndexPages.page_stride});
}

}  // namespace jitney::demo
