#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <jitney/ladder.h>

namespace jitney::core {

inline constexpr int64_t kMaxRung = int64_t{1} << 24;

/// Checks the arguments. The result ascends, and is not empty.
std::vector<int64_t> build_ladder(const jitney_ladder_args& args);

/// A size that may become a rung.
struct Candidate {
  int64_t size;
  double cost;   // of one step in this bucket
  double steps;  // that fit here, but not in the candidate before
};

/// The fewest of `candidates`, at most `count` and always the last, that serve all steps at the
/// least cost. Candidates ascend.
std::vector<int64_t> cheapest_ladder(std::span<const Candidate> candidates, int64_t count);

}  // namespace jitney::core
