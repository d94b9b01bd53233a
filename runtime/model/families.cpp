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
TopK indexed_tokens(const auto& fields) {
  constexpr int64_t kIndexHeadDim = 128;
  if (const auto width = fields.find("index_head_dim");
      width && width->integer() != kIndexHeadDim) {
    width->refuse(std::to_string(kIndexHeadDim));
  }
  TopK top_k{.tokens = integer_in(fields["index_topk"], 1, kMaxTokens)};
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

std::optional<SparseAttention> deepseek_v4(const ModelConfig& config) {
  if (!config.find("index_topk") || config.find("kv_lora_rank")) return {};
  if (const auto width = config.find("head_dim"); !width || width->integer() != 512) return {};
  return {{indexed_tokens(config), {"dsv4", {kernels::kDsv4RowBytes}}, by_indexer_keys}};
}

// GLM and LongCat too.
std::optional<SparseAttention> deepseek_v32(const ModelConfig& config) {
  if (!config.find("index_topk")) return {};
  return {{indexed_tokens(config), latent_rows(config), by_indexer_keys}};
}

std::optional<SparseAttention> minimax_m3(const ModelConfig& config) {
  const std::optional<JsonNode> fields = config.find("sparse_attention_config");
  if (!fields || !fields->find("sparse_topk_blocks")) return {};
  if (const auto used = fields->find("use_sparse_attention"); used && !used->boolean()) {
    used->reject("it is false, so this model has no sparse attention");
  }
  return {{whole_blocks((*fields)["sparse_topk_blocks"], (*fields)["sparse_block_size"]),
           head_rows(config), [](const ModelConfig& all) {
             return by_flags(all["sparse_attention_config"]["sparse_attention_freq"]);
           }}};
}

// The first that knows a config reads it.
constexpr std::array kFamilies{deepseek_v4, deepseek_v32, minimax_m3};

}  // namespace

SparseAttention attention_of(const ModelConfig& config) {
  for (const auto family : kFamilies) {
    if (std::optional<SparseAttention> attention = family(config)) return *std::move(attention);
  }
  config.reject(
      "there is no index_topk or sparse_topk_blocks, so this model has no sparse attention. A "
      "manifest can name kernels for it");
}

}  // namespace jitney::core
