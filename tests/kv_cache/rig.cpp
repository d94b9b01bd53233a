#include "tests/kv_cache/rig.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/base/format.hpp"
#include "tools/reference/fp8_rows.hpp"
#include "tools/reference/numbers.hpp"

namespace jitney::testing {
namespace {

namespace cuda = core::cuda;
using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

constexpr int64_t kKeyValues = 128;

KvCache cache_for(const Shape& shape, CUstream stream) {
  const std::string rows =
      shape.dsv4
          ? R"("head_dim": 512)"
          : core::formatted(R"("kv_lora_rank": 512, "qk_rope_head_dim": {})", shape.rope_values);
  const std::string config = core::formatted(
      R"({{"index_topk": {}, "index_topk_pattern": "{}", {}}})", shape.top_k, shape.pattern, rows);
  jitney_kv_cache_options options = shape.options;
  options.config_json = config.c_str();
  options.scale_format = JITNEY_KV_SCALE_FP32;
  options.gpu_bytes = KvCache::sizes(options).gpu_bytes * shape.memory_percent / 100;
  return {shared_runtime(), options, stream};
}

template <class T>
std::vector<T> download(const jitney_tensor& table, CUstream stream) {
  std::vector<T> values(table.shape[0] * table.shape[1]);
  cuda::copy_async(values.data(), table.data, values.size() * sizeof(T), stream);
  cuda::driver().StreamSynchronize(stream);
  return values;
}

bool starts_with(const uint8_t* got, const reference::Bytes& wanted) {
  return std::memcmp(got, wanted.data(), wanted.size()) == 0;
}

}  // namespace

Rig::Rig(const Shape& given, CUstream stream)
    : shape(given),
      cache(cache_for(shape, stream)),
      stream_(stream),
      width_(kKeyValues + cache.info().row_values),
      values_(
          reference::Random(1).activations((2 * kFirstTokens + shape.options.max_length) * width_),
          {stream}),
      requests_(shape.batch, {stream}),
      lengths_(shape.batch, {stream}),
      new_values_(
          (shape.batch * cache.info().queries + values_of(0, cache.info().layer_count)) * width_,
          {stream}),
      selections_(cache.info().group_count * shape.batch * columns(), {stream}),
      results_(selections_.size(), {stream}),
      attended_(cache.info().layer_count * shape.batch * columns() * cache.info().row_bytes,
                {stream}),
      read_(shape.options.max_length * cache.info().row_bytes, {stream}) {
  const std::vector<uint16_t> values = values_.read();
  std::vector<float> key(kKeyValues);
  for (std::span rest = values; !rest.empty(); rest = rest.subspan(width_)) {
    std::ranges::transform(rest.first(kKeyValues), key.begin(), reference::float_from_bf16);
    keys_.push_back(reference::index_key_row(key));
    const std::span row = rest.subspan(kKeyValues, width_ - kKeyValues);
    const auto* const bytes = reinterpret_cast<const uint8_t*>(row.data());
    rows_.push_back(shape.options.dtype == JITNEY_KV_BF16
                        ? reference::Bytes(bytes, bytes + row.size_bytes())
                        : reference::mla_row(row.first(row.size() - shape.rope_values),
                                             row.last(shape.rope_values),
                                             shape.dsv4 ? JITNEY_LAYOUT_DSV4 : JITNEY_LAYOUT_LINEAR,
                                             JITNEY_SCALE_FP32));
  }
}

jitney_kv_tokens Rig::tokens_at(const reference::GpuArray<uint16_t>& values, int64_t first,
                                int64_t count, const jitney_kv_layer& layer) const {
  const auto view = [&](int64_t column, int64_t size) {
    return values.tensor({count, size}, {width_, 1},
                         values_of(first, layer.number) * width_ + column);
  };
  const int64_t rope_at = width_ - shape.rope_values;
  views_ = {view(0, kKeyValues), view(kKeyValues, rope_at - kKeyValues),
            view(rope_at, shape.rope_values)};
  return {.layer = layer.number,
          .k_nope = views_[1],
          .k_rope = views_[2],
          .index_key = layer.index_keys != nullptr ? views_[0].get() : nullptr};
}

void Rig::store_prompt(int64_t request, const jitney_kv_layer& layer, int64_t start, int64_t first,
                       int64_t count) const {
  cache.store_prompt(request, start, tokens_at(values_, first, count, layer), stream_);
}

int64_t Rig::admit(int64_t first, int64_t length, int64_t max_length) const {
  const int64_t request = cache.admit(length, max_length, stream_);
  for (const jitney_kv_layer* layer : cache.layers())
    store_prompt(request, *layer, 0, first, length);
  return request;
}

void Rig::step(const std::vector<Row>& rows, int64_t first, Schedule schedule, Closing closing,
               bool as_graph) {
  std::vector<int64_t> requests(shape.batch, -1);
  std::vector<int32_t> lengths(shape.batch);
  std::vector<int32_t> selections(selections_.size(), 1 << 20);  // which padding may select
  for (int64_t b = 0; b < std::ssize(rows); ++b) {
    requests[b] = rows[b].request;
    lengths[b] = static_cast<int32_t>(rows[b].length);
    for (int64_t group = 0; group < cache.info().group_count; ++group) {
      std::copy_n(&rows[b].selection[group * columns()], columns(),
                  &selections[(group * shape.batch + b) * columns()]);
    }
  }
  requests_.write(requests);
  lengths_.write(lengths);
  selections_.write(selections);
  cuda::copy_async(new_values_.data(), values_.data() + first * width_,
                   new_values_.size() * sizeof(uint16_t), stream_);
  if (!as_graph || closing != Closing::end) return enqueue_step(schedule, closing);

  cuda::GraphExec& graph = graphs_[schedule];
  if (graph == nullptr)
    graph =
        cuda::instantiate(cuda::capture(stream_, [&] { enqueue_step(schedule, closing); }).get());
  cuda::driver().GraphLaunch(graph.get(), stream_);
}

void Rig::enqueue_step(Schedule schedule, Closing closing) const {
  KvStep step(cache,
              {.requests = requests_.tensor(),
               .lengths = lengths_.tensor(),
               .no_side_stream = schedule == Schedule::one_piece ? 1 : 0},
              stream_);
  const std::span layers = cache.layers();
  if (closing == Closing::abandon) {
    // It leaves tags behind whose shared layers were never copied.
    const int64_t queries = cache.info().queries;
    const std::initializer_list<int64_t> sizes{shape.batch, queries, shape.top_k};
    step.store(tokens_at(new_values_, 0, shape.batch * queries, *layers[0]));
    step.start_load({.tokens = selections_.tensor(sizes), .rows = results_.tensor(sizes)});
    return;
  }
  for (const jitney_kv_layer* layer :
       layers.first(layers.size() - (closing == Closing::end ? 0 : 1)))
    enqueue_layer(step, *layer, schedule);
  step.end();
}

void Rig::enqueue_layer(const KvStep& step, const jitney_kv_layer& layer, Schedule schedule) const {
  const int64_t queries = cache.info().queries;
  const jitney_kv_part all{0, shape.batch};
  const auto of_part = [&](const reference::GpuArray<int32_t>& array, jitney_kv_part part) {
    return array.tensor({part.count, queries, shape.top_k}, {},
                        (layer.group * shape.batch + part.first) * columns());
  };
  const auto store = [&](jitney_kv_part part) {
    step.store(tokens_at(new_values_, part.first * queries, part.count * queries, layer), part);
  };
  const auto load = [&](auto call, jitney_kv_part part) {
    const Tensor tokens = of_part(selections_, part);
    (step.*call)({.layer = layer.number,
                  .tokens = layer.selects != 0 ? tokens.get() : nullptr,
                  .rows = layer.selects != 0 ? of_part(results_, part).get() : nullptr},
                 part);
  };
  const auto attend = [&](jitney_kv_part part) {
    const int64_t count = part.count * columns();
    const int64_t row_bytes = cache.info().row_bytes;
    cache.read(
        {.layer = layer.number,
         .out = attended_.tensor({count, row_bytes}, {},
                                 (layer.number * shape.batch + part.first) * columns() * row_bytes),
         .rows =
             results_.tensor({count}, {}, (layer.group * shape.batch + part.first) * columns())},
        stream_);
  };

  if (schedule == Schedule::micro_batches) {
    const std::array parts{jitney_kv_part{all.count / 2, all.count - all.count / 2},
                           jitney_kv_part{0, all.count / 2}};
    for (const jitney_kv_part part : parts) load(&KvStep::start_load, part);
    for (const jitney_kv_part part : parts) {
      store(part);
      step.wait(layer.number, part);
      attend(part);
    }
    return;
  }
  store(all);
  if (schedule == Schedule::helper) {
    Tensor tokens = of_part(selections_, all);
    const auto select = [&](jitney_kv_part part) {
      return (tokens = of_part(selections_, part)).get();
    };
    step.attend(layer.number, layer.selects != 0 ? of_part(results_, all).get() : nullptr, select,
                attend, 2);
  } else {
    load(&KvStep::load, all);
    attend(all);
  }
}

AssertionResult Rig::attended(int64_t row, const Row& given, const Tokens& tokens) const {
  const int64_t row_bytes = cache.info().row_bytes;
  const reference::Bytes zeros(row_bytes);
  for (const jitney_kv_layer* layer : cache.layers()) {
    const std::vector results =
        results_.read((layer->group * shape.batch + row) * columns(), columns());
    const reference::Bytes bytes = attended_.read(
        (layer->number * shape.batch + row) * columns() * row_bytes, columns() * row_bytes);
    for (int64_t column = 0; column < columns(); ++column) {
      const int32_t token = given.selection[layer->group * columns() + column];
      const bool exists = token >= 0 && token < std::ssize(tokens);
      if ((results[column] != -1) != exists ||
          !starts_with(&bytes[column * row_bytes],
                       exists ? rows_[values_of(tokens[token], layer->number)] : zeros)) {
        return AssertionFailure() << "layer " << layer->number << " has the wrong row "
                                  << results[column] << " for token " << token << " of request "
                                  << given.request;
      }
    }
  }
  return AssertionSuccess();
}

AssertionResult Rig::holds(int64_t request, const Tokens& tokens, int64_t start, bool keys) const {
  const int64_t count = std::ssize(tokens) - start;
  const int64_t row_bytes = cache.info().row_bytes;
  for (const jitney_kv_layer* layer : cache.layers()) {
    cache.read({.layer = layer->number,
                .out = read_.tensor({count, row_bytes}),
                .request = request,
                .start = start},
               stream_);
    const reference::Bytes bytes = read_.read(0, count * row_bytes);
    for (int64_t i = 0; i < count; ++i) {
      if (!starts_with(&bytes[i * row_bytes], rows_[values_of(tokens[start + i], layer->number)]))
        return AssertionFailure() << "layer " << layer->number << " has lost token " << start + i;
    }
    if (!keys || layer->index_keys == nullptr) continue;

    const jitney_tensor& table = *cache.info().block_table;
    const std::vector pages = download<int32_t>(table, stream_);
    const std::vector pool = download<uint8_t>(*layer->index_keys, stream_);
    for (int64_t token = start; token < std::ssize(tokens); ++token) {
      const int64_t location = pages[request * table.shape[1] + token / 64] * 64L + token % 64;
      if (reference::PoolLayout::index_cache(64).read(pool, location) !=
          keys_[values_of(tokens[token], layer->number)])
        return AssertionFailure() << "layer " << layer->number << " has lost the key of token "
                                  << token;
    }
  }
  return AssertionSuccess();
}

}  // namespace jitney::testing
