// The sizes of the demo's model, its requests, and where their rows lie.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "tools/reference/rows.hpp"

namespace jitney::demo {

// With these, every row's number fits in an int32.
inline constexpr int64_t kMaxBatch = 1024;
inline constexpr int64_t kMaxPromptTokens = 1 << 20;
inline constexpr int64_t kMaxAnswerTokens = 1024;
inline constexpr int64_t kPageSize = 64;
inline constexpr int64_t kKeyValues = 128;
inline constexpr int64_t kRopeValues = 64;

struct Group {
  int64_t first;
  int64_t layers;
};

struct Model {
  int64_t top_k = 2048;
  int32_t layout = JITNEY_LAYOUT_LINEAR;
  int32_t scale_format = JITNEY_SCALE_FP32;
  /// For each layer, whether it attends to the tokens that the layer before it selected.
  std::vector<bool> reuses_selection{false, false, true, true};
  int64_t batch = 8;  // the most requests at a time, and so the number of state rows
  std::optional<int64_t> prompt_limit;

  [[nodiscard]] int64_t layers() const { return std::ssize(reuses_selection); }
  /// The layers that attend to one selection: the one that makes it, and those that reuse it.
  [[nodiscard]] Group group_of(int64_t layer) const {
    int64_t first = layer;
    int64_t end = layer + 1;
    while (reuses_selection[first]) --first;
    while (end < layers() && reuses_selection[end]) ++end;
    return {first, end - first};
  }
  [[nodiscard]] int64_t slots() const { return std::min<int64_t>(2 * top_k, 32768); }
  [[nodiscard]] int64_t latent_values() const { return layout == JITNEY_LAYOUT_DSV4 ? 448 : 512; }
  /// A token's activations in one layer: its index key, its latent and its RoPE values.
  [[nodiscard]] int64_t token_values() const { return kKeyValues + latent_values() + kRopeValues; }
  [[nodiscard]] reference::PoolLayout kv() const { return reference::PoolLayout::kv(layout, 656); }
  [[nodiscard]] int64_t longest_prompt() const { return prompt_limit.value_or(3 * slots()); }
  [[nodiscard]] int64_t max_context() const {
    return ((longest_prompt() + kMaxAnswerTokens) / kPageSize + 1) * kPageSize;
  }

  /// Each request has one extent of the host's pool, which the GPU reads fastest. The index cache
  /// stays on the GPU, with the same numbering.
  [[nodiscard]] int64_t host_row(int64_t state_row, int64_t token) const {
    return state_row * max_context() + token;
  }
  [[nodiscard]] int64_t host_rows() const { return host_row(batch, 0); }

  /// The layers of a group lie side by side on the host, so that a miss is read in one piece.
  [[nodiscard]] reference::PoolLayout host_layout(int64_t layer) const {
    const Group group = group_of(layer);
    reference::PoolLayout own = kv().beside(group.layers, layer - group.first);
    own.start += group.first * kv().pool_bytes(host_rows());
    return own;
  }

  /// The device's pool has every request's slots, and then room for one prompt.
  [[nodiscard]] int64_t device_row(int64_t state_row, int64_t slot) const {
    return state_row * (slots() + 1) + slot;
  }
  [[nodiscard]] int64_t prompt_row(int64_t token) const { return device_row(batch, token); }
  [[nodiscard]] int64_t device_rows() const {
    return (prompt_row(max_context()) / kPageSize + 1) * kPageSize;
  }
};

struct Request {
  int64_t state_row;
  int64_t length;
  int64_t final_length;
  int64_t text;                   // which of the corpus's texts it holds
  std::vector<int32_t> selected;  // top_k tokens for each layer
};

}  // namespace jitney::demo
