#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace jitney::cli {

/// How many steps had each size.
using Histogram = std::map<int64_t, int64_t>;

/// Reads one size a line, a table of sizes and counts, a JSON list of sizes, or an executor's
/// statistics. `origin` names the text in errors.
Histogram parse_sizes(std::string_view bytes, const std::string& origin);

}  // namespace jitney::cli
