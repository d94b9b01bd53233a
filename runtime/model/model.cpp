#include "runtime/model/model.hpp"

#include "runtime/jit/op.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {
namespace {

std::string dtype_of(const ModelConfig& config) {
  const std::optional<JsonNode> node =
      config.find("dtype") ? config.find("dtype") : config.find("torch_dtype");
  std::string name = node ? plain_choice_name(node->text()) : "auto";
  if (name == "bf16" || name == "fp16" || name == "fp32") return name;
  // The weights of such a model are FP8, and its activations are still bf16.
  if (name == "auto" || name.starts_with("float8") || name.starts_with("fp8")) return "bf16";
  node->refuse("bfloat16, float16 or float32");
}

std::string scale_format_of(const ModelConfig& config) {
  std::optional<JsonNode> format = config.find("scale_fmt");
  if (const auto quantization = config.find("quantization_config"); quantization && !format) {
    format = quantization->find("scale_fmt");
  }
  if (!format) {
    const std::optional<JsonNode> of_mistral = config.find("quantization");
    const auto flag = of_mistral && of_mistral->is_object()
                          ? of_mistral->find("use_ue8m0_for_qscales")
                          : std::nullopt;
    return flag && flag->boolean() ? "ue8m0" : "fp32";
  }
  const std::string name = plain_choice_name(format->text());
  if (name != "ue8m0" && name != "fp32" && name != "float") format->refuse("ue8m0 or float");
  return name == "ue8m0" ? "ue8m0" : "fp32";
}

// Where Mistral ships both files, the engines read its own.
JsonNode config_in(const std::string& folder) {
  const std::string config = absolute_path("config.json", folder);
  if (const std::string params = absolute_path("params.json", folder); is_file(params)) {
    JsonNode fields = JsonNode::read(params);
    if (!is_file(config) || (fields.is_object() && fields.find("dsa"))) return fields;
  }
  return JsonNode::read(config);
}

}  // namespace

Model Model::read(const std::string& path) {
  return of(is_folder(path) ? config_in(path) : JsonNode::read(path));
}

Model Model::of(JsonNode fields) {
  const ModelConfig config(std::move(fields));
  return {attention_of(config), dtype_of(config), scale_format_of(config), config};
}

std::vector<Selection> Model::selections() const {
  return selections_of(config, layer_rule(config));
}

Json Model::json() const {
  std::vector<int64_t> ratios;
  for (const JsonNode& ratio : compress_ratios_of(config)) ratios.push_back(ratio.integer());
  std::vector<Json> reuses_selection;
  std::vector<Json> has_selection;
  for (const Selection selection : selections()) {
    reuses_selection.emplace_back(selection == Selection::kReused);
    has_selection.emplace_back(selection != Selection::kNone);
  }
  return Json::object({{"top_k", top_k.tokens},
                       {"dtype", dtype},
                       {"scale_format", scale_format},
                       {"layout", rows.layout},
                       {"row_bytes", Json::list_of(rows.bytes)},
                       {"layers", has_selection.size()},
                       {"reuses_selection", Json::list(reuses_selection)},
                       {"has_selection", Json::list(has_selection)},
                       {"compress_ratios", ratios.empty() ? Json() : Json::list_of(ratios)},
                       {"index_kpool", top_k.key_pool.value_or(1)},
                       {"sparse_block_size", top_k.block_size ? Json(*top_k.block_size) : Json()}});
}

}  // namespace jitney::core
