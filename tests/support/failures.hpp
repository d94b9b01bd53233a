// Expecting a call to fail.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <gtest/gtest.h>
#include <jitney/core.h>

namespace jitney::testing {

/// The message of the error that `call` must throw, with that status.
std::string error_of(jitney_status status, const std::function<void()>& call);

/// Succeeds if `call` throws an Error with this status, and with `words` in its message.
::testing::AssertionResult fails_with(jitney_status status, std::string_view words,
                                      const std::function<void()>& call);

inline std::string refusal_of(const std::function<void()>& call) {
  return error_of(JITNEY_ERROR_INVALID_ARGUMENT, call);
}

inline ::testing::AssertionResult refused(const std::function<void()>& call,
                                          std::string_view words) {
  return fails_with(JITNEY_ERROR_INVALID_ARGUMENT, words, call);
}

#define EXPECT_FAILS(status, words, ...) \
  EXPECT_TRUE(::jitney::testing::fails_with(status, words, [&] { (void)(__VA_ARGS__); }))
#define EXPECT_REFUSED(words, ...) EXPECT_FAILS(JITNEY_ERROR_INVALID_ARGUMENT, words, __VA_ARGS__)

}  // namespace jitney::testing
