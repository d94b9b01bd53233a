#include "tools/demo/engine.hpp"

namespace jitney::demo {
namespace {

using core::Json;

enum Input : uint8_t { kValues, kSelected, kRequests, kLengths };

// Layer `layer` of a dense [requests, layers, width] tensor.
Tensor layer_of(const jitney_tensor& all, int64_t layer) {
  const int64_t width = all.shape[2];
  auto* const start =
      static_cast<std::byte*>(all.data) + all.byte_offset + layer * width * all.dtype.bits / 8;
  return {start, all.device, all.dtype, {all.shape[0], width}, {all.shape[1] * width, 1}};
}

/// A layer's activations, [tokens, Model::token_values()], as the cache takes them.
class Activations {
 public:
  Activations(const Model& model, const Tensor& values)
      : key_(columns(values, 0, kKeyValues)),
        latent_(columns(values, kKeyValues, model.latent_values())),
        rope_(columns(values, kKeyValues + model.latent_values(), kRopeValues)) {}

  [[nodiscard]] jitney_kv_tokens of(const jitney_kv_layer& layer) const {
    return {.layer = layer.number,
            .k_nope = latent_,
            .k_rope = rope_,
            .index_key = layer.index_keys != nullptr ? key_.get() : nullptr};
  }

 private:
  static Tensor columns(const Tensor& values, int64_t first, int64_t count) {
    return {static_cast<uint16_t*>(values->data) + first,
            values->device,
            kBFloat16,
            {values->shape[0], count},
            {values->strides[0], 1}};
  }

  Tensor key_;
  Tensor latent_;
  Tensor rope_;
};

std::string config_of(const Model& model) {
  std::vector<Json> types;
  types.reserve(model.reuses_selection.size());
  for (const bool reuses : model.reuses_selection) types.emplace_back(reuses ? "shared" : "full");
  Json::Members config{{"index_topk", model.top_k}, {"indexer_types", Json::list(types)}};
  if (model.layout == JITNEY_LAYOUT_DSV4) {
    config.emplace_back("head_dim", 512);
  } else {
    config.insert(config.end(), {{"kv_lora_rank", 512}, {"qk_rope_head_dim", kRopeValues}});
  }
  return Json::object(config).text();
}

}  // namespace

Engine::Engine(Runtime& runtime, const Model& model, const Corpus& corpus, int64_t max_batch,
               jitney_stream stream)
    : model_(model),
      corpus_(corpus),
      stream_(stream),
      cache_(runtime,
             {.config_json = config_of(model).c_str(),
              .max_requests = max_batch,
              .max_length = model.max_context(),
              .index_keys = JITNEY_KV_KEYS_FP32,
              .scale_format = model.scale_format == JITNEY_SCALE_UE8M0 ? JITNEY_KV_SCALE_UE8M0
                                                                       : JITNEY_KV_SCALE_FP32},
             stream),
      executor_(runtime, executor_options(max_batch)) {
  executor_.capture(stream);
}

std::vector<Json> Engine::kernels(const Model& model) {
  const bool dsv4 = model.layout == JITNEY_LAYOUT_DSV4;
  const Json scale_format = model.scale_format == JITNEY_SCALE_UE8M0 ? "ue8m0" : "fp32";
  const Json::Members rows{{"item_size_bytes", model.row_bytes()},
                           {"layout", dsv4 ? "dsv4" : "linear"}};
  Json::Members load = rows;
  load.emplace_back("top_k", model.top_k);

  std::vector<Json> kernels;
  const auto add = [&](const char* op, const Json::Members& params = {}) {
    kernels.push_back(Json::object({{"op", op}, {"params", Json::object(params)}}));
  };
  add("kv_load", load);
  for (const char* op : {"hisparse_copy", "kv_end", "kv_move", "kv_read"}) add(op, rows);
  add("kv_move", {{"item_size_bytes", 64 * (kKeyValues + 4)}});
  add("store_index_k",
      {{"dtype", "bf16"}, {"index_dtype", "int64"}, {"scale_format", scale_format}});
  add("store_mla_fp8", {{"row_format", dsv4 ? "dsv4" : scale_format}});
  for (const char* op :
       {"kv_begin", "kv_locate", "kv_write", "kv_resize", "kv_settle", "kv_meet", "stage"})
    add(op);
  return kernels;
}

ExecutorOptions Engine::executor_options(int64_t max_batch) {
  const int64_t layers = model_.layers();
  return {
      .inputs = {{"values", kBFloat16, {kSequences, layers, model_.token_values()}, pad_with(0)},
                 {"selected", kInt32, {kSequences, layers, model_.top_k}, kKeep},
                 {"requests", kInt64, {kSequences}, pad_with(-1)},
                 {"lengths", kInt64, {kSequences}, pad_with(0)}},
      .outputs = {{"selected_rows", kInt32, {kSequences, layers, model_.top_k}}},
      .max_batch = max_batch,
      .step = [this](const Frame& frame) { enqueue_step(frame); }};
}

void Engine::enqueue_step(const Frame& frame) {
  KvStep step(cache_, {.requests = frame.inputs[kRequests], .lengths = frame.inputs[kLengths]},
              frame.stream);
  for (const jitney_kv_layer* layer : cache_.layers()) {
    step.store(Activations(model_, layer_of(*frame.inputs[kValues], layer->number)).of(*layer));
    const Tensor tokens = layer_of(*frame.inputs[kSelected], layer->number);
    const Tensor rows = layer_of(*frame.outputs[0], layer->number);
    step.load(layer->selects != 0
                  ? jitney_kv_load_args{.layer = layer->number, .tokens = tokens, .rows = rows}
                  : jitney_kv_load_args{.layer = layer->number});
  }
  step.end();
}

int64_t Engine::admit(const Request& request) {
  const int64_t number = cache_.admit(request.length, request.final_length, stream_);
  for (const jitney_kv_layer* layer : cache_.layers()) {
    cache_.store_prompt(
        number, 0, Activations(model_, corpus_.prompt(request, layer->number)).of(*layer), stream_);
  }
  return number;
}

const jitney_tensor& Engine::decode(std::span<const Request> batch) {
  std::vector<uint16_t> values;
  std::vector<int32_t> selected;
  std::vector<int64_t> numbers;  // each request's own, and its length
  for (const Request& request : batch) {
    const int64_t newest = request.length - 1;
    for (int64_t layer = 0; layer < model_.layers(); ++layer) {
      const auto token = corpus_.values(request, layer, newest);
      values.insert(values.end(), token.begin(), token.end());
    }
    selected.insert(selected.end(), request.selected.begin(), request.selected.end());
    numbers.insert(numbers.end(), {request.number, request.length});
  }

  const int64_t size = std::ssize(batch);
  const auto column = [&](Input input) {
    return Tensor(&numbers[input - kRequests], kHost, kInt64, {size}, {2});
  };
  const Frame& frame = executor_.step(
      {.tokens = size},
      {Tensor(values.data(), kHost, kBFloat16, {size, model_.layers(), model_.token_values()}),
       Tensor(selected.data(), kHost, kInt32, {size, model_.layers(), model_.top_k}),
       column(kRequests), column(kLengths)},
      stream_);
  return *frame.results[0];
}

}  // namespace jitney::demo
