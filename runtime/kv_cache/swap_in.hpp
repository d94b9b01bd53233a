// A step's loads, and the copies that follow them on a second stream.
#pragma once

#include <vector>

#include "runtime/kv_cache/backend.hpp"
#include "runtime/kv_cache/coverage.hpp"
#include "runtime/kv_cache/step_memory.hpp"

namespace jitney::core::kv {

struct Load {
  int group;
  Span part;
  kernels::Selections<const int32_t> tokens;
  kernels::Selections<int32_t> results;
  bool masked;
  bool deferred;  // the selecting layer's copies go to the second stream too
};

class SwapIn {
 public:
  explicit SwapIn(const Backend& backend);

  void begin(const StepMemory& memory, int64_t batch, bool side_stream);

  void start(const Load& load, CUstream stream);
  /// Makes `stream` wait until the part's rows are in the layer's pool.
  void wait(int layer, Span part, CUstream stream);
  /// Makes `stream` wait for all copies. Without `complete`, those not yet launched are dropped.
  void join(CUstream stream, bool complete);

  /// Into how many parts a selecting layer is best split.
  [[nodiscard]] int64_t best_parts() const;

 private:
  /// Layers, and rows of the batch.
  struct Copy {
    Span layers;
    Span part;
    CUevent done = nullptr;
  };

  [[nodiscard]] int64_t expected_misses(int64_t rows) const;
  [[nodiscard]] int64_t expected_bytes(int64_t rows) const;
  [[nodiscard]] int64_t layers_in_a_copy() const;
  void resolve(const Load& load, int copied_layers, CUstream stream) const;
  void launch_copy(Copy copy);
  void launch_owed(Span part);
  void await(Span layers, Span part, CUstream stream);
  CUevent record(CUstream stream);

  const Backend& backend_;
  cuda::Stream side_;
  std::vector<cuda::Event> events_;

  const StepMemory* memory_ = nullptr;
  int64_t batch_ = 0;
  bool shares_on_side_ = false;
  std::size_t used_events_ = 0;
  /// The shared layers' copies are held back until a wait, so that every part's own copy, which
  /// attention needs first, is ahead of them.
  std::vector<Copy> owed_;
  std::vector<Copy> launched_;
};

}  // namespace jitney::core::kv
