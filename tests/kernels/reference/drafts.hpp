// hisparse_load_drafts for one request, as jitney/ops.h words it.
#pragma once

#include "tests/kernels/reference/lru.hpp"

namespace jitney::reference {

/// One request's row of each state table.
struct DraftState {
  std::span<int32_t> tags;  // H + E
  std::span<int32_t> ages;  // H
  std::span<int32_t> device_rows;
  std::span<int32_t> scratch_rows;
  std::span<int64_t> host_rows;
};

/// `tokens` holds one selection for each of `lengths`. Nothing is counted in the result.
Resolution resolve_drafts(const DraftState& state, std::span<const int32_t> tokens,
                          std::span<const int64_t> lengths, PoolRows pool_rows);

}  // namespace jitney::reference
