#include "runtime/compile/directives.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>

#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::string without_line_splices(std::string_view text) {
  std::string spliced;
  spliced.reserve(text.size());
  for (std::size_t slash = 0; (slash = text.find('\\')) != kNowhere;) {
    const std::string_view after = text.substr(slash + 1);
    const std::size_t newline = after.starts_with("\r\n") ? 2 : after.starts_with('\n') ? 1 : 0;
    spliced += text.substr(0, newline > 0 ? slash : slash + 1);
    text = after.substr(newline);
  }
  spliced += text;
  return spliced;
}

constexpr auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; };
constexpr auto ends_line = [](char c) { return c == '\n' || c == '\r'; };

// Just enough of a lexer to tell directives from comments and literals.
class Scanner {
 public:
  explicit Scanner(const std::string& text)
      : rest_(text), asks_for_includes_(text.find("has_include") != kNowhere) {}

  Directives run() && {
    while (!rest_.empty()) {
      skip_blanks();
      if (skip_plain_line()) continue;
      std::string_view directive;
      if (eat("#") || eat("%:")) {
        skip_blanks();
        directive = take_word();
        count_conditions(directive);
      }
      if (directive == "include" || directive == "import") read_include(conditions_ == 0);
      if (directive == "include_next") note_computed_include();
      const std::string_view line = rest_;
      finish_line(directive);
      if (directive == "define") found_.definitions.emplace_back(line.begin(), rest_.begin());
    }
    return std::move(found_);
  }

 private:
  bool eat(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  void skip(std::size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  void skip_until(auto found) { rest_ = {std::ranges::find_if(rest_, found), rest_.end()}; }

  // Most lines have no directive, comment or literal, and need not be taken apart.
  bool skip_plain_line() {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a NUL follows it
    const std::size_t length = std::strcspn(rest_.data(), "\n\r#%/\"'");
    if (asks_for_includes_ || length == rest_.size() || !ends_line(rest_[length])) return false;
    skip(length + 1);
    return true;
  }

  void skip_past(std::string_view end) {
    skip(rest_.find(end));
    eat(end);
  }

  void skip_blanks() {
    while (true) {
      skip_until(std::not_fn(is_blank));
      if (!eat("/*")) break;
      skip_past("*/");
    }
    if (eat("//")) skip_until(ends_line);
  }

  std::string_view take_word() {
    const bool number = !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9';
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, [number](char c) {
                                  return is_word_character(c) || (number && c == '\'');
                                }));
    skip(word.size());
    return word;
  }

  void skip_literal(char quote) {
    while (!rest_.empty() && rest_[0] != '\n') {
      const char c = rest_[0];
      skip(c == '\\' ? 2 : 1);
      if (c == quote) return;
    }
  }

  [[nodiscard]] std::optional<IncludeName> peek_name() const {
    const bool quoted = rest_.starts_with('"');
    if (!quoted && !rest_.starts_with('<')) return std::nullopt;
    // Stopping at the next < keeps a long line of them from taking quadratic time and memory.
    const std::size_t end = rest_.find_first_of(quoted ? "\"\n" : "><\n", 1);
    if (end == kNowhere || rest_[end] != (quoted ? '"' : '>')) return std::nullopt;
    return IncludeName{std::string(rest_.substr(1, end - 1)), quoted};
  }

  // "#ifndef NAME" is taken for an include guard if "#define NAME" comes next.
  void count_conditions(std::string_view directive) {
    skip_blanks();
    const std::string_view name(rest_.begin(), std::ranges::find_if_not(rest_, is_word_character));
    if (directive.starts_with("if")) ++conditions_;
    if (directive == "endif" || (directive == "define" && name == guard_)) {
      conditions_ = std::max(conditions_ - 1, 0);
    }
    if (directive.starts_with("el")) conditions_ = std::max(conditions_, 1);
    guard_ = directive == "ifndef" && conditions_ == 1 ? std::optional(name) : std::nullopt;
  }

  void read_include(bool unconditional) {
    skip_blanks();
    if (const std::optional<IncludeName> include = peek_name()) {
      skip(include->name.size() + 2);
      found_.includes.push_back({include->name, include->quoted, unconditional});
    } else {
      note_computed_include();
    }
  }

  void note_computed_include() {
    // Both ends keep a long line of them from taking quadratic time and memory.
    constexpr std::size_t kLongestOperand = 4096;
    std::string_view operand = rest_.substr(0, kLongestOperand);
    operand = operand.substr(0, operand.find("__has_include"));
    found_.operands.emplace_back(operand.begin(), std::ranges::find_if(operand, ends_line));
    found_.computed = true;
  }

  std::string_view read_word(bool in_macro) {
    const std::string_view word = take_word();
    if (word == "__has_include" || word == "__has_include_next") {
      skip_blanks();
      // Within a macro, even a literal name is resolved from wherever the macro is used.
      if (in_macro || word != "__has_include") {
        found_.computed = true;
      } else if (eat("(")) {
        read_include(false);
      }
    } else if ((word == "R" || word == "u8R" || word == "uR" || word == "UR" || word == "LR") &&
               eat("\"")) {
      skip_past(')' + std::string(rest_.substr(0, rest_.find('('))) + '"');
    }
    return word;
  }

  // A macro can put the quotes around a path itself.
  void add_bare_paths(const std::string& tokens) {
    for (std::string& path : split(tokens, " ()[]{}<>,;=*\"'")) {
      if (path.find_first_of("./") != kNowhere && std::ranges::any_of(path, is_word_character)) {
        found_.macro_names.push_back(path);
        found_.bare_paths.push_back(std::move(path));
      }
    }
  }

  void finish_line(std::string_view directive) {
    const bool feeds_macros = directive == "define" || directive == "if" || directive == "elif" ||
                              directive == "import" || directive.starts_with("include");
    std::string tokens;  // without comments and literals
    while (true) {
      const std::size_t before = rest_.size();
      skip_blanks();
      if (rest_.empty() || eat("\n") || eat("\r")) break;
      if (feeds_macros && rest_.size() != before) tokens += ' ';
      const char c = rest_[0];
      if (is_word_character(c)) {
        const std::string_view word = read_word(directive == "define");
        if (feeds_macros) tokens += word;
        continue;
      }
      if (feeds_macros) {
        if (const auto include = peek_name()) found_.macro_names.push_back(include->name);
        tokens += c;
      }
      skip(1);
      if (c == '"' || c == '\'') skip_literal(c);
    }
    add_bare_paths(tokens);
  }

  std::string_view rest_;  // the end of a std::string
  bool asks_for_includes_;
  int conditions_ = 0;  // that are open
  std::optional<std::string_view> guard_;
  Directives found_;
};

}  // namespace

Directives scan_directives(std::string_view text) {
  return Scanner(without_line_splices(without_bom(text))).run();
}

}  // namespace jitney::core
