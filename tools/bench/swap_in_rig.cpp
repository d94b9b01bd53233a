#include "tools/bench/swap_in_rig.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"

namespace jitney::bench {

using reference::counting;

SwapInRig::SwapInRig(const Session& session, const GpuArray<uint8_t>& host_pools,
                     const SwapInShape& shape)
    : session_(session),
      host_pools_(host_pools),
      shape_(shape),
      layout_(reference::PoolLayout::kv(shape.layout, shape.row_bytes)),
      selections_(kLayers * shape.requests),
      tokens_(kLayers * shape.requests * shape.queries * kTopK, {session.stream}),
      results_(tokens_.size(), {session.stream}),
      tags_(kLayers * shape.requests * shape.slots, {session.stream}),
      lru_(tags_.size(), {session.stream}),
      device_rows_(kLayers * shape.requests * device_rows_per_request(), {session.stream}),
      host_rows_(kLayers * shape.requests * kContext, {session.stream}),
      device_pools_(
          kLayers * halves() * layout_.pool_bytes(shape.requests * device_rows_per_request()),
          {session.stream}),
      state_rows_(counting<int32_t>(shape.requests), {session.stream}),
      lengths_(std::vector<int32_t>(shape.requests, kContext), {session.stream}),
      real_requests_(std::vector<int32_t>{kMaxBatch}, {session.stream}),
      plan_sources_(tokens_.size(), {session.stream}),
      plan_destinations_(tokens_.size(), {session.stream}),
      plan_counts_(kLayers * shape.requests, {session.stream}),
      workspace_(16 * tokens_.size() / kLayers, {session.stream}) {
  const int64_t pool_rows = kPoolBytes / halves() / layout_.page_stride * layout_.page_tokens;
  const auto host_rows =
      reference::scattered_rows(random_, shape.requests * kContext, shape.extent, pool_rows);
  const auto device_rows = counting<int32_t>(shape.requests * device_rows_per_request());
  for (int64_t layer = 0; layer < kLayers; ++layer) {
    host_rows_.write(host_rows, layer * std::ssize(host_rows));
    device_rows_.write(device_rows, layer * std::ssize(device_rows));
  }
  for (Selection& selection : selections_) {
    selection.order = random_.permutation(kContext - shape.queries);
    selection.shared.resize(distinct_tokens());
  }
  fill_buffers();
}

// An empty slot is quicker to rule out than a full one, so the figures need full buffers.
void SwapInRig::fill_buffers() {
  const int64_t rows = kLayers * shape_.requests;
  const GpuArray<int32_t> all_rows(counting<int32_t>(rows), {session_.stream});
  hisparse_reset(session_.runtime,
                 {.req_pool_indices = all_rows.tensor(),
                  .device_buffer_tokens = tags_.tensor({rows, shape_.slots}),
                  .lru_slots = lru_.tensor({rows, shape_.slots})},
                 session_.stream);
  for (int64_t filled = 0; filled < shape_.slots; filled += distinct_tokens()) {
    advance(shape_.requests, distinct_tokens());
    for (int64_t layer = 0; layer < kLayers; ++layer)
      load(layer, shape_.requests, {}, {.skip_io = 1});
  }
}

void SwapInRig::advance(int64_t batch, int64_t misses) {
  std::vector<int32_t> tokens(batch * shape_.queries * kTopK);
  for (int64_t layer = 0; layer < kLayers; ++layer) {
    auto next = tokens.begin();
    for (int64_t request = 0; request < batch; ++request) {
      auto& [order, used, shared] = selections_[layer * shape_.requests + request];
      // The last shuffle made these a random choice. A token comes round long after its eviction.
      for (int64_t i = 0; i < misses; ++i) shared[i] = order[used++ % order.size()];
      random_.shuffle<int32_t>(shared);
      next = std::copy_n(shared.begin(), kTopK, next);
      for (auto own = shared.begin() + kTopK; own != shared.end(); own += kTopK / 10) {
        const std::span query(next, kTopK);
        next = std::copy_n(shared.begin(), kTopK - kTopK / 10, std::copy_n(own, kTopK / 10, next));
        random_.shuffle<int32_t>(query);
      }
    }
    tokens_.write(tokens, layer * shape_.requests * shape_.queries * kTopK);
  }
}

Tensor SwapInRig::host_pool(int64_t layer, int half) const {
  const int64_t bytes = kPoolBytes / halves() / layout_.page_stride * layout_.page_stride;
  return host_pools_.tensor({bytes}, {}, layer * kPoolBytes + half * bytes);
}

std::array<Tensor, 3> SwapInRig::plan(int64_t layer, int64_t batch) const {
  const int64_t columns = shape_.queries * kTopK;
  const int64_t first = layer * shape_.requests;
  return {plan_sources_.tensor({batch, columns}, {}, first * columns),
          plan_destinations_.tensor({batch, columns}, {}, first * columns),
          plan_counts_.tensor({batch}, {}, first)};
}

Tensor SwapInRig::device_pool(int64_t layer, int half) const {
  const int64_t bytes = device_pools_.size() / kLayers / halves();
  return device_pools_.tensor({bytes}, {}, (layer * halves() + half) * bytes);
}

void SwapInRig::load(int64_t layer, int64_t batch, const StepForm& form,
                     jitney_hisparse_load_args fields, int64_t query) const {
  const auto selections = [&](const GpuArray<int32_t>& all) {
    const int64_t stride = shape_.queries * kTopK;
    return all.tensor({batch, query < 0 ? shape_.queries : 1, kTopK}, {stride, kTopK, 1},
                      layer * shape_.requests * stride + std::max<int64_t>(query, 0) * kTopK);
  };
  const auto state = [&](const auto& all) {
    const int64_t size = all.size() / kLayers;
    return all.tensor({shape_.requests, size / shape_.requests}, {}, layer * size);
  };
  const int64_t width = shape_.row_bytes;
  const int64_t device_bytes = device_pools_.size() / kLayers;
  const Tensor host =
      form.side_by_side
          ? host_pools_.tensor({kLayersInAGroup, kPoolBytes / width, width},
                               {width, kLayersInAGroup * width, 1}, layer * kPoolBytes)
          : host_pool(layer);
  const Tensor device = form.side_by_side ? device_pools_.tensor({kLayersInAGroup, device_bytes},
                                                                 {}, layer * device_bytes)
                                          : device_pool(layer);
  const auto [sources, destinations, counts] = plan(layer, batch);
  const bool records = fields.skip_io != 0 || (form.shared && !form.side_by_side);
  const Tensor workspace = workspace_.tensor();
  const Tensor host_v = host_pool(layer, 1);
  const Tensor device_v = device_pool(layer, 1);
  hisparse_load(session_.runtime,
                {.top_k_tokens = selections(tokens_),
                 .top_k_device_locs = selections(results_),
                 .req_pool_indices = state_rows_.tensor(),
                 .seq_lens = lengths_.tensor(),
                 .device_buffer_tokens = state(tags_),
                 .device_buffer_locs = state(device_rows_),
                 .lru_slots = state(lru_),
                 .host_cache_locs = state(host_rows_),
                 .host_cache = host,
                 .device_buffer = device,
                 .num_real_reqs = real_requests_.tensor(),
                 .host_cache_v = shape_.separate_v ? host_v.get() : nullptr,
                 .device_buffer_v = shape_.separate_v ? device_v.get() : nullptr,
                 .miss_src = records ? sources.get() : nullptr,
                 .miss_dst = records ? destinations.get() : nullptr,
                 .miss_count = records ? counts.get() : nullptr,
                 .counters = fields.counters,
                 .item_size_bytes = shape_.row_bytes,
                 .layout = shape_.layout,
                 .skip_io = fields.skip_io,
                 .num_layers = form.side_by_side ? kLayersInAGroup : 0,
                 .workspace = form.workspace ? workspace.get() : nullptr,
                 .policy = shape_.policy},
                session_.stream);
}

void SwapInRig::copy(int64_t layer, int64_t planning_layer, int64_t batch, int32_t blocks) const {
  const auto [sources, destinations, counts] = plan(planning_layer, batch);
  hisparse_copy(session_.runtime,
                {.miss_src = sources,
                 .miss_dst = destinations,
                 .miss_count = counts,
                 .num_real_reqs = real_requests_.tensor(),
                 .host_cache = host_pool(layer),
                 .device_buffer = device_pool(layer),
                 .item_size_bytes = shape_.row_bytes,
                 .layout = shape_.layout,
                 .num_blocks = blocks},
                session_.stream);
}

void SwapInRig::step(int64_t batch, const StepForm& form, const jitney_tensor* counters) const {
  for (int64_t layer = 0; layer < kLayers; ++layer) {
    const int64_t selecting = form.shared ? layer - layer % kLayersInAGroup : layer;
    if (layer != selecting) {
      if (!form.side_by_side) copy(layer, selecting, batch, form.workspace ? 8 : 0);
    } else if (form.query_by_query) {
      for (int64_t query = 0; query < shape_.queries; ++query)
        load(layer, batch, form, {.counters = counters}, query);
    } else {
      load(layer, batch, form, {.counters = counters});
    }
  }
}

void SwapInRig::expect_misses(int64_t batch, int64_t misses, const StepForm& form) {
  const GpuArray<int64_t> counters(std::vector<int64_t>(4), {session_.stream});
  advance(batch, misses);
  step(batch, form, counters.tensor());
  const int64_t counted = counters.read()[JITNEY_COUNTER_MISSES];
  const int64_t wanted = kLayers / (form.shared ? kLayersInAGroup : 1) * batch * misses;
  // A token that stayed selected until its turn came again is no miss, but that is rare.
  if (counted > wanted || counted < wanted - wanted / 100) {
    core::fail(JITNEY_ERROR_INTERNAL, "the workload should miss {} tokens, and missed {}", wanted,
               counted);
  }
}

double SwapInRig::time(const GpuTimer& timer, int64_t batch, int64_t misses, const StepForm& form) {
  const double microseconds =
      timer.replay([&] { step(batch, form); }, [&] { advance(batch, misses); });
  expect_misses(batch, misses, form);
  return microseconds / kLayers;
}

}  // namespace jitney::bench
