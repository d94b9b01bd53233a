#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/base/format.hpp"
#include "runtime/base/text.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

/// A config.json, or Mistral's params.json. A multimodal model keeps its language model's fields in
/// "text_config", but not always all.
class ModelConfig {
 public:
  explicit ModelConfig(JsonNode root) : root_(std::move(root)), text_(root_.find("text_config")) {}

  [[nodiscard]] std::optional<JsonNode> find(const std::string& key) const {
    const std::optional<JsonNode> nested = text_ ? text_->find(key) : std::nullopt;
    return nested ? nested : root_.find(key);
  }

  [[nodiscard]] JsonNode operator[](const std::string& key) const {
    const std::optional<JsonNode> found = find(key);
    return found ? *found : root_[key];
  }

  /// Whether its model type or an architecture starts so, in any letter case.
  [[nodiscard]] bool is_named(std::string_view start) const {
    const auto names_it = [&](const std::optional<JsonNode>& names) {
      return names && std::ranges::any_of(names->items(), [&](const JsonNode& name) {
               return lower_case(name.scalar_text()).starts_with(start);
             });
    };
    return names_it(find("architectures")) || names_it(find("model_type"));
  }

  [[noreturn]] void reject(std::string_view problem) const { root_.reject(problem); }

 private:
  JsonNode root_;
  std::optional<JsonNode> text_;
};

inline int64_t integer_in(const JsonNode& node, int64_t min, int64_t max) {
  const int64_t value = node.integer();
  if (value < min || value > max) node.refuse(formatted("an integer from {} to {}", min, max));
  return value;
}

}  // namespace jitney::core
