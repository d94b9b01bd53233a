// Inside the library a failure is a jitney::Error. The C ABI turns it into a status and a message.
#pragma once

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

/// Refuses bad input. Messages read "<argument>: expected <this>, got <that>".
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> pattern, Args&&... args) {
  fail(JITNEY_ERROR_INVALID_ARGUMENT, pattern, std::forward<Args>(args)...);
}

}  // namespace jitney::core
