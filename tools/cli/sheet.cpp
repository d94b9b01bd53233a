#include "tools/cli/sheet.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>

#include "runtime/base/text.hpp"

namespace jitney::cli {

std::string with_plain_blanks(std::string text) {
  constexpr std::pair<std::string_view, char> kBlanks[] = {
      {"\r\n", '\n'}, {"\r", '\n'}, {"\u00A0", ' '}, {"\u2009", ' '}, {"\u202F", ' '}};
  std::size_t length = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto* blank =
        std::ranges::find_if(kBlanks, [&](auto known) { return rest.starts_with(known.first); });
    text[length++] = blank != std::end(kBlanks) ? blank->second : rest.front();
    rest.remove_prefix(blank != std::end(kBlanks) ? blank->first.size() : 1);
  }
  text.resize(length);
  return text;
}

bool LineCursor::advance() {
  if (rest.empty()) return false;
  number += 1 + std::ranges::count(text, '\n');
  std::size_t at = 0;
  const auto follows = [&](std::string_view marks) {
    return at == 0 || marks.find(rest[at - 1]) != marks.npos;
  };
  for (; at < rest.size() && rest[at] != '\n'; ++at) {
    if (rest[at] == '"' && follows("\t;|, \"")) {
      if (const std::size_t closing = rest.find('"', at + 1); closing != rest.npos) at = closing;
    } else if (rest[at] == '#' && follows(" ")) {
      // A spreadsheet's "#N/A" or "#DIV/0!" is a cell that went wrong, and no comment.
      const std::string_view word = rest.substr(at, rest.find_first_of(" \t\n,;|", at) - at);
      if (word != "#N/A" && !word.ends_with('!') && !word.ends_with('?')) break;
    }
  }
  const std::size_t end = std::min(rest.find('\n', at), rest.size());
  text = rest.substr(0, at);
  comment = at < end ? rest.substr(at + 1, end - at - 1) : "";
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return true;
}

char find_separator(std::string_view text) {
  std::vector<std::string_view> sample;
  for (LineCursor line{text}; sample.size() < 1000 && line.advance();) {
    if (line.text.find_first_of("0123456789") != text.npos) sample.push_back(line.text);
  }
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    const auto split = [&](std::string_view line) {  // the "." keeps an empty last cell
      return cells_of(std::string(core::trimmed(line)) + '.', separator).size() > 1;
    };
    if (2 * std::ranges::count_if(sample, split) > std::ssize(sample)) return separator;
  }
  return '\t';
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
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<int64_t> whole_number(std::string_view cell, char separator) {
  if (cell.starts_with('+') || cell.starts_with('\'')) cell.remove_prefix(1);
  // The limit on length keeps std::regex, which recurses, within the stack.
  if (cell.empty() || cell[0] < '0' || cell[0] > '9' || cell.size() > 64) return std::nullopt;
  if (const std::optional<int64_t> plain = core::parse_integer(cell)) return plain;

  static const std::regex kGrouped(R"(([1-9]\d{0,2}([, '_.])\d{3}(?:\2\d{3})*)((?!\2)[.,]0*)?)");
  std::string text(cell);
  if (std::smatch parts; std::regex_match(text, parts, kGrouped)) {
    const bool may_be_decimal = parts[2] == '.' || (separator == ';' && text.ends_with(",000"));
    if (may_be_decimal && text.size() - parts.position(2) == 4) return std::nullopt;
    std::string digits = parts[1];
    std::erase(digits, *parts[2].first);
    return core::parse_integer(digits);
  }

  std::ranges::replace(text, ',', '.');
  const char* end = text.data() + text.size();
  double value = -1;
  const bool parsed = std::from_chars(text.data(), end, value).ptr == end;
  if (!parsed || value < 0 || value >= 0x1p53 || value != std::floor(value)) return std::nullopt;
  return static_cast<int64_t>(value);
}

}  // namespace jitney::cli
