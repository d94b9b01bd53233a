// Inside the library a failure is a jitney::Error. The C ABI turns it into a status and a message.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <jitney/core.hpp>

#include "runtime/base/format.hpp"

namespace jitney::core {

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(jitney_status status,
                                                 fmt::format_string<Args...> pattern,
                                                 Args&&... args) {
  throw Error(status, formatted(pattern, std::forward<Args>(args)...));
}

/// Refuses bad input for which no one argument is to blame.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> pattern, Args&&... args) {
  fail(JITNEY_ERROR_INVALID_ARGUMENT, pattern, std::forward<Args>(args)...);
}

/// Refuses an argument. The message reads "<argument>: expected <this>, got <that>".
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void refuse_argument(std::string_view argument,
                                                            fmt::format_string<Args...> pattern,
                                                            Args&&... args) {
  const std::string problem = formatted(pattern, std::forward<Args>(args)...);
  throw ArgumentError(formatted("{}: {}", argument, problem), std::string(argument), problem);
}

}  // namespace jitney::core
