#include "tools/cli/size_file.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/json/json.hpp"
#include "tools/cli/sheet.hpp"

namespace jitney::cli {
namespace {

using core::refuse;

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

enum class Meaning { kUnknown, kSize, kCount, kTotal };

/// What a heading says of its column, or a label of its row.
Meaning meaning_of(const std::string& cell) {
  const std::vector<std::string> words = core::split(core::lower_case(cell), " _-.:()[]\n");
  const auto has = [&](std::initializer_list<std::string_view> known) {
    return std::ranges::find_first_of(words, known) != words.end();
  };
  if (cell.starts_with("Count of") || cell.starts_with("Sum of")) return Meaning::kCount;
  if (has({"size", "sizes", "batchsize", "batch", "bs", "tokens", "token", "sequences"})) {
    return Meaning::kSize;
  }
  if (has({"count", "counts", "steps", "frequency", "freq", "occurrences", "weight"})) {
    return Meaning::kCount;
  }
  return has({"total", "totals", "sum"}) ? Meaning::kTotal : Meaning::kUnknown;
}

bool is_numeric(const std::string& cell) {
  return cell.find_first_of("0123456789") != cell.npos &&
         cell.find_first_not_of("0123456789+-.,;' _eE") == cell.npos;
}

/// Titles may come first, then headings, then the numbers, and last a row of totals.
class TableReader {
 public:
  explicit TableReader(const std::string& origin) : origin_(origin) {}

  void read(const Row& row) {
    if (!size_column_) {
      if (std::ranges::none_of(row.cells, is_numeric)) {
        headings_ = row.cells;
        return;
      }
      choose_columns(row);
    }
    if (row.cells == headings_ || meaning_of(first_cell(row)) == Meaning::kTotal) return;
    if (row.cells.size() > width_) {
      refuse("{}:{}: expected {} in a row, got {}", origin_, row.line,
             width_ == 1 ? "one number" : core::formatted("{} cells", width_), row.cells.size());
    }
    const int64_t size = number_in(row, *size_column_, "size");
    add(histogram_, size, count_column_ ? number_in(row, *count_column_, "count") : 1, origin_);
    ++rows_;
  }

  Histogram finish() && {
    // A log of steps repeats its sizes. A table that does not has its counts in some other column.
    if (!count_column_ && has_other_columns_ && rows_ == histogram_.size()) {
      refuse("{}: expected a column named \"count\", got {}", origin_,
             core::joined(headings_, ", "));
    }
    return std::move(histogram_);
  }

 private:
  static const std::string& first_cell(const Row& row) {
    return *std::ranges::find_if(row.cells, [](const auto& cell) { return !cell.empty(); });
  }

  [[nodiscard]] std::optional<std::size_t> column_named(Meaning meaning, const char* name) const {
    std::vector<std::size_t> found;
    for (std::size_t column = 0; column < headings_.size(); ++column) {
      if (core::lower_case(headings_[column]) == name) return column;
      if (meaning_of(headings_[column]) == meaning) found.push_back(column);
    }
    if (found.size() > 1) {
      refuse("{}: expected one column of {}s, got {} and {}; name one \"{}\"", origin_, name,
             headings_[found[0]], headings_[found[1]], name);
    }
    return found.empty() ? std::nullopt : std::optional(found[0]);
  }

  void choose_columns(const Row& first) {
    // A line with fewer cells than the numbers is a title, whatever its words.
    if (headings_.size() < first.cells.size()) headings_.clear();
    std::vector<std::size_t> used;
    for (std::size_t column = 0; column < first.cells.size(); ++column) {
      if (!first.cells[column].empty()) used.push_back(column);
    }
    width_ = std::max(headings_.size(), first.cells.size());
    size_column_ = column_named(Meaning::kSize, "size");
    count_column_ = column_named(Meaning::kCount, "count");
    has_other_columns_ = size_column_ && used.size() > 1;
    if (size_column_) return;

    if (used.size() > 2 || (count_column_ && used.size() < 2)) {
      refuse(
          "{}:{}: expected a size and its count, or headings that name the columns \"size\" and "
          "\"count\", got {} cells",
          origin_, first.line, used.size());
    }
    if (used.size() == 2 && !count_column_) count_column_ = used[1];
    size_column_ = used[0] != count_column_ ? used[0] : used[1];
  }

  int64_t number_in(const Row& row, std::size_t column, std::string_view what) const {
    const std::string cell = column < row.cells.size() ? row.cells[column] : "";
    if (const std::optional<int64_t> number = whole_number(cell)) return *number;
    refuse(
        "{}:{}: expected a {} (a whole number of 0 or more, written as 1024 and not 1.024), got "
        "\"{}\"",
        origin_, row.line, what, cell.substr(0, 40));
  }

  const std::string& origin_;
  std::vector<std::string> headings_;
  std::optional<std::size_t> size_column_;
  std::optional<std::size_t> count_column_;
  bool has_other_columns_ = false;
  std::size_t width_ = 0;
  std::size_t rows_ = 0;
  Histogram histogram_;
};

Histogram from_table(std::string_view text, const std::string& origin) {
  if (text.find('\0') != text.npos) {
    refuse("{}: expected text, got binary data; save a spreadsheet as CSV", origin);
  }
  TableReader reader(origin);
  for_each_row(text, [&](const Row& row) { reader.read(row); });
  return std::move(reader).finish();
}

}  // namespace

Histogram parse_sizes(std::string_view bytes, const std::string& origin) {
  const std::string text = plain_text(bytes);
  const std::string_view start = core::trimmed(text).substr(0, 1);
  Histogram histogram = start == "{" || start == "[" || start == "/"
                            ? from_json(core::JsonNode::parse(text, origin), origin)
                            : from_table(text, origin);
  std::erase_if(histogram, [](const auto& entry) { return entry.second == 0; });
  if (histogram.empty()) refuse("{}: expected recorded sizes, got none", origin);
  return histogram;
}

}  // namespace jitney::cli
