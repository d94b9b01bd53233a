#include "tools/cli/sheet.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "runtime/base/text.hpp"

namespace jitney::cli {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kSampledLines = 1000;

std::string replaced(std::string_view text, std::string_view old, std::string_view with) {
  std::string result;
  for (std::size_t at = text.find(old); at != text.npos; at = text.find(old)) {
    result.append(text.substr(0, at)).append(with);
    text.remove_prefix(at + old.size());
  }
  return result.append(text);
}

/// A spreadsheet's "#N/A" or "#DIV/0!" is a cell that went wrong, and must not pass for a comment.
bool is_error_cell(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t\n,;|"));
  return word == "#N/A" || word.ends_with('!') || word.ends_with('?');
}

/// Takes one line off `text`, without its comment. A quoted cell may hold a line break.
std::string_view take_line(std::string_view& text) {
  bool quoted = false;
  std::size_t comment = text.npos;
  std::size_t end = 0;
  for (; end < text.size() && (quoted || text[end] != '\n'); ++end) {
    if (comment != text.npos) continue;
    if (text[end] == '"') quoted = !quoted && text.find('"', end + 1) != text.npos;
    const bool after_space = end == 0 || text[end - 1] == ' ';
    if (text[end] == '#' && !quoted && after_space && !is_error_cell(text.substr(end)))
      comment = end;
  }
  const std::string_view line = text.substr(0, std::min(end, comment));
  text.remove_prefix(std::min(end + 1, text.size()));
  return line;
}

std::vector<std::string> cells_of(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter != separator || quoted) {
      cells.back() += letter;
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = std::string(core::trimmed(cell));
  return cells;
}

char find_separator(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty() && lines.size() < kSampledLines) {
    const std::string_view line = core::trimmed(take_line(text));
    if (line.find_first_of(kDigits) != line.npos) lines.push_back(line);
  }
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    const auto split = [&](std::string_view line) { return cells_of(line, separator).size() > 1; };
    if (2 * std::ranges::count_if(lines, split) > std::ssize(lines)) return separator;
  }
  return '\t';
}

/// "1,024,000" without its marks, or nothing unless `mark` groups all of it in threes.
std::optional<std::string> ungrouped(std::string_view number, char mark) {
  if (number.size() % 4 == 0 || number.size() < 5 || number.front() == '0') return std::nullopt;
  std::string digits;
  for (std::size_t at = 0; at < number.size(); ++at) {
    const bool at_mark = (number.size() - at) % 4 == 0;
    if (at_mark ? number[at] != mark : kDigits.find(number[at]) == kDigits.npos)
      return std::nullopt;
    if (!at_mark) digits += number[at];
  }
  return digits;
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  std::string text = core::as_utf8(bytes);
  for (const char* space : {"\u00A0", "\u2009", "\u202F"}) text = replaced(text, space, " ");
  return replaced(replaced(text, "\r\n", "\n"), "\r", "\n");
}

void for_each_row(std::string_view text, const std::function<void(const Row&)>& visit) {
  const char separator = find_separator(text);
  for (std::size_t number = 1; !text.empty();) {
    const std::string_view line = take_line(text);
    Row row{number, cells_of(line, separator)};
    number += 1 + std::ranges::count(line, '\n');
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) visit(row);
  }
}

std::optional<int64_t> whole_number(std::string_view cell) {
  if (cell.starts_with('+') || cell.starts_with('\'')) cell.remove_prefix(1);
  if (cell.empty() || kDigits.find(cell.front()) == kDigits.npos) return std::nullopt;
  if (const std::optional<int64_t> plain = core::parse_integer(cell)) return plain;

  // Zeros after a decimal mark go, unless there are three, which make a group of thousands.
  const std::size_t mark = cell.find_last_not_of('0');
  const bool has_fraction = (cell[mark] == '.' || cell[mark] == ',') && cell.size() - mark != 4;
  const std::string_view whole = has_fraction ? cell.substr(0, mark) : cell;
  for (const char group_mark : {',', ' ', '\'', '_', '.'}) {
    const std::optional<std::string> digits = ungrouped(whole, group_mark);
    if (!digits) continue;
    const bool may_be_decimal = group_mark == '.' && !has_fraction && digits->size() <= 6;
    return may_be_decimal ? std::nullopt : core::parse_integer(*digits);
  }

  const std::string decimal = replaced(cell, ",", ".");
  const char* end = decimal.data() + decimal.size();
  double value = -1;
  const bool parsed = std::from_chars(decimal.data(), end, value).ptr == end;
  if (!parsed || value < 0 || value >= 0x1p53 || value != std::floor(value)) return std::nullopt;
  return static_cast<int64_t>(value);
}

}  // namespace jitney::cli
