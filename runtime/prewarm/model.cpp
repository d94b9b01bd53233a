#include "runtime/prewarm/model.hpp"

#include <algorithm>
#include <map>

#include "kernels/host/ops.hpp"
#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/os/file.hpp"
#include "runtime/prewarm/op_catalog.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kIndexHeadDim = 128;
constexpr int64_t kValuesPerScale = 128;
constexpr int64_t kDsv4HeadDim = 512;
constexpr int64_t kDsv4RowBytes = 584;
constexpr int64_t kMaxSlots = 32768;
constexpr int64_t kMaxDimension = 1 << 20;
constexpr int64_t kMaxLayers = 4096;

int64_t positive(const JsonNode& node, int64_t max) {
  const int64_t value = node.integer();
  if (value < 1 || value > max) node.refuse(formatted("an integer from 1 to {}", max));
  return value;
}

// A multimodal model keeps its language model's fields in "text_config", but not always all.
class Config {
 public:
  explicit Config(JsonNode root) : root_(std::move(root)), text_(root_.find("text_config")) {}

  [[nodiscard]] std::optional<JsonNode> find(const std::string& key) const {
    const std::optional<JsonNode> nested = text_ ? text_->find(key) : std::nullopt;
    return nested ? nested : root_.find(key);
  }

  [[nodiscard]] JsonNode operator[](const std::string& key) const {
    const std::optional<JsonNode> found = find(key);
    return found ? *found : root_[key];
  }

  [[noreturn]] void reject(std::string_view problem) const { root_.reject(problem); }

 private:
  JsonNode root_;
  std::optional<JsonNode> text_;
};

std::string dtype_of(const Config& config) {
  const std::optional<JsonNode> node =
      config.find("dtype") ? config.find("dtype") : config.find("torch_dtype");
  std::string name = node ? plain_choice_name(node->text()) : "auto";
  if (name == "bf16" || name == "fp16" || name == "fp32") return name;
  // The weights of such a model are FP8, and its activations are still bf16.
  if (name == "auto" || name.starts_with("float8") || name.starts_with("fp8")) return "bf16";
  node->refuse("bfloat16, float16 or float32");
}

std::string scale_format_of(const Config& config) {
  std::optional<JsonNode> format = config.find("scale_fmt");
  if (const auto quantization = config.find("quantization_config"); quantization && !format) {
    format = quantization->find("scale_fmt");
  }
  return format && plain_choice_name(format->text()) == "ue8m0" ? "ue8m0" : "fp32";
}

void read_rows(const Config& config, Model& model) {
  const std::optional<JsonNode> head_dim = config.find("head_dim");
  if (const std::optional<JsonNode> rank = config.find("kv_lora_rank")) {
    const int64_t latent = positive(*rank, kMaxDimension);
    const int64_t rope = positive(config["qk_rope_head_dim"], kMaxDimension);
    const int64_t scales = ceil_div(latent, kValuesPerScale);
    model.layout = "linear";
    model.row_bytes = {latent + 4 * scales + 2 * rope, 2 * (latent + rope)};  // RoPE is never FP8
  } else if (head_dim && head_dim->integer() == kDsv4HeadDim) {
    model.layout = "dsv4";
    model.row_bytes = {kDsv4RowBytes};
  } else {
    config.reject(
        "the size of a KV row is unknown, as there is neither kv_lora_rank nor a head_dim of 512; "
        "give it in a manifest");
  }
}

std::vector<bool> reused_selections(const Config& config) {
  const std::optional<JsonNode> layers = config.find("num_hidden_layers");
  const std::optional<JsonNode> types = config.find("indexer_types");
  std::vector<bool> reuses;
  for (const JsonNode& type : types ? types->items() : std::vector<JsonNode>{}) {
    const std::string name = lower_case(trimmed(type.text()));
    if (name != "full" && name != "shared") type.refuse("full or shared");
    if (name == "shared" && reuses.empty()) type.refuse("full, as no layer comes before it");
    reuses.push_back(name == "shared");
  }
  // People cut a model down by lowering its number of layers alone.
  reuses.resize(layers ? positive(*layers, kMaxLayers) : std::max<std::size_t>(reuses.size(), 1));
  return reuses;
}

std::vector<int64_t> usual_hot_buffer_sizes(int64_t top_k) {
  std::vector<int64_t> sizes;
  for (const int64_t size : {std::min(2 * top_k, kMaxSlots), int64_t{4096}, int64_t{6144}}) {
    if (size >= top_k) sizes.push_back(size);
  }
  return sizes;
}

}  // namespace

Model Model::read(const std::string& path) {
  const Config config(JsonNode::read(is_folder(path) ? absolute_path("config.json", path) : path));
  const std::optional<JsonNode> top_k = config.find("index_topk");
  if (!top_k) config.reject("there is no index_topk, so this model has no sparse attention");
  if (const auto width = config.find("index_head_dim");
      width && width->integer() != kIndexHeadDim) {
    width->refuse(std::to_string(kIndexHeadDim));
  }
  Model model{.top_k = positive(*top_k, kMaxSlots),
              .dtype = dtype_of(config),
              .scale_format = scale_format_of(config),
              .reuses_selection = reused_selections(config)};
  read_rows(config, model);
  return model;
}

Json Model::json() const {
  return Json::object({{"top_k", top_k},
                       {"dtype", dtype},
                       {"scale_format", scale_format},
                       {"layout", layout},
                       {"row_bytes", Json::list_of(row_bytes)},
                       {"layers", reuses_selection.size()},
                       {"reuses_selection", Json::list_of(reuses_selection)}});
}

// A parameter means the same in every op that has it, so a new op is covered without a word here.
Json Model::kernels(const ServingChoices& choices) const {
  const Json both_scale_formats = Json::list({"fp32", "ue8m0"});
  std::map<std::string_view, Json> values{
      {"top_k", top_k},
      {"dtype", Json::list({dtype, "bf16"})},  // engines run the indexer in bf16 regardless
      {"scale_format", both_scale_formats},
      {"row_format", layout == "dsv4" ? Json(layout) : both_scale_formats},
      {"layout", layout},
      {"item_size_bytes", Json::list_of(row_bytes)},
      {"hot_buffer_size",
       Json::list_of(choices.hot_buffer_sizes.empty() ? usual_hot_buffer_sizes(top_k)
                                                      : choices.hot_buffer_sizes)}};
  if (!choices.page_sizes.empty()) values["page_size"] = Json::list_of(choices.page_sizes);
  if (!choices.queries.empty()) values["queries"] = Json::list_of(choices.queries);

  std::vector<Json> items;
  for (const Op* op : builtin_ops()) {
    Json::Members params;
    for (const OpParam& param : op->params) {
      if (values.contains(param.name)) params.emplace_back(param.name, values[param.name]);
    }
    items.push_back(Json::object({{"op", op->name}, {"params", Json::object(params)}}));
  }
  return Json::list(items);
}

}  // namespace jitney::core
