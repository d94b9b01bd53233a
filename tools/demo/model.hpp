// The demo's model, and its requests.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include <jitney/ops.h>

namespace jitney::demo {

inline constexpr int64_t kMaxBatch = 1024;
inline constexpr int64_t kMaxPromptTokens = 1 << 20;
inline constexpr int64_t kMaxAnswerTokens = 1024;
inline constexpr int64_t kKeyValues = 128;
inline constexpr int64_t kRopeValues = 64;

struct Model {
  [[nodiscard]] int64_t layers() const { return std::ssize(reuses_selection); }
  [[nodiscard]] int64_t least_slots() const { return std::min<int64_t>(2 * top_k, 32768); }
  [[nodiscard]] int64_t latent_values() const { return layout == JITNEY_LAYOUT_DSV4 ? 448 : 512; }
  [[nodiscard]] int64_t row_bytes() const { return layout == JITNEY_LAYOUT_DSV4 ? 584 : 656; }
  /// A token's activations in one layer: its index key, its latent and its RoPE values.
  [[nodiscard]] int64_t token_values() const { return kKeyValues + latent_values() + kRopeValues; }
  [[nodiscard]] int64_t longest_prompt() const { return prompt_limit.value_or(3 * least_slots()); }
  [[nodiscard]] int64_t max_context() const { return longest_prompt() + kMaxAnswerTokens; }

  int64_t top_k = 2048;
  int32_t layout = JITNEY_LAYOUT_LINEAR;
  int32_t scale_format = JITNEY_SCALE_FP32;
  /// For each layer, whether it attends to the tokens that the layer before it selected.
  std::vector<bool> reuses_selection{false, false, true, true};
  int64_t batch = 8;  // the most requests at a time
  std::optional<int64_t> prompt_limit;
};

struct Request {
  int64_t number;  // in the cache
  int64_t length;
  int64_t final_length;
  int64_t text;                   // which of the corpus's texts it holds
  std::vector<int32_t> selected;  // top_k tokens for each layer
};

}  // namespace jitney::demo
