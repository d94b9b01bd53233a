// Works out which headers an include names through macros, which may paste a path from pieces.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/compile/directives.hpp"

namespace jitney::core {

/// Conditions are not evaluated, so any of a macro's definitions may hold, or none.
class Macros {
 public:
  /// Takes what follows "#define".
  void define(std::string_view definition);

  /// Each name that the `operand` of an #include can expand to. A * in it stands for any text, such
  /// as the value of __CUDA_ARCH__. Refuses an operand with too many expansions to try.
  std::vector<IncludeName> headers_named_by(const std::string& operand);

  /// The words that were looked up so far, defined or not. These too may have a * in them.
  [[nodiscard]] const std::set<std::string>& consulted() const { return consulted_; }

 private:
  class Expansion;

  std::map<std::string, std::set<std::string>> definitions_;  // name -> what follows the name
  std::set<std::string> consulted_;
};

/// The word at the start of a definition.
std::string_view macro_name_in(std::string_view definition);

}  // namespace jitney::core
