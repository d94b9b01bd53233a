// hisparse_load and hisparse_reset for one request, as docs/reference/ops.md words them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <jitney/ops.h>

namespace jitney::reference {

/// One request's row of each state table.
struct StateRow {
  std::span<int32_t> tags;  // H
  std::span<int16_t> lru;   // H: the policy's state
  std::span<const int32_t> device_rows;
  std::span<const int64_t> host_rows;
};

struct PoolRows {
  int64_t host;
  int64_t device;
};

/// Both are -1 for a miss with a row outside its pool.
struct RowCopy {
  int64_t host_row;
  int32_t device_row;
};

struct Resolution {
  std::vector<int32_t> results;
  std::vector<RowCopy> copies;
  std::array<int64_t, 4> counters{};  // by JITNEY_COUNTER_*
};

/// `tokens` holds the selections of all `queries` queries, one after another.
Resolution resolve(const StateRow& state, std::span<const int32_t> tokens, int queries,
                   int64_t length, PoolRows pool_rows, int64_t policy = JITNEY_POLICY_LRU);

/// The same for one query that selects `blocks` of `block_size` tokens.
Resolution resolve_blocks(const StateRow& state, std::span<const int32_t> blocks,
                          int64_t block_size, int64_t length, PoolRows pool_rows, int64_t policy);

void admit(const StateRow& state, int64_t length);
void release(const StateRow& state);

}  // namespace jitney::reference
