#include "runtime/graph/ladder.hpp"

#include <algorithm>

#include <jitney/ladder.h>

#include "runtime/capi/boundary.hpp"

using namespace jitney::core;

jitney_status jitney_ladder(const jitney_ladder_args* args, int64_t* rungs, size_t capacity,
                            size_t* count) {
  return guarded("ladder", [&] {
    required(count, "count");
    if (capacity > 0) required(rungs, "rungs");
    const std::vector<int64_t> ladder = build_ladder(read_struct(args, "args"));
    std::copy_n(ladder.begin(), std::min(capacity, ladder.size()), rungs);
    *count = ladder.size();
  });
}
