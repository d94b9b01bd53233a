#include "tools/demo/pools.hpp"

#include "tools/reference/workload.hpp"

namespace jitney::demo {
namespace {

using reference::counting;

constexpr reference::PoolLayout kIndexPages = reference::PoolLayout::index_cache(kPageSize);

}  // namespace

Pools::Pools(const Model& model, const reference::Placement& placement)
    : model(model),
      index_caches(model.layers() * kIndexPages.pool_bytes(model.host_rows()), placement),
      host(model.layers() * model.kv().pool_bytes(model.host_rows()), placement.on_host()),
      device(model.layers() * model.kv().pool_bytes(model.device_rows()), placement),
      tags(model.layers() * model.batch * model.slots(), placement),
      lru(tags.size(), placement),
      host_addresses(model.layers(), placement),
      device_addresses(model.layers(), placement),
      host_strides(2 * model.layers(), placement),
      host_rows(counting<int64_t>(model.host_rows()), placement),
      device_rows(counting<int32_t>(model.device_row(model.batch, 0)), placement),
      workspace(16 * model.batch * model.top_k, placement),
      counters(std::vector<int64_t>(4), placement) {
  using core::cuda::address_of;
  for (int64_t layer = 0; layer < model.layers(); ++layer) {
    const reference::PoolLayout layout = model.host_layout(layer);
    host_addresses.write(std::vector<uint64_t>{address_of(host.data() + layout.start)}, layer);
    device_addresses.write(std::vector<uint64_t>{address_of(device.data() + device_start(layer))},
                           layer);
    host_strides.write(std::vector{layout.page_stride, layout.row_stride}, 2 * layer);
  }
}

Tensor Pools::index_cache(int64_t layer) const {
  const int64_t bytes = index_caches.size() / model.layers();
  return index_caches.tensor({bytes / kIndexPages.page_stride, kIndexPages.page_stride}, {},
                             layer * bytes);
}

Tensor Pools::host_pools(Group group) const {
  const int64_t page = model.kv().page_stride;
  const reference::PoolLayout first = model.host_layout(group.first);
  return host.tensor({group.layers, host.size() / model.layers() / page, page},
                     {page, first.page_stride, 1}, first.start);
}

Tensor Pools::device_pools(Group group) const {
  const int64_t page = model.kv().page_stride;
  return device.tensor({group.layers, device_start(1) / page, page}, {}, device_start(group.first));
}

}  // namespace jitney::demo
