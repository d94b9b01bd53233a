#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace jitney::fuzz {

/// Each fuzzer defines this. It may refuse the input as the library does; any other exception
/// fails.
void check(std::string_view input);

/// Stops the fuzzer, which keeps the input, unless the property holds.
void require(bool holds, const char* property);

/// Runs a step on what was accepted once, and which must therefore not be refused.
template <class Step>
auto never_refused(Step step) noexcept {
  return step();
}

/// Gives the entry at `offset` the checksum of its body, which a fuzzer would never find. Returns
/// the size that the entry claims, or 0 if `bytes` cannot hold such an entry.
std::size_t repair_checksum(std::string& bytes, std::size_t offset);

}  // namespace jitney::fuzz
