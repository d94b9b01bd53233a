// hisparse_load_paged for one request, as jitney/ops.h words it.
#pragma once

#include "tests/kernels/reference/lru.hpp"

namespace jitney::reference {

/// One request's row of each table. A query past the request's first Q has no tags and no order.
struct PagedRequest {
  std::span<int32_t> tags;
  std::span<int16_t> lru;
  std::span<const int32_t> host_blocks;
  std::span<const int32_t> resident_blocks;
  std::span<const int32_t> slot_blocks;
  int64_t page_size;
};

struct PagedResolution {
  std::vector<int32_t> results;
  std::vector<int32_t> valid_counts;
  std::vector<RowCopy> copies;
  int64_t hits = 0;
  int64_t overflows = 0;
};

/// `tokens` holds the `top_k` tokens of each of the request's queries, one query after another.
PagedResolution resolve_paged(const PagedRequest& request, std::span<const int32_t> tokens,
                              int64_t top_k, PoolRows pool_rows);

}  // namespace jitney::reference
