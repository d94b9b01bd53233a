// The decode workload that the swap-in figures are measured on.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <jitney/ops.hpp>

#include "tools/bench/grid.hpp"
#include "tools/bench/sections.hpp"
#include "tools/bench/timing.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::bench {

using reference::GpuArray;

/// How a step calls the ops.
struct StepForm {
  bool shared = false;  // only the first layer of each group selects
  bool workspace = false;
  bool side_by_side = false;  // one load copies a group's rows
  bool query_by_query = false;
};

struct SwapInShape {
  int64_t row_bytes;
  int64_t extent = 64;  // tokens that lie together in the host's pool
  int32_t layout = JITNEY_LAYOUT_LINEAR;
  bool separate_v = false;  // the two halves of a layer's host pool then hold K and V
  int64_t slots = kSlots;
  int64_t queries = 1;
  int64_t requests = kMaxBatch;
  int64_t policy = JITNEY_POLICY_LRU;
};

/// Layers with pools and state of their own, whose requests each miss an exact number of tokens at
/// each step.
class SwapInRig {
 public:
  /// `host_pools` has kPoolBytes for each layer.
  SwapInRig(const Session& session, const GpuArray<uint8_t>& host_pools, const SwapInShape& shape);

  /// The first `batch` requests replace `misses` of their tokens with ones that are not resident.
  /// Further queries differ from the first in a tenth of their tokens, which are resident.
  void advance(int64_t batch, int64_t misses);

  /// Records the layer's plan if `fields` has skip_io or `form` is shared. `fields` may also bring
  /// the counters. A `query` serves that query alone.
  void load(int64_t layer, int64_t batch, const StepForm& form = {},
            jitney_hisparse_load_args fields = {}, int64_t query = -1) const;
  void copy(int64_t layer, int64_t planning_layer, int64_t batch, int32_t blocks) const;

  /// Microseconds for each layer.
  double time(const GpuTimer& timer, int64_t batch, int64_t misses, const StepForm& form);

  [[nodiscard]] Tensor host_pool(int64_t layer, int half = 0) const;
  [[nodiscard]] Tensor device_pool(int64_t layer, int half = 0) const;

 private:
  struct Selection {
    std::vector<int32_t> order;  // of all tokens, in which they come to be selected
    int64_t used = 0;
    std::vector<int32_t> shared;  // by all queries, and then the tokens of each further query
  };

  [[nodiscard]] int64_t device_rows_per_request() const { return shape_.slots + 64; }
  [[nodiscard]] int64_t halves() const { return shape_.separate_v ? 2 : 1; }
  [[nodiscard]] int64_t distinct_tokens() const {
    return kTopK + (shape_.queries - 1) * (kTopK / 10);
  }
  void fill_buffers();
  void step(int64_t batch, const StepForm& form, const jitney_tensor* counters = nullptr) const;
  [[nodiscard]] std::array<Tensor, 3> plan(int64_t layer, int64_t batch) const;
  void expect_misses(int64_t batch, int64_t misses, const StepForm& form);

  const Session& session_;
  const GpuArray<uint8_t>& host_pools_;
  SwapInShape shape_;
  reference::PoolLayout layout_;
  reference::Random random_{1};
  std::vector<Selection> selections_;

  GpuArray<int32_t> tokens_;
  GpuArray<int32_t> results_;
  GpuArray<int32_t> tags_;
  GpuArray<int16_t> lru_;
  GpuArray<int32_t> device_rows_;
  GpuArray<int64_t> host_rows_;
  GpuArray<uint8_t> device_pools_;
  GpuArray<int32_t> state_rows_;
  GpuArray<int32_t> lengths_;
  GpuArray<int32_t> real_requests_;
  GpuArray<int64_t> plan_sources_;
  GpuArray<int32_t> plan_destinations_;
  GpuArray<int32_t> plan_counts_;
  GpuArray<uint8_t> workspace_;
};

}  // namespace jitney::bench
