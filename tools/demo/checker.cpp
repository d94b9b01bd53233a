#include "tools/demo/checker.hpp"

#include <jitney/ops.hpp>

#include "runtime/base/error.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::demo {
namespace {

constexpr int64_t kPageSize = 64;
constexpr int64_t kGatheredStride = 144;  // a key and its scale, aligned

void expect_at(const uint8_t* got, const reference::Bytes& wanted, const Request& request,
               int64_t layer, std::string_view what) {
  if (std::equal(wanted.begin(), wanted.end(), got)) return;
  core::fail(JITNEY_ERROR_INTERNAL,
             "request {} at length {}, layer {}: {} differs from the reference's", request.text,
             request.length, layer, what);
}

int32_t* integers_of(const jitney_tensor& tensor) {
  return reinterpret_cast<int32_t*>(static_cast<std::byte*>(tensor.data) + tensor.byte_offset);
}

}  // namespace

Checker::Checker(Runtime& runtime, const Model& model, const Corpus& corpus, const KvCache& cache,
                 jitney_stream stream)
    : runtime_(runtime),
      model_(model),
      corpus_(corpus),
      cache_(cache),
      stream_(stream),
      counting_(reference::counting<int32_t>(model.max_context() + 1), {stream}),
      gathered_(std::max(model.max_context(), model.top_k) * model.row_bytes(), {stream}) {}

core::Json Checker::kernel() {
  return core::Json::object({{"op", "gather_index_k"}});
}

void Checker::check_stored(const Request& request, int64_t first_token) {
  const int64_t count = request.length - first_token;
  for (const jitney_kv_layer* layer : cache_.layers()) {
    if (layer->index_keys != nullptr)
      check_index_keys(request, *layer, first_token / kPageSize * kPageSize);
    const reference::Bytes rows =
        read({.layer = layer->number, .request = request.number, .start = first_token}, count);
    for (int64_t i = 0; i < count; ++i) {
      expect_at(&rows[i * model_.row_bytes()],
                corpus_.kv_row(request, layer->number, first_token + i), request, layer->number,
                "a KV row on the host");
    }
  }
}

void Checker::after_decode(std::span<const Request> batch, const jitney_tensor& selected_rows) {
  const int64_t top_k = model_.top_k;
  const int32_t* own_rows = integers_of(selected_rows);
  for (const Request& request : batch) {
    check_stored(request, request.length - 1);
    int64_t selecting = 0;
    for (int64_t layer = 0; layer < model_.layers(); ++layer) {
      if (!model_.reuses_selection[layer]) selecting = layer;
      check_selected(request, layer, std::span(request.selected).subspan(selecting * top_k, top_k),
                     Tensor(own_rows + selecting * top_k, selected_rows.device, kInt32, {top_k}));
    }
    own_rows += model_.layers() * top_k;
  }
}

void Checker::check_index_keys(const Request& request, const jitney_kv_layer& layer,
                               int64_t first_token) {
  const int64_t tokens = request.length - first_token;
  const jitney_tensor& table = *cache_.info().block_table;
  const int32_t* pages =
      integers_of(table) + request.number * table.shape[1] + first_token / kPageSize;
  gather_index_k(
      runtime_,
      {.index_k_with_scale = layer.index_keys,
       .block_table = Tensor(pages, table.device, kInt32, {1, (tokens - 1) / kPageSize + 1}),
       .cu_seq_lens = counting_.tensor({2}, {tokens}),
       .key_out = gathered_.tensor({tokens, kKeyValues}, {kGatheredStride, 1}),
       .scale_out = gathered_.tensor({tokens, 4}, {kGatheredStride, 1}, kKeyValues)},
      stream_);
  const reference::Bytes keys = gathered_.read(0, tokens * kGatheredStride);
  for (int64_t i = 0; i < tokens; ++i) {
    expect_at(&keys[i * kGatheredStride], corpus_.index_row(request, layer.number, first_token + i),
              request, layer.number, "an index key");
  }
}

void Checker::check_selected(const Request& request, int64_t layer, std::span<const int32_t> tokens,
                             const Tensor& rows) {
  const reference::Bytes bytes = read({.layer = layer, .rows = rows}, model_.top_k);
  for (std::size_t i = 0; i < tokens.size() && tokens[i] >= 0; ++i, ++rows_checked_) {
    expect_at(&bytes[i * model_.row_bytes()], corpus_.kv_row(request, layer, tokens[i]), request,
              layer, "a selected row");
  }
}

reference::Bytes Checker::read(jitney_kv_read_args args, int64_t count) {
  const Tensor out = gathered_.tensor({count, model_.row_bytes()});
  args.out = out;
  cache_.read(args, stream_);
  return gathered_.read(0, count * model_.row_bytes());
}

}  // namespace jitney::demo
