// A recording holds a long text, a `code` or one of the `headers`, only once. Further items have
// {"same_as": "<the text's digest>"} in its place.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "runtime/json/json.hpp"

namespace jitney::core {

/// By their digests.
using SharedTexts = std::map<std::string, JsonNode>;

/// Those that the item spells out, and that others may refer to.
SharedTexts shared_texts_in(const JsonNode& item);

/// The item as compact JSON, with references for the texts whose digests are `known`.
std::string with_references(const JsonNode& item,
                            const std::function<bool(const std::string& digest)>& known);

/// The text that `node` is, or refers to.
std::string resolved_text(const JsonNode& node, const SharedTexts& texts);

}  // namespace jitney::core
