// hisparse_backup for one request, as jitney/ops.h words it.
#pragma once

#include <algorithm>
#include <vector>

#include "tests/kernels/reference/lru.hpp"

namespace jitney::reference {

/// The rows of the first `accepted` of the `queries` newest tokens. They may lie outside a pool.
inline std::vector<RowCopy> rows_to_back_up(const StateRow& state, int64_t length, int64_t queries,
                                            int64_t accepted) {
  std::vector<RowCopy> copies;
  const int64_t first_untagged = std::max(std::ssize(state.lru), length - queries);
  for (int64_t query = 0; length >= queries && query < std::min(queries, accepted); ++query) {
    const int64_t token = length - queries + query;
    const int64_t slot =
        token < first_untagged ? token : std::ssize(state.lru) + token - first_untagged;
    copies.push_back({token < std::ssize(state.host_rows) ? state.host_rows[token] : -1,
                      state.device_rows[slot]});
  }
  return copies;
}

}  // namespace jitney::reference
