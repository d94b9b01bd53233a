// Ladders, for C++. ladder.h has the details.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <jitney/core.hpp>
#include <jitney/ladder.h>

JITNEY_BEGIN_NAMESPACE

using Ladder = std::vector<int64_t>;

/// Fills in `struct_size`.
inline Ladder make_ladder(jitney_ladder_args args) {
  args = detail::with_size(args);
  Ladder rungs(1024);  // enough that a fit is rarely run twice
  for (;;) {
    const std::size_t capacity = rungs.size();
    std::size_t count = 0;
    check(jitney_ladder(&args, rungs.data(), capacity, &count));
    rungs.resize(count);
    if (count <= capacity) return rungs;
  }
}

inline Ladder decode_ladder(int64_t max, int64_t multiple_of = 1) {
  return make_ladder({.kind = JITNEY_LADDER_DECODE, .max = max, .multiple_of = multiple_of});
}

inline Ladder linear_ladder(int64_t max, int64_t count = 10, int64_t min = 32,
                            int64_t multiple_of = 1) {
  return make_ladder({.kind = JITNEY_LADDER_LINEAR,
                      .max = max,
                      .min = min,
                      .count = count,
                      .multiple_of = multiple_of});
}

/// The ladder of at most `count` rungs that pads steps of these sizes least.
inline Ladder fitted_ladder(std::span<const int64_t> sizes, int64_t count,
                            int64_t multiple_of = 1) {
  return make_ladder({.kind = JITNEY_LADDER_FITTED,
                      .count = count,
                      .multiple_of = multiple_of,
                      .sizes = sizes.data(),
                      .size_count = sizes.size()});
}

JITNEY_END_NAMESPACE
