#include "runtime/kv_cache/description.hpp"

#include <atomic>

namespace jitney::core::kv {

Description::Description(const Backend& backend)
    : backend_(backend),
      slots_(backend.geometry.max_requests),
      broken_(backend.geometry.max_requests),
      hits_(backend.geometry.groups.size()),
      misses_(backend.geometry.groups.size()) {
  const Geometry& geometry = backend.geometry;
  const Memory& memory = backend.memory;
  for (int position = 0; position < geometry.layer_count(); ++position) {
    const auto [number, group, key_pool] = geometry.layers[position];
    layer_addresses_.push_back(&layers_.emplace_back(jitney_kv_layer{
        .number = number,
        .group = group,
        .pool = pool_of(position),
        .index_keys = key_pool < 0 ? nullptr
                                   : view(memory.pool(memory.keys_of(Side::device, key_pool)).data,
                                          kUInt8, {geometry.key_pages(), kKeyPageBytes}),
        .selects = geometry.selects(position) ? 1 : 0}));
  }
  const auto* const counters = memory.at<kernels::LoadCounters>(&DeviceOffsets::counters);
  info_ = {.top_k = geometry.top_k,
           .queries = geometry.queries,
           .hot_buffer_size = geometry.least_pages * kPageRows,
           .row_bytes = geometry.format.bytes,
           .row_values = geometry.latent_values + geometry.rope_values,
           .group_count = geometry.group_count(),
           .layer_count = geometry.layer_count(),
           .layers = layer_addresses_.data(),
           .block_table = geometry.key_pools == 0
                              ? nullptr
                              : view(memory.ledger().key_pages.data, kInt32,
                                     {geometry.max_requests + 1, geometry.block_table_width()}),
           .counters = view(counters + geometry.group_count(), kInt64, {4})};
}

const jitney_kv_cache_state& Description::status(const Requests& requests) noexcept {
  int64_t broken = 0;
  for (int64_t request = 0; request < std::ssize(slots_); ++request) {
    slots_[request] = requests.slots().of(request);
    if (requests.is_broken(request)) broken_[broken++] = request;
  }
  for (std::size_t group = 0; group < hits_.size(); ++group) {
    kernels::LoadCounters& reported = backend_.memory.reported_counters()[group];
    hits_[group] = std::atomic_ref(reported.hits).load(std::memory_order_relaxed);
    misses_[group] = std::atomic_ref(reported.misses).load(std::memory_order_relaxed);
  }
  return state_ = {.free_requests = requests.free_requests(),
                   .free_host_tokens = requests.host().free_tokens(),
                   .free_index_tokens = requests.keys().free_tokens(),
                   .slots = slots_.data(),
                   .hits = hits_.data(),
                   .misses = misses_.data(),
                   .broken = broken_.data(),
                   .broken_count = broken};
}

const jitney_tensor* Description::view(const void* data, jitney_dtype dtype,
                                       std::initializer_list<int64_t> shape) {
  return tensors_.emplace_back(data, gpu(backend_.device.ordinal), dtype, shape);
}

const jitney_tensor* Description::pool_of(int layer) {
  const Geometry& geometry = backend_.geometry;
  const void* const data = backend_.memory.pool(backend_.memory.rows_of(Side::device, layer)).data;
  const int64_t rows = geometry.device_pages() * kPageRows;
  if (geometry.format.is_dsv4())
    return view(data, kUInt8, {geometry.device_pages(), geometry.page_bytes});
  return geometry.bf16 ? view(data, kBFloat16, {rows, geometry.format.bytes / kernels::kBf16Bytes})
                       : view(data, kUInt8, {rows, geometry.format.bytes});
}

}  // namespace jitney::core::kv
