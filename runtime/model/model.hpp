#pragma once

#include <string>
#include <vector>

#include "runtime/json/json.hpp"
#include "runtime/model/families.hpp"

namespace jitney::core {

/// What the built-in ops need to know of a model with sparse attention.
struct Model : SparseAttention {
  /// From a config.json or a params.json, or the folder that holds one.
  static Model read(const std::string& path);
  static Model of(JsonNode fields);

  /// For each attention layer.
  [[nodiscard]] std::vector<Selection> selections() const;

  [[nodiscard]] Json json() const;

  std::string dtype;
  std::string scale_format;
  ModelConfig config;
};

}  // namespace jitney::core
