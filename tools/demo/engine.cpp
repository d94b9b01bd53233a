#include "tools/demo/engine.hpp"

#include <jitney/ops.hpp>

#include "tools/reference/workload.hpp"

namespace jitney::demo {
namespace {

using core::Json;

enum Input : uint8_t { kValues, kSelected, kStateRows, kLengths, kHostRows, kDeviceRows };

// Layer `layer` of a dense [requests, layers, width] tensor.
Tensor layer_of(const jitney_tensor& all, int64_t layer) {
  const int64_t width = all.shape[2];
  auto* const start =
      static_cast<std::byte*>(all.data) + all.byte_offset + layer * width * all.dtype.bits / 8;
  return {start, all.device, all.dtype, {all.shape[0], width}, {all.shape[1] * width, 1}};
}

Tensor columns_of(const Tensor& values, int64_t first, int64_t count) {
  return {static_cast<uint16_t*>(values->data) + first,
          values->device,
          kBFloat16,
          {values->shape[0], count},
          {values->strides[0], 1}};
}

}  // namespace

Engine::Engine(Runtime& runtime, const Model& model, const Corpus& corpus, const Pools& pools,
               int64_t max_batch, jitney_stream stream)
    : runtime_(runtime),
      model_(model),
      corpus_(corpus),
      pools_(pools),
      stream_(stream),
      counting_(reference::counting<int64_t>(std::max(model.host_rows(), model.device_rows())),
                {stream}),
      executor_(runtime, executor_options(max_batch)) {
  executor_.capture(stream);
}

std::vector<Json> Engine::kernels(const Model& model) {
  const bool dsv4 = model.layout == JITNEY_LAYOUT_DSV4;
  const Json scale_format = model.scale_format == JITNEY_SCALE_UE8M0 ? "ue8m0" : "fp32";
  const Json::Members rows{{"item_size_bytes", model.kv().row_bytes()},
                           {"layout", dsv4 ? "dsv4" : "linear"}};
  Json::Members load = rows;
  load.insert(load.end(), {{"top_k", model.top_k}, {"hot_buffer_size", model.slots()}});

  std::vector<Json> kernels;
  const auto add = [&](const char* op, const Json::Members& params = {}) {
    kernels.push_back(Json::object({{"op", op}, {"params", Json::object(params)}}));
  };
  add("stage");
  add("store_index_k",
      {{"dtype", "bf16"}, {"index_dtype", "int64"}, {"scale_format", scale_format}});
  add("store_mla_fp8", {{"row_format", dsv4 ? "dsv4" : scale_format}});
  add("hisparse_load", load);
  for (const char* op : {"hisparse_copy", "hisparse_transfer", "hisparse_backup"}) add(op, rows);
  add("hisparse_reset");
  return kernels;
}

// The ops skip a row of -1, so padding can touch no request's memory.
ExecutorOptions Engine::executor_options(int64_t max_batch) {
  const int64_t layers = model_.layers();
  return {
      .inputs = {{"values", kBFloat16, {kSequences, layers, model_.token_values()}, pad_with(0)},
                 {"selected", kInt32, {kSequences, layers, model_.top_k}, kKeep},
                 {"state_rows", kInt64, {kSequences}, pad_with(-1)},
                 {"lengths", kInt64, {kSequences}, pad_with(0)},
                 {"host_rows", kInt64, {kSequences}, pad_with(-1)},
                 {"device_rows", kInt64, {kSequences}, pad_with(-1)}},
      .outputs = {{"selected_rows", kInt32, {kSequences, layers, model_.top_k}}},
      .max_batch = max_batch,
      .step = [this](const Frame& frame) { enqueue_step(frame); }};
}

void Engine::enqueue_step(const Frame& frame) {
  for (int64_t layer = 0; layer < model_.layers(); ++layer) {
    store(layer, layer_of(*frame.inputs[kValues], layer), frame.inputs[kHostRows],
          frame.inputs[kDeviceRows], frame.stream);
    if (!model_.reuses_selection[layer]) load(model_.group_of(layer), frame);
  }
  // The next step overwrites the newest token's slot, so that token goes to the host now.
  hisparse_backup(runtime_,
                  {.req_pool_indices = frame.inputs[kStateRows],
                   .seq_lens = frame.inputs[kLengths],
                   .device_buffer_locs = pools_.by_request(pools_.device_rows),
                   .host_cache_locs = pools_.by_request(pools_.host_rows),
                   .device_ptrs = pools_.device_addresses.tensor(),
                   .host_ptrs = pools_.host_addresses.tensor(),
                   .host_strides = pools_.host_strides.tensor({model_.layers(), 2}),
                   .item_size_bytes = model_.kv().row_bytes(),
                   .hot_buffer_size = model_.slots(),
                   .layout = model_.layout},
                  frame.stream);
}

void Engine::load(Group group, const Frame& frame) {
  hisparse_load(runtime_,
                {.top_k_tokens = layer_of(*frame.inputs[kSelected], group.first),
                 .top_k_device_locs = layer_of(*frame.outputs[0], group.first),
                 .req_pool_indices = frame.inputs[kStateRows],
                 .seq_lens = frame.inputs[kLengths],
                 .device_buffer_tokens = pools_.state_of(pools_.tags, group.first),
                 .device_buffer_locs = pools_.by_request(pools_.device_rows),
                 .lru_slots = pools_.state_of(pools_.lru, group.first),
                 .host_cache_locs = pools_.by_request(pools_.host_rows),
                 .host_cache = pools_.host_pools(group),
                 .device_buffer = pools_.device_pools(group),
                 .num_real_reqs = frame.real_sequences,
                 .counters = pools_.counters.tensor(),
                 .item_size_bytes = model_.kv().row_bytes(),
                 .layout = model_.layout,
                 .num_layers = group.layers,
                 .workspace = pools_.workspace.tensor()},
                frame.stream);
}

void Engine::store(int64_t layer, const Tensor& values, const jitney_tensor* index_rows,
                   const jitney_tensor* kv_rows, jitney_stream stream) {
  store_index_k(runtime_,
                {.key = columns_of(values, 0, kKeyValues),
                 .index_k_with_scale = pools_.index_cache(layer),
                 .out_cache_loc = index_rows,
                 .scale_format = model_.scale_format},
                stream);
  store_mla_fp8(runtime_,
                {.k_nope = columns_of(values, kKeyValues, model_.latent_values()),
                 .k_rope = columns_of(values, kKeyValues + model_.latent_values(), kRopeValues),
                 .kv_cache = pools_.device_pools({layer, 1}),
                 .out_cache_loc = kv_rows,
                 .layout = model_.layout,
                 .scale_format = model_.scale_format},
                stream);
}

void Engine::transfer(bool to_host, const jitney_tensor* host_rows,
                      const jitney_tensor* device_rows) {
  const Tensor strides = pools_.host_strides.tensor({model_.layers(), 2});
  hisparse_transfer(
      runtime_,
      {.src_ptrs = (to_host ? pools_.device_addresses : pools_.host_addresses).tensor(),
       .dst_ptrs = (to_host ? pools_.host_addresses : pools_.device_addresses).tensor(),
       .src_indices = to_host ? device_rows : host_rows,
       .dst_indices = to_host ? host_rows : device_rows,
       .item_size_bytes = model_.kv().row_bytes(),
       .src_rows = to_host ? model_.device_rows() : model_.host_rows(),
       .dst_rows = to_host ? model_.host_rows() : model_.device_rows(),
       .layout = model_.layout,
       .src_strides = to_host ? nullptr : strides.get(),
       .dst_strides = to_host ? strides.get() : nullptr},
      stream_);
}

void Engine::reset(const Request& request, bool admitted) {
  const Tensor length = counting_.tensor({1}, {}, request.length);
  const std::initializer_list<int64_t> states{model_.layers(), model_.batch, model_.slots()};
  hisparse_reset(runtime_,
                 {.req_pool_indices = counting_.tensor({1}, {}, request.state_row),
                  .seq_lens = admitted ? length.get() : nullptr,
                  .device_buffer_tokens = pools_.tags.tensor(states),
                  .lru_slots = pools_.lru.tensor(states)},
                 stream_);
}

void Engine::admit(const Request& request) {
  const auto rows_from = [&](int64_t first) {
    return counting_.tensor({request.length}, {}, first);
  };
  const Tensor host_rows = rows_from(model_.host_row(request.state_row, 0));
  const Tensor prompt_rows = rows_from(model_.prompt_row(0));
  for (int64_t layer = 0; layer < model_.layers(); ++layer) {
    store(layer, corpus_.prompt(request, layer), host_rows, prompt_rows, stream_);
  }
  transfer(true, host_rows, prompt_rows);
  if (request.length <= model_.slots()) {
    transfer(false, host_rows, rows_from(model_.device_row(request.state_row, 0)));
  }
  reset(request, true);
}

void Engine::release(const Request& request) {
  reset(request, false);
}

const jitney_tensor& Engine::decode(std::span<const Request> batch) {
  std::vector<uint16_t> values;
  std::vector<int32_t> selected;
  std::vector<int64_t> numbers;  // a row of kStateRows to kDeviceRows for each request
  for (const Request& request : batch) {
    const int64_t newest = request.length - 1;
    for (int64_t layer = 0; layer < model_.layers(); ++layer) {
      const auto token = corpus_.values(request, layer, newest);
      values.insert(values.end(), token.begin(), token.end());
    }
    selected.insert(selected.end(), request.selected.begin(), request.selected.end());
    numbers.insert(numbers.end(),
                   {request.state_row, request.length, model_.host_row(request.state_row, newest),
                    model_.device_row(request.state_row, std::min(newest, model_.slots()))});
  }

  const int64_t size = std::ssize(batch);
  const auto column = [&](Input input) {
    return Tensor(&numbers[input - kStateRows], kHost, kInt64, {size}, {4});
  };
  const Frame& frame = executor_.step(
      {.tokens = size},
      {Tensor(values.data(), kHost, kBFloat16, {size, model_.layers(), model_.token_values()}),
       Tensor(selected.data(), kHost, kInt32, {size, model_.layers(), model_.top_k}),
       column(kStateRows), column(kLengths), column(kHostRows), column(kDeviceRows)},
      stream_);
  return *frame.results[0];
}

}  // namespace jitney::demo
