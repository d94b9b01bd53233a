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

enum class Meaning { kUnknown, kSize, kCount, kStep };

/// In lower case, with no unit and no marks between words: "batchsize" for "Batch size (tokens)".
std::string plain_name(std::string_view cell) {
  const std::string name = core::lower_case(cell.substr(0, cell.find_first_of("([")));
  return core::joined(core::split(name, " _-.:\"\n"), "").substr(0, 80);
}

/// A heading's end says what the column holds, so "token latency" and "tokens/s" are no sizes.
Meaning meaning_of(std::string_view heading) {
  static const std::regex kSize(
      ".*(sizes?|tokens|tokencount|sequences)(perstep|perbatch|bucket)?|batch|bs|bin|value|"
      "rowlabels|gr(öß|\366\337)e");
  static const std::regex kCount(
      "(count|sumof).*|.*(counts?|steps|freq|frequency|occurrences)|weight|anzahl");
  static const std::regex kStep("(step|iteration)(id)?|time(stamp)?|index|#");
  const std::string name = plain_name(heading);
  const bool is_summary = name.starts_with("countof") || name.starts_with("sumof");
  if (!is_summary && std::regex_match(name, kSize)) return Meaning::kSize;
  if (std::regex_match(name, kCount)) return Meaning::kCount;
  return std::regex_match(name, kStep) ? Meaning::kStep : Meaning::kUnknown;
}

/// The one column called `name`, or else the one with that meaning.
std::optional<std::size_t> column_of(const Cells& headings, Meaning meaning,
                                     std::string_view name) {
  auto found = std::ranges::find(headings, name, core::lower_case);
  if (std::ranges::count(headings, name, core::lower_case) != 1) {
    if (std::ranges::count(headings, meaning, meaning_of) != 1) return std::nullopt;
    found = std::ranges::find(headings, meaning, meaning_of);
  }
  return found - headings.begin();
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

/// Moves `line` past the titles and the headings, to the first row of numbers.
Layout read_headings(LineCursor& line, const std::string& origin) {
  const char separator = find_separator(line.rest);
  std::vector<LineCursor> above;
  Cells first;
  for (; std::ranges::none_of(first, is_numeric); first = cells_of(line.text, separator)) {
    if (!first.empty() || !line.comment.empty()) above.push_back(line);
    if (!line.advance()) refuse("{}: expected recorded sizes, got none", origin);
  }

  Cells headings;
  for (const LineCursor& candidate : above) {
    // Under one heading there is one column, so the mark in "1,024" or "1 024" groups digits.
    static const std::regex kLone("(batch)?size|(num)?tokens|tokencount");
    if (std::regex_match(plain_name(candidate.text), kLone) &&
        whole_number(core::trimmed(line.text))) {
      line = candidate;  // and what follows that heading is no title
      return {'\t', cells_of(line.text, '\t')};
    }
    const Cells cells = cells_of(candidate.text, separator);
    if (cells.size() >= first.size()) headings = cells;  // a line with fewer cells is a title
    // NumPy writes headings in a comment, and a person may give them another separator.
    const std::string whole = std::string(candidate.text).append(candidate.comment);
    for (const Cells& words :
         {cells_of(candidate.comment, separator), core::split(whole, "\t;|, ")}) {
      if (headings.empty() && first.size() > 1 && words.size() == first.size() &&
          std::ranges::count(words, Meaning::kUnknown, meaning_of) < std::ssize(words)) {
        headings = words;
      }
    }
  }

  Layout layout{separator, headings, std::max(headings.size(), first.size())};
  layout.count_column = column_of(headings, Meaning::kCount, "count");
  const std::optional<std::size_t> sizes = column_of(headings, Meaning::kSize, "size");
  const std::size_t margin = std::ranges::find_if_not(first, &std::string::empty) - first.begin();
  const bool one_column = layout.width == margin + 1 && !layout.count_column;
  const bool bare_pairs = headings.empty() && layout.width == margin + 2;
  // A log numbers its steps, usually in a first column, which pandas leaves without a name.
  const bool row_is_step = sizes &&
                           std::ranges::count(headings, Meaning::kCount, meaning_of) == 0 &&
                           (headings[0].empty() || meaning_of(headings[0]) == Meaning::kStep ||
                            std::ranges::count(headings, "step", core::lower_case) != 0 ||
                            std::ranges::count_if(first, is_numeric) == 1);
  if (sizes ? !layout.count_column && !row_is_step : !one_column && !bare_pairs) {
    refuse(
        "{}:{}: expected headings that name one column \"size\", with a column named \"count\" or "
        "a first "
        "one named \"step\", got {:?}",
        origin, line.number, core::joined(headings, ", ").substr(0, 200));
  }
  layout.size_column = sizes.value_or(margin);
  if (!sizes) layout.margin = margin;
  if (bare_pairs) layout.count_column = margin + 1;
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
  Histogram histogram;
  do {
    static const std::regex kTotal("(grand|sub)?totals?|sum");
    Cells cells = cells_of(line.text, layout.separator);
    const auto label = std::ranges::find_if_not(cells, &std::string::empty);
    if (label == cells.end() || cells == layout.headings) continue;
    if (!is_numeric(*label) && std::regex_match(plain_name(*label), kTotal)) continue;
    if (cells.size() > layout.width || std::cmp_less(label - cells.begin(), layout.margin)) {
      refuse("{}:{}: expected {} cell{}, as in the first row, got {:?}", origin, line.number,
             layout.width - layout.margin, layout.width - layout.margin == 1 ? "" : "s",
             line.text.substr(0, 80));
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
