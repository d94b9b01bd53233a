#include "runtime/model/kernel_items.hpp"

#include "runtime/base/error.hpp"

namespace jitney::core {

ParamValues values_for(const Model& model, const ServingChoices& choices) {
  const Json both_scale_formats = Json::list({"fp32", "ue8m0"});
  ParamValues values{
      {"top_k", model.top_k.tokens},
      {"dtype", Json::list({model.dtype, "bf16"})},  // engines run the indexer in bf16 regardless
      {"scale_format", both_scale_formats},
      {"row_format", model.rows.layout == "dsv4" ? Json("dsv4") : both_scale_formats},
      {"layout", model.rows.layout},
      {"item_size_bytes", Json::list_of(model.rows.bytes)}};
  if (model.top_k.block_size) values["sparse_block_size"] = *model.top_k.block_size;
  if (!choices.page_sizes.empty()) values["page_size"] = Json::list_of(choices.page_sizes);
  return values;
}

Json item_for(const Op& op, const ParamValues& values) {
  Json::Members params;
  for (const OpParam& param : op.params) {
    if (values.contains(param.name)) params.emplace_back(param.name, values.at(param.name));
  }
  return Json::object({{"op", op.name}, {"params", Json::object(params)}});
}

bool selects_linear_tokens(const Model& model) {
  return model.rows.layout == "linear" && !model.top_k.block_size;
}

bool takes(const Op& loader, const Model& model, int64_t slots, int64_t queries) {
  const std::map<std::string_view, int64_t> given{{"top_k", model.top_k.tokens},
                                                  {"hot_buffer_size", slots},
                                                  {"item_size_bytes", model.rows.bytes[0]},
                                                  {"queries", queries}};
  std::vector<int64_t> values;
  for (const OpParam& param : loader.params)
    values.push_back(given.contains(param.name) ? given.at(param.name) : param.defaults[0]);
  try {
    check_values(loader, values);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace jitney::core
