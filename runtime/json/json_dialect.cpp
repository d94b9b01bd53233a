#include "runtime/json/json_dialect.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {
namespace {

class Rewriter {
 public:
  Rewriter(std::string_view text, const std::string& origin) : rest_(text), origin_(origin) {}

  std::string run() && {
    while (!rest_.empty()) {
      if (!skip_blank() && !replace_non_finite()) copy_token();
    }
    if (last_token_.empty()) reject("the text is empty");
    return std::move(output_);
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip_blank() {
    std::size_t length = 0;
    if (rest_.starts_with("//") || rest_.starts_with('#')) {
      length = rest_.find_first_of("\r\n");
    } else if (rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == std::string_view::npos) reject("this comment has no end");
      length += 2;
    } else {
      length = rest_.find_first_not_of(" \t\r\n");
    }
    for (const char blank : take(length)) output_ += blank == '\n' ? '\n' : ' ';
    return length > 0;
  }

  bool replace_non_finite() {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!rest_.starts_with(word)) continue;
      last_token_ = take(word.size());
      output_ += "null";
      trailing_comma_ = 0;
      return true;
    }
    return false;
  }

  [[nodiscard]] std::size_t string_length() const {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    return end + 1;
  }

  void copy_token() {
    const std::string_view token = take(rest_.front() == '"' ? string_length() : 1);
    if (token == "{" || token == "[") {
      keys_.emplace_back();
      if (keys_.size() > kMaxJsonDepth) {
        reject(formatted("nesting is over the limit of {} levels", kMaxJsonDepth));
      }
    } else if ((token == "}" || token == "]") && !keys_.empty()) {
      keys_.pop_back();
      if (trailing_comma_ != 0) output_[trailing_comma_] = ' ';
    } else if (token == ":" && last_token_.starts_with('"') && !keys_.empty()) {
      if (!keys_.back().insert(last_token_).second) {
        reject(formatted("the key {} is given twice", last_token_.substr(0, 80)));
      }
    } else if (token.front() == '\0') {
      reject("expected JSON text, got a NUL byte");  // the parser would take it for the end
    }
    const bool after_value = last_token_ != "[" && last_token_ != "{";
    trailing_comma_ = token == "," && after_value ? output_.size() : 0;
    output_ += token;
    last_token_ = token;
  }

  [[noreturn]] void reject(std::string_view problem) const {
    refuse("{}: line {}: {}", origin_, 1 + std::ranges::count(output_, '\n'), problem);
  }

  std::string_view rest_;
  const std::string& origin_;
  std::string output_;
  std::string_view last_token_;
  std::size_t trailing_comma_ = 0;                // where the last token is, if it is a comma
  std::vector<std::set<std::string_view>> keys_;  // of each open object or list
};

}  // namespace

std::string to_standard_json(std::string_view text, const std::string& origin) {
  return Rewriter(as_utf8(text, origin), origin).run();
}

}  // namespace jitney::core
