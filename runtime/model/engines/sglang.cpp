// SGLang's sizes. It has a table of slots for each request, as a caller's own code does.
#include <algorithm>

#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "runtime/model/engines/engines.hpp"

namespace jitney::core {
namespace {

std::vector<int64_t> usual_hot_buffer_sizes(int64_t top_k) {
  std::vector<int64_t> sizes{std::min(2 * top_k, kHotBufferSizeParam.max), 4096, 6144};
  std::erase_if(sizes, [&](int64_t size) { return size < top_k; });
  return sizes;
}

}  // namespace

std::vector<Json> sglang_kernels(const Model& model, const ServingChoices& choices) {
  const int64_t top_k = model.top_k.tokens;
  ParamValues values = values_for(model, choices);
  values["hot_buffer_size"] =
      Json::list_of(given_or(choices.hot_buffer_sizes, usual_hot_buffer_sizes(top_k)));

  // A number of queries that neither loader takes stays with hisparse_load, which refuses it.
  std::vector<int64_t> of_load;
  std::vector<int64_t> of_drafts;
  for (const int64_t queries : choices.queries) {
    const bool drafts = queries > 1 && selects_linear_tokens(model) &&
                        takes(kHisparseLoadDrafts, model, top_k, queries);
    if (drafts) of_drafts.push_back(queries);
    if (!drafts || takes(kHisparseLoad, model, top_k, queries)) of_load.push_back(queries);
  }

  if (!of_load.empty() && !model.top_k.block_size) values["queries"] = Json::list_of(of_load);
  std::vector<Json> items{item_for(kHisparseLoad, values)};
  values["queries"] = Json::list_of(of_drafts);
  if (!of_drafts.empty()) items.push_back(item_for(kHisparseLoadDrafts, values));
  return items;
}

}  // namespace jitney::core
