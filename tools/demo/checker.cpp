#include "tools/demo/checker.hpp"

#include <jitney/ops.hpp>

#include "runtime/base/error.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::demo {
namespace {

constexpr int64_t kGatheredStride = 144;  // a key and its scale, aligned

void expect(bool same, const Request& request, int64_t layer, std::string_view what) {
  if (same) return;
  core::fail(JITNEY_ERROR_INTERNAL, "request {} at length {}, layer {}: {}", request.text,
             request.length, layer, what);
}

}  // namespace

Checker::Checker(Runtime& runtime, const Model& model, const Corpus& corpus, const Pools& pools,
                 jitney_stream stream)
    : runtime_(runtime),
      model_(model),
      corpus_(corpus),
      pools_(pools),
      stream_(stream),
      tags_(model.layers() * model.batch * model.slots()),
      lru_(tags_.size()),
      device_rows_(pools.device_rows.read()),
      host_rows_(pools.host_rows.read()),
      counting_(reference::counting<int32_t>(model.host_rows()), {stream}),
      gathered_(model.max_context() * kGatheredStride, {stream}) {}

core::Json Checker::kernel() {
  return core::Json::object({{"op", "gather_index_k"}});
}

reference::StateRow Checker::state(const Request& request, int64_t layer) {
  const int64_t first = (layer * model_.batch + request.state_row) * model_.slots();
  return {
      std::span(tags_).subspan(first, model_.slots()),
      std::span(lru_).subspan(first, model_.slots()),
      std::span(device_rows_).subspan(model_.device_row(request.state_row, 0), model_.slots() + 1),
      std::span(host_rows_).subspan(model_.host_row(request.state_row, 0), model_.max_context())};
}

void Checker::after_admit(const Request& request) {
  for (int64_t layer = 0; layer < model_.layers(); ++layer) {
    reference::admit(state(request, layer), request.length);
    check_state(request, layer);
  }
  check_stored(request, 0);
}

// No other request, and no padded row, may have written over what this one stored.
void Checker::after_release(const Request& request) {
  for (int64_t layer = 0; layer < model_.layers(); ++layer) {
    reference::release(state(request, layer));
    check_state(request, layer);
  }
  check_stored(request, 0);
}

void Checker::after_decode(std::span<const Request> batch, const jitney_tensor& selected_rows) {
  std::vector<int32_t> all_rows(batch.size() * model_.layers() * model_.top_k);
  core::cuda::copy_async(
      all_rows.data(),
      static_cast<const std::byte*>(selected_rows.data) + selected_rows.byte_offset,
      all_rows.size() * sizeof(int32_t), stream_);
  core::cuda::driver().StreamSynchronize(stream_);

  std::span<const int32_t> unread = all_rows;
  for (const Request& request : batch) {
    check_stored(request, request.length - 1);
    std::span<const int32_t> tokens;
    std::span<const int32_t> rows;
    for (int64_t layer = 0; layer < model_.layers();
         ++layer, unread = unread.subspan(model_.top_k)) {
      if (!model_.reuses_selection[layer]) {
        tokens = std::span(request.selected).subspan(layer * model_.top_k, model_.top_k);
        rows = unread.first(model_.top_k);
        const reference::Resolution expected =
            reference::resolve(state(request, layer), tokens, 1, request.length,
                               {model_.host_rows(), model_.device_rows()});
        expect(std::ranges::equal(rows, expected.results), request, layer,
               "the device rows differ from the reference's");
        check_state(request, layer);
      }
      check_selected_rows(request, layer, tokens, rows);
    }
  }
}

void Checker::check_state(const Request& request, int64_t layer) {
  if (model_.reuses_selection[layer]) return;
  const int64_t first = (layer * model_.batch + request.state_row) * model_.slots();
  expect(std::ranges::equal(pools_.tags.read(first, model_.slots()), state(request, layer).tags),
         request, layer, "the tags differ from the reference's");
  expect(std::ranges::equal(pools_.lru.read(first, model_.slots()), state(request, layer).lru),
         request, layer, "the LRU order differs from the reference's");
}

void Checker::check_stored(const Request& request, int64_t first_token) {
  for (int64_t layer = 0; layer < model_.layers(); ++layer) {
    check_index_keys(request, layer, first_token / kPageSize * kPageSize);
    for (int64_t token = first_token; token < request.length; ++token) {
      expect(host_copy(request, layer, token) == corpus_.kv_row(request, layer, token), request,
             layer, "a KV row on the host differs from the reference's");
    }
  }
}

void Checker::check_index_keys(const Request& request, int64_t layer, int64_t first_token) {
  const int64_t tokens = request.length - first_token;
  const int64_t first_page = model_.host_row(request.state_row, first_token) / kPageSize;
  gather_index_k(
      runtime_,
      {.index_k_with_scale = pools_.index_cache(layer),
       .block_table = counting_.tensor({1, (tokens - 1) / kPageSize + 1}, {}, first_page),
       .cu_seq_lens = counting_.tensor({2}, {tokens}),
       .key_out = gathered_.tensor({tokens, kKeyValues}, {kGatheredStride, 1}),
       .scale_out = gathered_.tensor({tokens, 4}, {kGatheredStride, 1}, kKeyValues)},
      stream_);
  const reference::Bytes keys = gathered_.read(0, tokens * kGatheredStride);
  for (int64_t i = 0; i < tokens; ++i) {
    const reference::Bytes& expected = corpus_.index_row(request, layer, first_token + i);
    expect(std::equal(expected.begin(), expected.end(), &keys[i * kGatheredStride]), request, layer,
           "an index key differs from the reference's");
  }
}

void Checker::check_selected_rows(const Request& request, int64_t layer,
                                  std::span<const int32_t> tokens, std::span<const int32_t> rows) {
  const reference::PoolLayout kv = model_.kv();
  const int64_t first_row = model_.device_row(request.state_row, 0) / kPageSize * kPageSize;
  const int64_t end_row = model_.device_row(request.state_row + 1, 0);
  const reference::Bytes buffer = pools_.device.read(
      pools_.device_start(layer) + kv.pool_bytes(first_row), kv.pool_bytes(end_row - first_row));
  for (std::size_t i = 0; i < tokens.size() && tokens[i] >= 0; ++i, ++rows_checked_) {
    expect(kv.read(buffer, rows[i] - first_row) == host_copy(request, layer, tokens[i]), request,
           layer, "a selected row differs from the host's copy");
  }
}

reference::Bytes Checker::host_copy(const Request& request, int64_t layer, int64_t token) const {
  return model_.host_layout(layer).read(std::span(pools_.host.data(), pools_.host.size()),
                                        model_.host_row(request.state_row, token));
}

}  // namespace jitney::demo
