#include "tools/cli/size_file.hpp"

#include <algorithm>
#include <optional>
#include <regex>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/json/json.hpp"
#include "tools/cli/sheet.hpp"

namespace jitney::cli {
namespace {

using core::refuse;
using Cells = std::vector<std::string>;

constexpr int64_t kMaxSteps = int64_t{1} << 53;

void add(Histogram& histogram, int64_t size, int64_t steps, const std::string& origin) {
  if (steps > kMaxSteps - histogram[size]) {
    refuse("{}: expected at most 2^53 steps of size {}, got more", origin, size);
  }
  histogram[size] += steps;
}

int64_t not_negative(const core::JsonNode& number) {
  if (number.integer() < 0) number.refuse("0 or more");
  return number.integer();
}

Histogram from_json(const core::JsonNode& root, const std::string& origin) {
  Histogram histogram;
  for (const core::JsonNode& item : (root.is_object() ? root["sizes"] : root).items()) {
    const std::vector<core::JsonNode> pair = item.items();
    if (item.is_list() && pair.size() != 2) item.refuse("a size, or a size and its count");
    add(histogram, not_negative(pair[0]), item.is_list() ? not_negative(pair[1]) : 1, origin);
  }
  return histogram;
}

bool is_numeric(const std::string& cell) {
  return cell.find_first_of("0123456789") != cell.npos &&
         cell.find_first_not_of("0123456789+-.,;' _eE") == cell.npos;
}

struct Layout {
  char separator;
  Cells headings{};
  std::size_t width = 1;
  std::size_t margin = 0;  // empty columns on the left
  std::size_t size_column = 0;
  std::optional<std::size_t> count_column{};
};

auto columns_named(const Cells& headings, std::string_view name) {
  return std::ranges::count(headings, name, core::lower_case);
}

std::size_t column_named(const Cells& headings, std::string_view name) {
  return std::ranges::find(headings, name, core::lower_case) - headings.begin();
}

/// The headings of so many columns, among the lines above them. A line with fewer cells is a title.
Cells headings_in(const std::vector<LineCursor>& lines, char separator, std::size_t columns) {
  Cells headings;
  for (const LineCursor& line : lines) {
    if (Cells cells = cells_of(line.text, separator); cells.size() >= columns) {
      headings = std::move(cells);
    } else if (columns > 1 && columns_named(headings, "size") == 0) {
      // NumPy writes headings in a comment, and a person may give them another separator.
      const Cells words = core::split(std::string(line.text).append(line.comment), "\t;|, ");
      const auto has = [&](const char* name) { return columns_named(words, name) > 0; };
      if (cells = cells_of(line.comment, separator); cells.size() == columns) headings = cells;
      if (words.size() == columns && (has("size") || has("count") || has("step"))) headings = words;
    }
  }
  return headings;
}

[[noreturn]] void refuse_headings(const Cells& headings, const LineCursor& row,
                                  const std::string& origin) {
  const std::string names = core::joined(headings, ", ").substr(0, 200);
  refuse(
      R"({}:{}: expected the heading "size" above this row, alone or with "count" or "step", got {})",
      origin, row.number, headings.empty() ? "none" : core::formatted("{:?}", names));
}

/// Moves `line` past the titles and the headings, to the first row of numbers.
Layout read_headings(LineCursor& line, const std::string& origin) {
  const char separator = find_separator(line.rest);
  std::vector<LineCursor> above;
  Cells first;
  for (; std::ranges::none_of(first, is_numeric); first = cells_of(line.text, separator)) {
    if (!first.empty() || !line.comment.empty()) above.push_back(line);
    if (!line.advance()) refuse("{}: expected recorded sizes, got none", origin);
  }

  // Under one heading there is one column, so the mark in "1,024" or "1 024" groups digits.
  for (const LineCursor& candidate : above) {
    const Cells cells = cells_of(candidate.text, '\t');
    if (cells.size() == 1 && columns_named(cells, "size") == 1 &&
        whole_number(core::trimmed(line.text))) {
      line = candidate;  // and what follows that heading is no title
      return {'\t', cells};
    }
  }

  const Cells headings = headings_in(above, separator, first.size());
  Layout layout{separator, headings, std::max(headings.size(), first.size())};
  if (headings.empty()) {
    layout.margin = std::ranges::find_if_not(first, &std::string::empty) - first.begin();
    layout.size_column = layout.margin;
    if (layout.width == layout.margin + 2) layout.count_column = layout.margin + 1;
    if (layout.width > layout.margin + 2) refuse_headings(headings, line, origin);
    return layout;
  }
  if (columns_named(headings, "size") != 1 || columns_named(headings, "count") > 1) {
    refuse_headings(headings, line, origin);
  }
  layout.size_column = column_named(headings, "size");
  if (columns_named(headings, "count") == 1) layout.count_column = column_named(headings, "count");
  return layout;
}

Histogram from_table(std::string_view text, const std::string& origin) {
  if (text.find('\0') != text.npos) {
    refuse("{}: expected text, got binary data; save a spreadsheet as CSV", origin);
  }
  LineCursor line{text};
  const Layout layout = read_headings(line, origin);
  const LineCursor first = line;
  bool ambiguous = layout.count_column && layout.headings.empty();
  // Without either heading, any other number in a row might be its count.
  const bool sizes_alone = !layout.count_column && columns_named(layout.headings, "step") == 0;
  Histogram histogram;
  do {
    static const std::regex kTotal(R"(((grand|sub)?[ _-]?totals?|sum)[ .:]*(\(.*)?)",
                                   std::regex::icase);
    Cells cells = cells_of(line.text, layout.separator);
    const auto label = std::ranges::find_if_not(cells, &std::string::empty);
    if (label == cells.end() || cells == layout.headings) continue;
    if (!is_numeric(*label) && std::regex_match(label->substr(0, 80), kTotal)) continue;
    if (cells.size() > layout.width || std::cmp_less(label - cells.begin(), layout.margin)) {
      refuse("{}:{}: expected {} cell{}, as in the first row, got {:?}", origin, line.number,
             layout.width - layout.margin, layout.width - layout.margin == 1 ? "" : "s",
             line.text.substr(0, 80));
    }
    if (sizes_alone && std::ranges::count_if(cells, is_numeric) > 1) {
      refuse_headings(layout.headings, line, origin);
    }
    cells.resize(layout.width);
    const auto number_in = [&](std::size_t column, std::string_view what) {
      if (const auto number = whole_number(cells[column], layout.separator)) return *number;
      refuse(
          "{}:{}: expected a {} (a whole number of 0 or more, written as 1024 and not 1.024), got "
          "{:?}",
          origin, line.number, what, cells[column].substr(0, 40));
    };
    const int64_t size = number_in(layout.size_column, "size");
    add(histogram, size, layout.count_column ? number_in(*layout.count_column, "count") : 1,
        origin);
    ambiguous = ambiguous && whole_number(core::trimmed(line.text));
  } while (line.advance());
  if (ambiguous) {
    refuse(
        "{}:{}: {:?} may be one size, or a size and its count; put the heading \"size\" or "
        "\"size{}count\" above it",
        origin, first.number, first.text, layout.separator);
  }
  return histogram;
}

}  // namespace

Histogram parse_sizes(std::string_view bytes, const std::string& origin) {
  const std::string text = with_plain_blanks(core::as_utf8(bytes, origin));
  const std::string_view start = core::trimmed(text).substr(0, 1);
  Histogram histogram = start == "{" || start == "[" || start == "/"
                            ? from_json(core::JsonNode::parse(text, origin), origin)
                            : from_table(text, origin);
  std::erase_if(histogram, [](const auto& entry) { return entry.second == 0; });
  if (histogram.empty()) refuse("{}: expected recorded sizes, got none", origin);
  return histogram;
}

}  // namespace jitney::cli
