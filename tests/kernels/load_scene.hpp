// Every tensor of hisparse_load, each with a stride of its own, mirrored by the reference.
#pragma once

#include <optional>

#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/reference/lru.hpp"

namespace jitney::testing {

struct LoadSizes {
  int32_t top_k;
  int32_t slots;
  int64_t row_bytes;
  int32_t layout = JITNEY_LAYOUT_LINEAR;
  int32_t queries = 1;
  int pairs = 1;  // of pools
  int64_t state_rows = 6;
  int64_t context = 4 * slots;
  int64_t policy = JITNEY_POLICY_LRU;
  int64_t layers = 0;          // 0: the pools have no such axis
  bool side_by_side = false;   // on the host
  int64_t block_size = 0;      // 0: single tokens are selected
  int64_t pool_page_size = 0;  // up to 64, in the dsv4 layout

  [[nodiscard]] int64_t columns() const { return int64_t{queries} * top_k; }
  /// In a query's selection.
  [[nodiscard]] int64_t entries() const { return block_size != 0 ? top_k / block_size : top_k; }
};

struct BatchRow {
  int64_t state_row;
  int64_t length;
  std::vector<int32_t> tokens;  // for all queries
};

struct StepOptions {
  std::optional<int32_t> real_requests;
  bool wide_indices = false;
  bool record = true;  // the plan and the counters
  bool skip_io = false;
  bool in_graph = false;
  bool workspace = false;
};

class LoadScene {
 public:
  /// State rows start released, with shuffled device rows of their own and random host rows.
  LoadScene(Runtime& runtime, const Placement& placement, const LoadSizes& sizes);

  /// The reference's copy of a state row, and of its two tables. Call upload() after a change.
  reference::StateRow state(int64_t row);
  std::span<int32_t> device_rows(int64_t row);
  std::span<int64_t> host_rows(int64_t row);
  void upload() const;

  /// Runs the kernel alone. `change` may edit the arguments first.
  void launch(const std::vector<BatchRow>& batch, const StepOptions& options = {},
              const std::function<void(jitney_hisparse_load_args&)>& change = {});
  /// Runs the reference alone, for row `request` of a batch.
  void apply_reference(const BatchRow& row, int64_t request, const StepOptions& options);
  /// Runs the kernel and the reference, and compares every output and all state.
  ::testing::AssertionResult step(const std::vector<BatchRow>& batch,
                                  const StepOptions& options = {});

  [[nodiscard]] ::testing::AssertionResult matches() const;
  [[nodiscard]] bool state_matches(int64_t row);
  [[nodiscard]] bool guards_intact() const;
  /// The kernel's results for a row of the last batch.
  [[nodiscard]] std::vector<int32_t> results(int64_t request) const;

  const LoadSizes sizes;
  const PoolLayout layout;
  const reference::PoolRows pool_rows;
  std::vector<Mirrored<uint8_t>> host_pools;
  std::vector<Mirrored<uint8_t>> device_pools;
  Mirrored<int64_t> counters;

 private:
  template <class Visit>
  void for_each_array(Visit visit) const;

  void copy_row(int64_t from, int64_t to);
  [[nodiscard]] Tensor pool_view(const Mirrored<uint8_t>& pool, bool side_by_side) const;

  Runtime& runtime_;
  Placement placement_;
  Mirrored<int32_t> tags_;
  Mirrored<int16_t> lru_;
  Mirrored<int32_t> device_rows_;
  Mirrored<int64_t> host_rows_;
  Mirrored<int32_t> results_;
  Mirrored<int64_t> plan_sources_;
  Mirrored<int32_t> plan_destinations_;
  Mirrored<int32_t> plan_counts_;
  Mirrored<uint8_t> workspace_;
};

}  // namespace jitney::testing
