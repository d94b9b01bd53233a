#include "tests/support/failures.hpp"

#include <jitney/core.hpp>

namespace jitney::testing {
namespace {

Error outcome_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return {JITNEY_OK, "the call succeeded"};
}

}  // namespace

std::string error_of(jitney_status status, const std::function<void()>& call) {
  const Error outcome = outcome_of(call);
  EXPECT_EQ(outcome.status(), status) << outcome.what();
  return outcome.what();
}

::testing::AssertionResult fails_with(jitney_status status, std::string_view words,
                                      const std::function<void()>& call) {
  const Error outcome = outcome_of(call);
  const std::string_view message = outcome.what();
  if (outcome.status() == status && message.find(words) != std::string_view::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "status " << outcome.status() << ": " << message;
}

}  // namespace jitney::testing
