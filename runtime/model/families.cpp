// A family of models is one function, which returns nothing for another family's config.
#include "runtime/model/families.hpp"

#include <array>

#include "kernels/host/op_params.hpp"
#include "runtime/base/arithmetic.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kMaxTokens = kHotBufferSizeParam.max;
constexpr int64_t kMaxDimension = 1 << 20;

// `fields` is the config, or the part of it that describes the indexer.
TopK indexed_tokens(const auto& fields, const std::string& prefix = "index_") {
  constexpr int64_t kIndexHeadDim = 128;
  if (const auto width = fields.find(prefix + "head_dim");
      width && width->integer() != kIndexHeadDim) {
    width->refuse(std::to_string(kIndexHeadDim));
  }
  TopK top_k{.tokens = integer_in(fields[prefix + "topk"], 1, kMaxTokens)};
  if (const auto pool = fields.find("index_kpool"))
    top_k.key_pool = integer_in(*pool, 1, kMaxTokens);
  return top_k;
}

TopK whole_blocks(const JsonNode& count, const JsonNode& size) {
  const int64_t block_size = integer_in(size, 1, kMaxTokens);
  return {block_size * integer_in(count, 1, kMaxTokens / block_size), block_size};
}

KvRows latent_rows(const ModelConfig& config) {
  constexpr int64_t kValuesPerScale = 128;
  if (!config.find("kv_lora_rank")) {
    config.reject(
        "the size of a KV row is unknown, as there is neither kv_lora_rank nor a head_dim of 512; "
        "give it in a manifest");
  }
  const int64_t latent = integer_in(config["kv_lora_rank"], 1, kMaxDimension);
  const int64_t rope = integer_in(config["qk_rope_head_dim"], 0, kMaxDimension);
  const int64_t scales = ceil_div(latent, kValuesPerScale);
  return {"linear", {latent + 4 * scales + 2 * rope, 2 * (latent + rope)}};  // RoPE is never FP8
}

// Keys and values have a pool each. A row is one head, as engines give a GPU one KV head.
KvRows head_rows(const ModelConfig& config) {
  const int64_t head_dim = integer_in(config["head_dim"], 1, kMaxDimension);
  return {"linear", {head_dim, 2 * head_dim}};
}

KvRows key_and_value_rows(const ModelConfig& config) {
  constexpr int64_t kMaxHeads = 1024;
  const int64_t heads = integer_in(config["num_key_value_heads"], 1, kMaxHeads);
  const int64_t elements = 2 * heads * integer_in(config["head_dim"], 1, kMaxDimension / heads);
  return {"linear", {elements, 2 * elements}, heads};
}

LayerRule with_dense_full_attention(LayerRule rule) {
  rule.full_attention_is_dense = true;
  return rule;
}

std::optional<SparseAttention> deepseek_v4(const ModelConfig& config) {
  if (!config.find("index_topk") || config.find("kv_lora_rank")) return {};
  if (const auto width = config.find("head_dim"); !width || width->integer() != 512) return {};
  return {{indexed_tokens(config), {"dsv4", {kernels::kDsv4RowBytes}}, [](const ModelConfig& all) {
             if (all.is_named("deepseek") && compress_ratios_of(all).empty())
               all.reject("neither compress_ratios nor layer_types says which layers select");
             return by_indexer_keys(all);
           }}};
}

std::optional<SparseAttention> kimi_k31(const ModelConfig& config) {
  const std::optional<JsonNode> fields = config.find("dsa_config");
  if (!fields) return {};
  return {{indexed_tokens(*fields), latent_rows(config), [](const ModelConfig& all) {
             const JsonNode dsa = all["dsa_config"];
             if (const auto period = dsa.find("index_topk_freq"); period && period->integer() != 1)
               period->refuse("1, as the engines share no selection in this model");
             return by_numbers(
                 dsa[dsa.find("layers") && !dsa.find("dsa_layers") ? "layers" : "dsa_layers"]);
           }}};
}

