#pragma once

#include "runtime/kv_cache/backend.hpp"

namespace jitney::core::kv {

/// Gathers writes to the GPU's tables into few launches. No two before a flush() may overlap.
class TableWriter {
 public:
  TableWriter(const Backend& backend, CUstream stream) : backend_(backend), stream_(stream) {}

  /// Writes `first`, `first + step` and so on.
  void write(int32_t* to, int64_t count, int64_t first, int64_t step = 0) {
    if (params_.count == WriteParams::kMostRuns) flush();
    params_.runs[params_.count++] = {to, count, static_cast<int32_t>(first),
                                     static_cast<int32_t>(step)};
    longest_ = std::max(longest_, count);
  }

  void flush() {
    if (params_.count == 0) return;
    backend_.launch(
        backend_.kernels.write,
        {.grid = {backend_.looping_blocks(longest_, 4 * kFewThreads)}, .block = {kFewThreads}},
        params_, stream_);
    params_.count = 0;
    longest_ = 0;
  }

 private:
  const Backend& backend_;
  CUstream stream_;
  WriteParams params_{};
  int64_t longest_ = 0;
};

}  // namespace jitney::core::kv
