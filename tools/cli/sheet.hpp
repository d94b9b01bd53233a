// Tables as spreadsheets, shells and people save them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jitney::cli {

/// Spaces of any kind become plain ones, and all lines end in '\n'.
std::string with_plain_blanks(std::string text);

/// Walks through a text. A line goes on past a line break within a quoted cell.
struct LineCursor {
  bool advance();

  std::string_view rest;
  std::size_t number = 0;
  std::string_view text{};
  std::string_view comment{};  // what follows the text and its '#'
};

/// The first of tab, semicolon, bar, comma and space that most lines with digits have, else tab.
char find_separator(std::string_view text);

/// Trimmed and unquoted, up to the last that is not empty.
std::vector<std::string> cells_of(std::string_view line, char separator);

/// A whole number of 0 or more, also as "1,024", "1 024", "12.0", "12,00" or "1.2E+03". "1.024" is
/// none, since its point may group thousands or not, and neither is "12,000" between semicolons.
std::optional<int64_t> whole_number(std::string_view cell, char separator = ',');

}  // namespace jitney::cli