// Earlier checkpoints have "index_" before each key.
std::optional<SparseAttention> mistral_large_4(const ModelConfig& config) {
  const std::optional<JsonNode> fields = config.find("dsa");
  if (!fields || !fields->is_object() || fields->keys().empty()) return {};
  if (fields->find("topk") && fields->find("index_topk") &&
      (*fields)["topk"].integer() != (*fields)["index_topk"].integer())
    fields->reject("topk and index_topk differ");
  return {{indexed_tokens(*fields, fields->find("index_topk") ? "index_" : ""), latent_rows(config),
           [](const ModelConfig& all) {
             const JsonNode dsa = all["dsa"];
             return by_sharing(dsa.find(dsa.find("sharing") ? "sharing" : "index_sharing"));
           }}};
}

std::optional<SparseAttention> hunyuan_v4(const ModelConfig& config) {
  if (!config.find("index_topk") || !config.is_named("hy_v4") || config.is_named("hy_v4_flash"))
    return {};
  return {{indexed_tokens(config), latent_rows(config), [](const ModelConfig& all) {
             return with_dense_full_attention(all.find("indexer_types") ? by_indexer_keys(all)
                                                                        : by_period(4, 1));
           }}};
}

// GLM and LongCat too.
std::optional<SparseAttention> deepseek_v32(const ModelConfig& config) {
  if (!config.find("index_topk")) return {};
  return {{indexed_tokens(config), latent_rows(config), [](const ModelConfig& all) {
             const bool lists_linear_layers =
                 all.find("linear_attn_config") && !all.find("layer_types");
             return lists_linear_layers ? without_layers(all["linear_attn_config"]["kda_layers"],
                                                         by_indexer_keys(all))
                                        : by_indexer_keys(all);
           }}};
}

// Beside its budget, a query attends to the tokens whose index key is not yet whole.
std::optional<SparseAttention> qwen4(const ModelConfig& config) {
  if (!config.find("indexer_budget")) return {};
  const int64_t budget = integer_in(config["indexer_budget"], 1, kMaxTokens);
  const int64_t ratio = integer_in(config["indexer_compress_ratio"], 1, kMaxTokens - budget + 1);
  return {{{budget + ratio - 1}, key_and_value_rows(config), [](const ModelConfig& all) {
             if (all.find("layer_types")) return by_layer_types(all);
             const std::optional<JsonNode> interval = all.find("full_attention_interval");
             return by_interval(interval ? integer_in(*interval, 1, kMaxLayers) : 4);
           }}};
}

std::optional<SparseAttention> minimax_m3(const ModelConfig& config) {
  const std::optional<JsonNode> fields = config.find("sparse_attention_config");
  if (!fields || !fields->find("sparse_topk_blocks")) return {};
  if (const auto used = fields->find("use_sparse_attention"); used && !used->boolean()) {
    used->reject("it is false, so this model has no sparse attention");
  }
  return {{whole_blocks((*fields)["sparse_topk_blocks"], (*fields)["sparse_block_size"]),
           head_rows(config), [](const ModelConfig& all) {
             const JsonNode nested = all["sparse_attention_config"];
             if (all.find("layer_types") && !nested.find("sparse_attention_freq"))
               return with_dense_full_attention(by_layer_types(all));
             return by_flags(nested["sparse_attention_freq"]);
           }}};
}

std::optional<SparseAttention> minimax_m3_as_transformers_saves_it(const ModelConfig& config) {
  if (!config.find("index_topk_blocks")) return {};
  return {{whole_blocks(config["index_topk_blocks"], config["index_block_size"]), head_rows(config),
           [](const ModelConfig& all) { return with_dense_full_attention(by_layer_types(all)); }}};
}

// The first that knows a config reads it.
constexpr std::array kFamilies{
    kimi_k31,     mistral_large_4, hunyuan_v4, deepseek_v4,
    deepseek_v32, qwen4,           minimax_m3, minimax_m3_as_transformers_saves_it};

}  // namespace

SparseAttention attention_of(const ModelConfig& config) {
  for (const auto family : kFamilies) {
    if (std::optional<SparseAttention> attention = family(config)) return *std::move(attention);
  }
  config.reject(
      "there is no index_topk, dsa_config, dsa, indexer_budget, sparse_topk_blocks or "
      "index_topk_blocks, so this model has no sparse attention that jitney knows. A manifest can "
      "name kernels for it");
}

}  // namespace jitney::core
