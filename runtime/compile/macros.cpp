#include "runtime/compile/macros.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <list>
#include <optional>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kMaxWork = 1 << 20;  // about the bytes that one operand's expansions copy

struct Token {
  std::string text;              // " " for blanks and comments
  std::set<std::string> hidden;  // the macros that it came from, which do not expand again
};

using Tokens = std::list<Token>;
using Arguments = std::map<std::string, Tokens>;

std::size_t length_of_token(std::string_view text) {
  const auto through = [&](std::string_view end, std::size_t from) {
    return std::min(text.find(end, from), text.size() - end.size()) + end.size();
  };
  if (text.starts_with("//")) return text.size();
  if (text.starts_with("/*")) return through("*/", 2);
  if (text.starts_with('"')) return through("\"", 1);
  if (text.starts_with("##")) return 2;
  return std::max<std::size_t>(std::ranges::find_if_not(text, is_word_character) - text.begin(), 1);
}

void trim(Tokens& tokens) {
  while (!tokens.empty() && tokens.front().text == " ") tokens.pop_front();
  while (!tokens.empty() && tokens.back().text == " ") tokens.pop_back();
}

// Without the blanks beside # and ##, which mean nothing.
Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, length_of_token(text));
    text.remove_prefix(token.size());
    if (token == "##") trim(tokens);
    if (!trimmed(token).empty() && !token.starts_with("//") && !token.starts_with("/*")) {
      tokens.push_back({std::string(token)});
    } else if (!tokens.empty() && !tokens.back().text.starts_with('#')) {
      tokens.push_back({" "});
    }
  }
  trim(tokens);
  return tokens;
}

std::string text_of(const Tokens& tokens) {
  std::string text;
  for (const Token& token : tokens) text += token.text;
  return text;
}

bool may_be_the_toolkits(std::string_view word) {
  return word.starts_with('_') || word.starts_with("CUDA") || word.starts_with("CCCL_");
}

// Takes "(a, b)" from the front of `input`, and leaves it as it is if it has no whole list.
std::optional<Arguments> take_arguments(std::string_view parameter_list, Tokens& input) {
  const auto open = std::ranges::find_if(input, [](const Token& at) { return at.text != " "; });
  if (open == input.end() || open->text != "(") return std::nullopt;
  const std::vector<std::string> parameters = split(parameter_list, ", \t");
  std::vector<Tokens> values(1);
  int depth = 0;
  for (auto at = std::next(open); at != input.end(); ++at) {
    depth += (at->text == "(") - (at->text == ")");
    if (depth < 0) {
      input.erase(input.begin(), std::next(at));
      values.resize(parameters.size());
      Arguments arguments;
      for (std::size_t i = 0; i < values.size(); ++i) {
        const std::string_view name = macro_name_in(parameters[i]);
        trim(arguments[std::string(name.empty() ? "__VA_ARGS__" : name)] = std::move(values[i]));
      }
      return arguments;
    }
    if (depth == 0 && at->text == "," && values.size() < parameters.size()) {
      values.emplace_back();
    } else {
      values.back().push_back(*at);
    }
  }
  return std::nullopt;
}

// Up to the partner of the opening bracket that `text` starts with, or else all of it.
std::string_view inside_brackets(std::string_view text) {
  int depth = 0;
  const auto end = std::ranges::find_if(text, [&](char c) {
    depth += (c == '(') - (c == ')');
    return depth == 0;
  });
  return {text.begin() + 1, end};
}

// A call of one of the toolkit's macros, "*(...)", may quote a whole name or make a part of one.
// Blanks may be anything too, since compilers differ in those that they keep.
std::optional<IncludeName> header_in(std::string_view expanded) {
  const bool quoted = !expanded.starts_with('<');
  std::string_view rest;
  if (expanded.starts_with("*(")) {
    rest = inside_brackets(expanded.substr(1));
  } else if (expanded.starts_with('"') || !quoted) {
    rest = expanded.substr(1, expanded.find(quoted ? '"' : '>', 1) - 1);
  }
  std::string name;
  while (!rest.empty()) {
    name += rest.front() == ' ' ? '*' : rest.front();
    const std::size_t taken =
        rest.starts_with("*(") ? inside_brackets(rest.substr(1)).size() + 3 : 1;
    rest.remove_prefix(std::min(taken, rest.size()));
  }
  return name.empty() ? std::nullopt : std::optional(IncludeName{name, quoted});
}

}  // namespace

/// Expands one operand again and again, each time with other choices among the definitions.
class Macros::Expansion {
 public:
  Expansion(Macros& macros, const std::string& operand) : macros_(macros), operand_(operand) {}

  std::string run() {
    chosen_.clear();
    return text_of(expand(tokens_of(operand_)));
  }

  /// Counts on like an odometer. False once all choices have been tried.
  bool choose_anew() {
    while (!choices_.empty() && ++choices_.back().taken == choices_.back().count) {
      choices_.pop_back();
    }
    return !choices_.empty();
  }

 private:
  struct Choice {
    std::size_t taken;
    std::size_t count;
  };

  void spend(std::size_t work) {
    work_ += work;
    if (work_ <= kMaxWork) return;
    refuse(
        "the macros in `#include {}` can expand in too many ways to tell which header it names: "
        "write its path out",
        printable(trimmed(operand_), /*one_line=*/true));
  }

