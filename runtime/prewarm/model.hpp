#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/json/json.hpp"
#include "runtime/prewarm/model_layers.hpp"

namespace jitney::core {

/// What an engine chooses, where a model's config is silent. Empty means the usual values.
struct ServingChoices {
  std::vector<int64_t> hot_buffer_sizes;
  std::vector<int64_t> page_sizes;
  std::vector<int64_t> queries;
};

/// What the built-in ops need to know of a model with sparse attention.
struct Model {
  /// From a config.json, or the folder that holds one.
  static Model read(const std::string& path);

  [[nodiscard]] Json json() const;

  /// Manifest items for every kernel that serving the model can ask for.
  [[nodiscard]] Json kernels(const ServingChoices& choices) const;

  int64_t top_k = 0;                         // in tokens
  std::optional<int64_t> sparse_block_size;  // of a model that selects whole blocks
  std::string dtype;
  std::string scale_format;
  std::string layout;
  std::vector<int64_t> row_bytes;  // the FP8 row first
  ModelConfig config;  // for the layers, which only json() reads: no kernel depends on them
};

}  // namespace jitney::core
