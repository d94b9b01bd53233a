#include "runtime/jit/shared_texts.hpp"

#include "runtime/base/hash.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kShortestSharedBytes = 256;
constexpr const char* kReferenceKey = "same_as";

// Nothing for a short text, or a reference. Stored recordings depend on this digest.
std::optional<std::string> digest_of(const JsonNode& node) {
  if (node.is_object()) return std::nullopt;
  const std::string text = node.text();
  if (text.size() < kShortestSharedBytes) return std::nullopt;
  return Digest::of(text).hex();
}

}  // namespace

SharedTexts shared_texts_in(const JsonNode& item) {
  SharedTexts texts;
  const auto add = [&](const JsonNode& node) {
    if (const std::optional<std::string> digest = digest_of(node)) texts.emplace(*digest, node);
  };
  if (const std::optional<JsonNode> code = item.find("code")) add(*code);
  if (const std::optional<JsonNode> headers = item.find("headers")) {
    for (const std::string& name : headers->keys()) add((*headers)[name]);
  }
  return texts;
}

std::string with_references(const JsonNode& item,
                            const std::function<bool(const std::string& digest)>& known) {
  const auto text_or_reference = [&](const JsonNode& node) {
    const std::optional<std::string> digest = digest_of(node);
    return digest && known(*digest) ? Json::object({{kReferenceKey, *digest}}) : Json(node);
  };
  Json::Members members;
  for (const std::string& key : item.keys()) {
    const std::optional<JsonNode> value = item.find(key);
    if (!value) continue;
    if (key == "headers") {
      Json::Members headers;
      for (const std::string& name : value->keys())
        headers.emplace_back(name, text_or_reference((*value)[name]));
      members.emplace_back(key, Json::object(headers));
    } else {
      members.emplace_back(key, key == "code" ? text_or_reference(*value) : Json(*value));
    }
  }
  return JsonNode::parse(Json::object(members).text(), "an item").dump();
}

std::string resolved_text(const JsonNode& node, const SharedTexts& texts) {
  if (!node.is_object()) return node.text();
  node.expect_keys({kReferenceKey});
  const auto found = texts.find(node[kReferenceKey].text());
  if (found == texts.end()) {
    node.reject(
        "it refers to a text that no item of this list has: that one was edited or removed");
  }
  return found->second.text();
}

}  // namespace jitney::core
