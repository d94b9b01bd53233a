// The tensors of hisparse_load_drafts, each beside what the reference says that it should hold.
#pragma once

#include <optional>

#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/reference/drafts.hpp"

namespace jitney::testing {

struct DraftSizes {
  int64_t top_k;
  int64_t slots;
  int64_t queries;
  int64_t extra_slots;
  int64_t context;
  int64_t row_bytes = 7;
  int64_t state_rows = 3;

  [[nodiscard]] int64_t columns() const { return queries * top_k; }
  [[nodiscard]] int64_t tagged() const { return slots + extra_slots; }
  [[nodiscard]] int64_t scratch() const { return std::max<int64_t>(columns() - slots, 1); }
  [[nodiscard]] int64_t most_requests() const { return std::max<int64_t>(state_rows, 12); }
};

struct DraftRow {
  int64_t state_row;
  std::vector<int64_t> lengths;
  std::vector<int32_t> tokens;
};

struct DraftOptions {
  std::optional<int32_t> real_requests;
  bool skip_io = false;
};

/// Every state row starts with no tags, and with shuffled rows of its own in both pools.
class DraftScene {
 public:
  DraftScene(Runtime& runtime, const Placement& placement, const DraftSizes& sizes);

  /// What the tables should hold. Changes reach the GPU with the next call.
  reference::DraftState state(int64_t row);

  /// Runs the op alone. `change` may edit the arguments first.
  void launch(const std::vector<DraftRow>& batch, const DraftOptions& options = {},
              const std::function<void(jitney_hisparse_load_drafts_args&)>& change = {});
  /// Runs the op and the reference, expects every tensor to match, and returns each row's part.
  std::vector<reference::Resolution> step(const std::vector<DraftRow>& batch,
                                          const DraftOptions& options = {});
  /// Makes the last call's copies in another device pool.
  void replay(int64_t requests, const Mirrored<uint8_t>& pool) const;

  [[nodiscard]] bool guards_intact() const;

  DraftSizes sizes;
  PoolLayout layout;
  reference::PoolRows pool_rows;
  Random random{1};
  Mirrored<uint8_t> host_pool;
  Mirrored<uint8_t> device_pool;

 private:
  Runtime& runtime_;
  Placement placement_;
  Mirrored<int32_t> tags_;
  Mirrored<int32_t> ages_;
  Mirrored<int32_t> device_rows_;
  Mirrored<int32_t> scratch_rows_;
  Mirrored<int64_t> host_rows_;
  Mirrored<int32_t> results_;
  Mirrored<int64_t> sources_;
  Mirrored<int32_t> destinations_;
  Mirrored<int32_t> counts_;
  bool wide_indices_ = false;
};

}  // namespace jitney::testing
