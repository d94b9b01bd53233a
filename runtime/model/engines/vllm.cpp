// vLLM's sizes. It finds a request's rows through block tables.
#include <algorithm>

#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "runtime/base/arithmetic.hpp"
#include "runtime/model/engines/engines.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kAttentionTile = 128;

Model as_served(Model model) {
  // Where index keys are pooled, it also loads the last pool's tokens.
  if (TopK& top_k = model.top_k; top_k.key_pool) {
    top_k.tokens = round_up(top_k.tokens + *top_k.key_pool - 1, kAttentionTile);
  }
  std::vector<int64_t>& row_bytes = model.rows.bytes;
  // Tensor parallelism gives each GPU an equal share of the heads.
  if (const std::optional<int64_t> heads = model.rows.heads) {
    for (int64_t gpus = 2; gpus <= *heads; ++gpus) {
      if (*heads % gpus == 0)
        row_bytes.insert(row_bytes.end(), {row_bytes[0] / gpus, row_bytes[1] / gpus});
    }
    return model;
  }
  // It keeps room for RoPE in an FP8 row that has none, and also has FP8 rows without scales.
  if (row_bytes[0] == kMlaRowBytesWithoutRope) row_bytes[0] = kMlaRowBytes;
  row_bytes.push_back(row_bytes[1] / 2);
  return model;
}

int64_t usual_hot_buffer_size(int64_t top_k, int64_t queries) {
  return (std::min(queries, kHotBufferSizeParam.max) + 1) * top_k;
}

}  // namespace

std::vector<Json> vllm_kernels(const Model& model, const ServingChoices& choices) {
  if (!selects_linear_tokens(model)) return {};
  const Model served = as_served(model);
  ParamValues values = values_for(served, choices);
  std::vector<Json> items{item_for(kHisparseCopy, values), item_for(kHisparseTransfer, values)};
  for (const int64_t queries : given_or(choices.queries, {1})) {
    const int64_t usual = usual_hot_buffer_size(served.top_k.tokens, queries);
    for (const int64_t slots : given_or(choices.hot_buffer_sizes, {usual})) {
      if (!takes(kHisparseLoadPaged, served, slots, queries)) continue;  // it stays with vLLM
      values["hot_buffer_size"] = slots;
      values["queries"] = queries;
      items.push_back(item_for(kHisparseLoadPaged, values));
    }
  }
  return items;
}

}  // namespace jitney::core
