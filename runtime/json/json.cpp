#include "runtime/json/json.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/json/json_dialect.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {
namespace {

// A compiler's log or a path need not be UTF-8.
std::string dump_leniently(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string shortened(std::string text, std::size_t limit) {
  if (text.size() <= limit) return text;
  while (limit > 0 && (text[limit] & 0xC0) == 0x80) --limit;  // not within a character
  return text.substr(0, limit) + "...";
}

}  // namespace

struct JsonNode::Document {
  std::string origin;
  nlohmann::json root;
};

JsonNode JsonNode::parse(std::string_view text, const std::string& origin) {
  const std::string standard = to_standard_json(text, origin);
  try {
    const auto document =
        std::make_shared<const Document>(Document{origin, nlohmann::json::parse(standard)});
    return {document, document->root, ""};
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.<id>] <reason>"
    core::refuse("{}: {}", origin,
                 shortened(std::string(message.substr(message.find(' ') + 1)), 300));
  }
}

JsonNode JsonNode::read(const std::string& path) {
  return parse(read_input(path, kMaxJsonBytes), path);
}

bool JsonNode::is_list() const {
  return value_->is_array();
}

bool JsonNode::is_object() const {
  return value_->is_object();
}

std::string JsonNode::text() const {
  if (!value_->is_string()) refuse("a string");
  const auto& text = value_->get_ref<const std::string&>();
  if (text.find('\0') != std::string::npos) refuse("a string with no NUL in it");
  return text;
}

int64_t JsonNode::integer() const {
  if (value_->is_number_float()) {
    const double value = number();
    if (value == std::trunc(value) && std::abs(value) < 0x1p53) return static_cast<int64_t>(value);
  } else if (value_->is_primitive() && !value_->is_null()) {
    if (const std::optional<int64_t> value = parse_integer(trimmed(scalar_text()))) return *value;
  }
  refuse("an integer");
}

double JsonNode::number() const {
  if (!value_->is_number()) refuse("a number");
  return value_->get<double>();
}

bool JsonNode::boolean() const {
  if (!value_->is_boolean()) refuse("true or false");
  return value_->get<bool>();
}

std::string JsonNode::scalar_text() const {
  if (value_->is_structured() || value_->is_null()) refuse("a string, a number or a boolean");
  return value_->is_string() ? text() : dump();
}

std::vector<JsonNode> JsonNode::items() const {
  if (!is_list()) return {*this};
  std::vector<JsonNode> items;
  items.reserve(value_->size());
  for (const nlohmann::json& item : *value_) {
    items.push_back({document_, item, formatted("{}[{}]", place_, items.size())});
  }
  return items;
}

std::optional<JsonNode> JsonNode::find(const std::string& key) const {
  if (!is_object()) refuse("an object");
  const auto found = value_->find(key);
  if (found == value_->end() || found->is_null()) return std::nullopt;
  // Each item of a list copies its place, so a long key would multiply.
  return JsonNode(document_, *found, (place_.empty() ? "" : place_ + '.') + shortened(key, 80));
}

JsonNode JsonNode::operator[](const std::string& key) const {
  if (std::optional<JsonNode> found = find(key)) return *std::move(found);
  if (value_->contains(key)) {
    reject(formatted("{}: expected a value, got null, NaN or Infinity", shortened(key, 80)));
  }
  reject(formatted("the key \"{}\" is missing", key));
}

std::vector<std::string> JsonNode::keys() const {
  if (!is_object()) refuse("an object");
  std::vector<std::string> keys;
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    keys.push_back(member.key());
  }
  return keys;
}

void JsonNode::expect_keys(const std::vector<std::string_view>& known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) != known.end()) continue;
    reject(formatted("unknown key {}; expected {}", shortened(Json(key).text(), 80),
                     known.empty() ? "none" : one_of(known, std::identity{})));
  }
}

std::string JsonNode::dump() const {
  return dump_leniently(*value_);
}

void JsonNode::refuse(std::string_view expected) const {
  reject(formatted("expected {}, got {}", expected, shortened(dump(), 80)));
}

void JsonNode::reject(std::string_view problem) const {
  core::refuse("{}: {}{}{}", document_->origin, place_, place_.empty() ? "" : ": ", problem);
}

Json::Json(std::string_view text) : text_(dump_leniently(text)) {}

Json::Json(double value) {
  if (std::isfinite(value)) text_ = formatted("{:.3f}", value);
}

Json Json::object(const Members& members) {
  std::vector<Json> pairs;
  pairs.reserve(members.size());
  for (const auto& [key, value] : members) pairs.emplace_back(key).text_ += ": " + value.text_;
  return enclose("{", pairs, ", ", "}");
}

Json Json::list(const std::vector<Json>& items) {
  return enclose("[", items, ", ", "]");
}

Json Json::lines(const std::vector<Json>& items) {
  return items.empty() ? list(items) : enclose("[\n  ", items, ",\n  ", "\n]");
}

Json Json::enclose(std::string_view open, const std::vector<Json>& items,
                   std::string_view separator, std::string_view close) {
  Json whole;
  whole.text_ = open;
  for (const Json& item : items) {
    if (&item != items.data()) whole.text_ += separator;
    whole.text_ += item.text_;
  }
  whole.text_ += close;
  return whole;
}

}  // namespace jitney::core
