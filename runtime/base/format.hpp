#pragma once

#include <string>

#include <fmt/core.h>

namespace jitney::core {

std::string format_packed(fmt::string_view pattern, fmt::format_args args);

/// fmt::format with the formatting code out of line, which saves seconds of build time per file.
template <class... Args>
std::string formatted(fmt::format_string<Args...> pattern, Args&&... args) {
  return format_packed(pattern, fmt::make_format_args(args...));
}

/// "a, b or c", for messages that list the valid choices.
template <class Range, class Name>
std::string one_of(const Range& items, Name name) {
  std::string list;
  std::size_t left = std::size(items);
  for (const auto& item : items) {
    list += name(item);
    --left;
    if (left > 0) list += left == 1 ? " or " : ", ";
  }
  return list;
}

}  // namespace jitney::core