  [[nodiscard]] std::vector<const std::string*> definitions_of(const std::string& word) {
    std::vector<const std::string*> found;
    const auto add = [&](const std::set<std::string>& definitions) {
      for (const std::string& definition : definitions) found.push_back(&definition);
    };
    if (const auto exact = macros_.definitions_.find(word); exact != macros_.definitions_.end()) {
      add(exact->second);
    } else if (word.find('*') != std::string::npos) {
      spend(macros_.definitions_.size());
      for (const auto& [name, definitions] : macros_.definitions_) {
        if (fnmatch(word.c_str(), name.c_str(), 0) == 0) add(definitions);
      }
    }
    return found;
  }

  // Null for a word that stands for itself in this run.
  const std::string* choose_definition(const std::string& word) {
    if (const auto known = chosen_.find(word); known != chosen_.end()) return known->second;
    macros_.consulted_.insert(word);
    std::vector<const std::string*> definitions = definitions_of(word);
    // A call is no part of a path, so only a plain word is also tried undefined.
    if (definitions.empty() || !definitions.front()->starts_with('(')) {
      definitions.push_back(nullptr);
    }
    if (choices_.size() == chosen_.size()) choices_.push_back({0, definitions.size()});
    const std::string* definition = definitions[choices_[chosen_.size()].taken];
    return chosen_[word] = definition;
  }

  // NOLINTNEXTLINE(misc-no-recursion): spend() bounds it
  Tokens substitute(const Tokens& body, const Arguments& arguments) {
    Tokens output;
    bool pastes = false;
    for (auto at = body.begin(); at != body.end(); ++at) {
      if (at->text == "##") {
        pastes = !output.empty();
        continue;
      }
      const auto next = std::next(at);
      const std::string following = next != body.end() ? next->text : "";
      Tokens piece{*at};
      if (at->text == "#" && arguments.contains(following)) {
        piece = {{'"' + text_of(arguments.at((++at)->text)) + '"'}};
      } else if (const auto argument = arguments.find(at->text); argument != arguments.end()) {
        piece = pastes || following == "##" ? argument->second : expand(argument->second);
      }
      if (piece.empty()) piece.emplace_back();  // for the next ## to paste to
      for (const Token& token : piece) spend(1 + token.text.size() + token.hidden.size());
      if (std::exchange(pastes, false)) {
        piece.front() = {output.back().text + piece.front().text};
        output.pop_back();
      }
      output.splice(output.end(), piece);
    }
    output.remove_if([](const Token& token) { return token.text.empty(); });
    return output;
  }

  // Takes the call's arguments from `input`. Nothing if the word is not a macro's use.
  // NOLINTNEXTLINE(misc-no-recursion)
  std::optional<Tokens> replacement_of(const Token& word, Tokens& input) {
    if (std::ranges::none_of(word.text, is_word_character) || word.hidden.contains(word.text)) {
      return std::nullopt;
    }
    const std::string* definition = choose_definition(word.text);
    if (definition == nullptr) {
      const bool is_unknown =
          may_be_the_toolkits(word.text) && !macros_.definitions_.contains(word.text);
      return is_unknown ? std::optional(Tokens{{"*"}}) : std::nullopt;
    }
    spend(definition->size());
    if (!definition->starts_with('(')) return substitute(tokens_of(*definition), {});
    const std::size_t end = std::min(definition->find(')'), definition->size() - 1);
    spend(input.size());
    const std::optional<Arguments> arguments =
        take_arguments(definition->substr(1, end - 1), input);
    if (!arguments) return std::nullopt;
    return substitute(tokens_of(definition->substr(end + 1)), *arguments);
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  Tokens expand(Tokens input) {
    Tokens output;
    while (!input.empty()) {
      Token token = std::move(input.front());
      input.pop_front();
      spend(1);
      // A call whose brackets come from elsewhere than its name is not inside the name's macros.
      std::set<std::string> hidden = token.hidden;
      const std::size_t before = input.size();
      const std::set<std::string> of_next = input.empty() ? hidden : input.front().hidden;
      std::optional<Tokens> replacement = replacement_of(token, input);
      if (!replacement) {
        output.push_back(std::move(token));
        continue;
      }
      if (input.size() != before) {
        std::erase_if(hidden, [&](const std::string& name) { return !of_next.contains(name); });
      }
      hidden.insert(token.text);
      spend(replacement->size() * hidden.size());
      for (Token& made : *replacement) made.hidden.insert(hidden.begin(), hidden.end());
      input.splice(input.begin(), *replacement);
    }
    return output;
  }

  Macros& macros_;
  const std::string& operand_;
  std::vector<Choice> choices_;  // one for each word, in the order in which a run meets them
  std::map<std::string, const std::string*> chosen_;
  std::size_t work_ = 0;
};

std::string_view macro_name_in(std::string_view definition) {
  return {definition.begin(), std::ranges::find_if_not(definition, is_word_character)};
}

void Macros::define(std::string_view definition) {
  const std::string_view name = macro_name_in(definition);
  definitions_[std::string(name)].emplace(definition.substr(name.size()));
}

std::vector<IncludeName> Macros::headers_named_by(const std::string& operand) {
  Expansion expansion(*this, operand);
  std::set<std::string> expanded{expansion.run()};
  while (expansion.choose_anew()) expanded.insert(expansion.run());
  std::vector<IncludeName> headers;
  for (const std::string& text : expanded) {
    if (const std::optional<IncludeName> header = header_in(trimmed(text))) {
      headers.push_back(*header);
    }
  }
  return headers;
}

}  // namespace jitney::core
