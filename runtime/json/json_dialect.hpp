#pragma once

#include <string>
#include <string_view>

namespace jitney::core {

/// Rewrites JSON as people save it into standard JSON, with every token still on its line: it
/// drops a BOM, comments and trailing commas, reads UTF-16, and makes Python's NaN and Infinity
/// null. Refuses a repeated key, and nesting past the limit. Syntax errors are left for the parser.
std::string to_standard_json(std::string_view text, const std::string& origin);

}  // namespace jitney::core
