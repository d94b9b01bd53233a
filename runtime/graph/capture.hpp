#pragma once

#include <functional>
#include <span>

#include "runtime/graph/workspace.hpp"

namespace jitney::core {

/// The caller's code, and how to run it. The functions throw to fail, and may be empty.
struct Callbacks {
  std::function<void(const jitney_frame&)> step;
  std::function<void(int32_t event, const jitney_frame&)> hook;
  CUstream capture_stream = nullptr;
  int64_t warmup_runs = 1;
};

/// Warms up those of `buckets` that need it, then captures all of them, or `only` that one. It
/// starts after the work on `stream`, and changes no bucket unless everything succeeds.
void capture_buckets(Workspace& workspace, const Callbacks& callbacks, std::vector<Bucket*> buckets,
                     Bucket* only, CUstream stream);

}  // namespace jitney::core
