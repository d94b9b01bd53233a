#pragma once

#include <cstdint>

#include <jitney/runtime.hpp>

#include "tools/demo/model.hpp"

namespace jitney::demo {

struct Traffic {
  int64_t requests = 18;
  int64_t longest_answer = 32;  // in tokens
};

struct Summary {
  int64_t steps = 0;
  int64_t smallest_batch = kMaxBatch;
  int64_t largest_batch = 0;
  int64_t longest_context = 0;
  int64_t graphs = 0;
  int64_t requests = 0;   // each ran from admission to release
  int64_t grew_long = 0;  // of those, how many ended with more tokens than slots
  int64_t rows_checked = 0;
  double hit_rate = 0;
  double step_microseconds = 0;  // the median, from gathering the inputs to the end on the GPU
};

/// Serves the requests on the current context's GPU, and checks every result. Throws at the
/// first one that is wrong.
Summary run(Runtime& runtime, const Model& model, const Traffic& traffic, jitney_stream stream);

/// For the kernels that run() can launch, on an sm_90.
std::string prewarm_request(const Model& model);

}  // namespace jitney::demo
