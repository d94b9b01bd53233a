#include "runtime/prewarm/model.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "kernels/host/catalog.hpp"
#include "kernels/host/ops.hpp"
#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"
#include "runtime/os/file.hpp"
#include "runtime/prewarm/op_catalog.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kIndexHeadDim = 128;
constexpr int64_t kValuesPerScale = 128;
constexpr int64_t kMlaRowBytes = 656;
constexpr int64_t kMlaRowBytesWithoutRope = 528;
constexpr int64_t kDsv4HeadDim = 512;
constexpr int64_t kDsv4RowBytes = 584;
constexpr int64_t kMaxSlots = 32768;
constexpr int64_t kMaxDimension = 1 << 20;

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
  return format && plain_choice_name(format->text()) == "ue8m0" ? "ue8m0" : "fp32";
}

void read_latent_rows(const ModelConfig& config, Model& model) {
  const std::optional<JsonNode> head_dim = config.find("head_dim");
  if (const std::optional<JsonNode> rank = config.find("kv_lora_rank")) {
    const int64_t latent = integer_in(*rank, 1, kMaxDimension);
    const int64_t rope = integer_in(config["qk_rope_head_dim"], 0, kMaxDimension);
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

void read_token_selection(const ModelConfig& config, Model& model) {
  const std::optional<JsonNode> top_k = config.find("index_topk");
  if (!top_k) {
    config.reject(
        "there is no index_topk or sparse_topk_blocks, so this model has no sparse attention");
  }
  if (const auto width = config.find("index_head_dim");
      width && width->integer() != kIndexHeadDim) {
    width->refuse(std::to_string(kIndexHeadDim));
  }
  model.top_k = integer_in(*top_k, 1, kMaxSlots);
  read_latent_rows(config, model);
}

// Keys and values have a pool each. A row is one head, as engines give a GPU one KV head.
void read_block_selection(const ModelConfig& config, const JsonNode& fields, Model& model) {
  if (const auto used = fields.find("use_sparse_attention"); used && !used->boolean()) {
    used->reject("it is false, so this model has no sparse attention");
  }
  const int64_t block_size = integer_in(fields["sparse_block_size"], 1, kMaxSlots);
  const int64_t head_dim = integer_in(config["head_dim"], 1, kMaxDimension);
  model.top_k = block_size * integer_in(fields["sparse_topk_blocks"], 1, kMaxSlots / block_size);
  model.sparse_block_size = block_size;
  model.layout = "linear";
  model.row_bytes = {head_dim, 2 * head_dim};
}

std::vector<int64_t> usual_hot_buffer_sizes(int64_t top_k) {
  std::vector<int64_t> sizes;
  for (const int64_t size : {std::min(2 * top_k, kMaxSlots), int64_t{4096}, int64_t{6144}}) {
    if (size >= top_k) sizes.push_back(size);
  }
  return sizes;
}

bool takes(const Op& loader, const Model& model, int64_t slots, int64_t queries) {
  const std::map<std::string_view, int64_t> given{{"top_k", model.top_k},
                                                  {"hot_buffer_size", slots},
                                                  {"item_size_bytes", model.row_bytes[0]},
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

// Whether a loader takes so many queries of this model, at the least buffer that holds one.
bool takes_queries(const Op& loader, const Model& model, int64_t queries) {
  return takes(loader, model, model.top_k, queries);
}

// The numbers of queries that a loader is prewarmed for. One that neither takes stays with
// hisparse_load, which refuses it.
std::vector<int64_t> queries_for(const Op& loader, const Model& model, std::vector<int64_t> all) {
  std::erase_if(all, [&](int64_t queries) {
    const bool drafts = queries > 1 && model.layout == "linear" && !model.sparse_block_size &&
                        takes_queries(kHisparseLoadDrafts, model, queries);
    return &loader == &kHisparseLoadDrafts ? !drafts
                                           : drafts && !takes_queries(loader, model, queries);
  });
  return all;
}

std::vector<int64_t> given_or(const std::vector<int64_t>& given, int64_t usual) {
  return given.empty() ? std::vector{usual} : given;
}

// An engine with block tables gives a request (Q + 1) K slots, unless it is told otherwise, and
// keeps room for RoPE in an FP8 row that has none. Sizes that the op refuses stay with the engine.
std::vector<Json> paged_kernels(const Model& model, const ServingChoices& choices) {
  if (model.layout != "linear" || model.sparse_block_size) return {};
  std::vector<int64_t> row_bytes = model.row_bytes;
  if (row_bytes[0] == kMlaRowBytesWithoutRope) row_bytes[0] = kMlaRowBytes;
  std::vector<Json> items;
  const auto add = [&](const Op& op, Json::Members params) {
    params.emplace_back("item_size_bytes", Json::list_of(row_bytes));
    items.push_back(Json::object({{"op", op.name}, {"params", Json::object(params)}}));
  };
  if (row_bytes != model.row_bytes) add(kHisparseCopy, {});
  for (const int64_t queries : given_or(choices.queries, 1)) {
    const int64_t usual = (std::min(queries, kMaxSlots) + 1) * model.top_k;
    for (const int64_t slots : given_or(choices.hot_buffer_sizes, usual)) {
      if (takes(kHisparseLoadPaged, model, slots, queries)) {
        add(kHisparseLoadPaged,
            {{"top_k", model.top_k}, {"hot_buffer_size", slots}, {"queries", queries}});
      }
    }
  }
  return items;
}

}  // namespace

Model Model::read(const std::string& path) {
  const ModelConfig config(
      JsonNode::read(is_folder(path) ? absolute_path("config.json", path) : path));
  Model model{.config = config};
  if (const std::optional<JsonNode> blocks = config.block_selection()) {
    read_block_selection(config, *blocks, model);
  } else {
    read_token_selection(config, model);
  }
  model.dtype = dtype_of(config);
  model.scale_format = scale_format_of(config);
  return model;
}

Json Model::json() const {
  const std::vector<Selection> selections = selections_of(config);
  const std::optional<JsonNode> ratios = config.find("compress_ratios");
  std::vector<Json> reuses_selection;
  std::vector<Json> has_selection;
  for (const Selection selection : selections) {
    reuses_selection.emplace_back(selection == Selection::kReused);
    has_selection.emplace_back(selection != Selection::kNone);
  }
  return Json::object(
      {{"top_k", top_k},
       {"dtype", dtype},
       {"scale_format", scale_format},
       {"layout", layout},
       {"row_bytes", Json::list_of(row_bytes)},
       {"layers", selections.size()},
       {"reuses_selection", Json::list(reuses_selection)},
       {"has_selection", Json::list(has_selection)},
       {"compress_ratios", ratios ? Json(*ratios) : Json()},
       {"sparse_block_size", sparse_block_size ? Json(*sparse_block_size) : Json()}});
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
  if (sparse_block_size) values["sparse_block_size"] = *sparse_block_size;
  if (!choices.page_sizes.empty()) values["page_size"] = Json::list_of(choices.page_sizes);

  // An op with one of these parameters writes a format that this model does not have.
  std::set<std::string_view> foreign;
  const bool linear_latents = !sparse_block_size && (row_bytes[0] == kMlaRowBytes ||
                                                     row_bytes[0] == kMlaRowBytesWithoutRope);
  if (layout != "dsv4" && !linear_latents) foreign.insert("row_format");
  if (sparse_block_size) foreign.insert("scale_format");
  if (sparse_block_size || layout == "dsv4") foreign.insert("rope_pairs");
  const auto is_foreign = [&](const OpParam& param) { return foreign.contains(param.name); };

  std::vector<Json> items = paged_kernels(*this, choices);
  for (const Op* op : builtin_ops()) {
    if (op == &kHisparseLoadPaged || std::ranges::any_of(op->params, is_foreign)) continue;
    if (op == &kStoreMlaBf16 && !linear_latents) continue;
    if (op == &kNormRopeStoreMla && layout != "dsv4") continue;
    Json::Members params;
    if (op == &kHisparseLoad || op == &kHisparseLoadDrafts) {
      const std::vector<int64_t> queries = queries_for(*op, *this, choices.queries);
      if (!queries.empty() && !sparse_block_size) {
        params.emplace_back("queries", Json::list_of(queries));
      } else if (op == &kHisparseLoadDrafts) {
        continue;
      }
    }
    for (const OpParam& param : op->params) {
      if (values.contains(param.name)) params.emplace_back(param.name, values[param.name]);
    }
    items.push_back(Json::object({{"op", op->name}, {"params", Json::object(params)}}));
  }
  return Json::list(items);
}

}  // namespace jitney::core
