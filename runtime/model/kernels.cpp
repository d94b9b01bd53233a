#include "runtime/model/kernels.hpp"

#include <algorithm>

#include "kernels/host/catalog.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/kv_cache/ops.hpp"
#include "runtime/model/engines/engines.hpp"
#include "runtime/model/kernel_items.hpp"

namespace jitney::core {
namespace {

bool has_param(const Op& op, std::string_view name) {
  return std::ranges::count(op.params, name, &OpParam::name) > 0;
}

bool writes_foreign_format(const Op& op, const Model& model) {
  const bool has_heads = model.top_k.block_size || model.rows.heads;
  const bool dsv4 = model.rows.layout == "dsv4";
  const int64_t fp8_row = model.rows.bytes[0];
  const bool linear_latents =
      !has_heads && (fp8_row == kMlaRowBytes || fp8_row == kMlaRowBytesWithoutRope);
  return (&op == &kStoreMlaBf16 && !linear_latents) || (&op == &kNormRopeStoreMla && !dsv4) ||
         (has_param(op, "row_format") && !dsv4 && !linear_latents) ||
         (has_param(op, "scale_format") && has_heads) ||
         (has_param(op, "rope_pairs") && (has_heads || dsv4));
}

}  // namespace

Json kernels_for(const Model& model, const ServingChoices& choices) {
  std::vector<Json> items;
  for (const auto engine_kernels : kEngines) {
    for (Json& item : engine_kernels(model, choices)) items.push_back(std::move(item));
  }
  const ParamValues values = values_for(model, choices);
  for (const Op* op : builtin_ops()) {
    const bool engines_size_it = has_param(*op, "hot_buffer_size");
    if (!engines_size_it && !is_of_kv_cache(*op) && !writes_foreign_format(*op, model))
      items.push_back(item_for(*op, values));
  }
  return Json::list(items);
}

}  // namespace jitney::core
