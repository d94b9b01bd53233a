#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jitney::core {

struct IncludeName {
  std::string name;
  bool quoted;                 // "name" rather than <name>
  bool unconditional = false;  // of an #include with no #if around it, other than an include guard
};

/// What a file's preprocessor directives could include. Conditions are not evaluated, so this errs
/// towards too much.
struct Directives {
  std::vector<IncludeName> includes;     // of #include and __has_include
  std::vector<std::string> macro_names;  // whatever looks like a path in a macro or its arguments
  std::vector<std::string> bare_paths;   // those without quotes, to which a macro can append
  std::vector<std::string> definitions;  // what follows each #define
  std::vector<std::string> operands;     // of the includes that go through a macro
  bool computed = false;                 // some include goes through a macro, or is #include_next
};

Directives scan_directives(std::string_view text);

}  // namespace jitney::core
