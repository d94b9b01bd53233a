// Tables as spreadsheets, shells and people save them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jitney::cli {

/// UTF-8 with no byte-order mark, from UTF-8 or UTF-16. Spaces of any kind become plain ones, and
/// all lines end in '\n'.
std::string plain_text(std::string_view bytes);

struct Row {
  std::size_t line;
  std::vector<std::string> cells;  // trimmed and unquoted, up to the last that is not empty
};

/// Visits the rows that are neither blank nor comments. Tabs, semicolons, bars, commas or spaces
/// may separate the cells: the first of these that most rows have.
void for_each_row(std::string_view text, const std::function<void(const Row&)>& visit);

/// A whole number of 0 or more, also as "1,024", "1 024", "12.0", "12,00" or "1.2E+03". "1.024" is
/// none, since its point may group thousands or not.
std::optional<int64_t> whole_number(std::string_view cell);

}  // namespace jitney::cli
