// Reading and writing JSON. These two classes keep nlohmann/json, and its build time, in one file.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace jitney::core {

inline constexpr std::size_t kMaxJsonBytes = 16 << 20;
inline constexpr std::size_t kMaxJsonDepth = 64;

/// A value that was read, and knows its place. Asking for the wrong type refuses it with
/// "<file>: kernels[2].op: expected <this>, got <that>".
class JsonNode {
 public:
  /// Takes JSON as people save it: see json_dialect.hpp. `origin` names the text in errors.
  static JsonNode parse(std::string_view text, const std::string& origin);
  static JsonNode read(const std::string& path);

  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_object() const;

  [[nodiscard]] std::string text() const;
  /// Also takes 64.0 and "64".
  [[nodiscard]] int64_t integer() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] bool boolean() const;
  /// A string without its quotes, or a number or a boolean as it is written.
  [[nodiscard]] std::string scalar_text() const;

  /// The items of a list. Any other value is its own one item.
  [[nodiscard]] std::vector<JsonNode> items() const;

  /// Nothing for a key that is absent or null.
  [[nodiscard]] std::optional<JsonNode> find(const std::string& key) const;
  /// Refuses a key that is absent or null.
  [[nodiscard]] JsonNode operator[](const std::string& key) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  void expect_keys(const std::vector<std::string_view>& known) const;

  /// Compact, with sorted keys.
  [[nodiscard]] std::string dump() const;

  [[noreturn]] void refuse(std::string_view expected) const;
  /// Refuses with "<place>: <problem>".
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  struct Document;
  JsonNode(std::shared_ptr<const Document> document, const nlohmann::json& value, std::string place)
      : document_(std::move(document)), value_(&value), place_(std::move(place)) {}

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;
  std::string place_;
};

/// A value as JSON text: `Json::object({{"name", name}, {"sizes", Json::list({1, 2})}})`.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;  // null
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  /// To three decimal places.
  Json(double value);
  Json(const JsonNode& node) : text_(node.dump()) {}

  static Json object(const Members& members);
  static Json list(const std::vector<Json>& items);
  /// A list with an item on each line.
  static Json lines(const std::vector<Json>& items);

  template <class Item>
  static Json list_of(const std::vector<Item>& items) {
    return list({items.begin(), items.end()});
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static Json enclose(std::string_view open, const std::vector<Json>& items,
                      std::string_view separator, std::string_view close);

  std::string text_ = "null";
};

}  // namespace jitney::core
