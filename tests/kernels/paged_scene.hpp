// Every tensor of hisparse_load_paged, mirrored by the reference. The device pool is one layer of a
// slab whose blocks are a page and three rows apart.
#pragma once

#include <optional>

#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/reference/paged.hpp"

namespace jitney::testing {

struct PagedSizes {
  int32_t top_k;
  int32_t slots;
  int64_t row_bytes;
  int32_t queries = 1;
  int64_t page_size = 4;
  int64_t requests = 6;                       // and state rows
  int64_t pages = 4 * slots / page_size + 1;  // of a request

  [[nodiscard]] int64_t slot_blocks() const { return (slots + page_size - 1) / page_size; }
  [[nodiscard]] int64_t page_stride() const { return page_size + 3; }
  [[nodiscard]] int64_t most_rows() const { return requests * (queries + 2); }
};

struct QueryRow {
  int32_t request;
  std::vector<int32_t> tokens;
};

struct PagedOptions {
  std::optional<int32_t> real_queries;
  bool record = true;  // every optional output
  bool resident = true;
};

class PagedScene {
 public:
  /// Each request starts with empty slots and all its pages on the host, in blocks of its own.
  PagedScene(Runtime& runtime, const Placement& placement, const PagedSizes& sizes);

  /// Uploads the tables and runs the kernel alone. `change` may edit the arguments first.
  void launch(const std::vector<QueryRow>& batch, const PagedOptions& options = {},
              const std::function<void(jitney_hisparse_load_paged_args&)>& change = {});
  /// Runs the kernel and the reference, and compares every output and all state.
  ::testing::AssertionResult step(const std::vector<QueryRow>& batch,
                                  const PagedOptions& options = {});
  [[nodiscard]] bool guards_intact() const;

  /// The reference's copy of a row of a table that has one for each request.
  template <class T>
  std::span<T> row(Mirrored<T>& table, int64_t index) const {
    const int64_t stride = table.size() / sizes.requests;
    return std::span(table.expected).subspan(index * stride, stride - 1);
  }

  const PagedSizes sizes;
  const reference::PoolRows pool_rows;
  Mirrored<int32_t> state_rows;
  Mirrored<int32_t> tags;
  Mirrored<int16_t> lru;
  Mirrored<int32_t> host_blocks;
  Mirrored<int32_t> resident_blocks;
  Mirrored<int32_t> slot_blocks;
  Mirrored<int32_t> results;  // rows of K + 1, like the other outputs
  Mirrored<int64_t> counters;
  Mirrored<int64_t> overflows;

 private:
  template <class Visit>
  void for_each_array(Visit visit) const;

  reference::PagedResolution resolve(int32_t request, std::span<const int32_t> tokens,
                                     int64_t slots, const PagedOptions& options);
  void expect(int64_t first_row, const reference::PagedResolution& resolution, bool record);
  [[nodiscard]] int64_t strided(int64_t device_row) const;

  Runtime& runtime_;
  Placement placement_;
  Mirrored<uint8_t> host_pool_;
  Mirrored<uint8_t> device_pool_;
  Mirrored<int32_t> strided_results_;
  Mirrored<int32_t> valid_counts_;
  Mirrored<int32_t> plan_sources_;
  Mirrored<int32_t> plan_destinations_;
  Mirrored<int32_t> plan_counts_;
};

}  // namespace jitney::testing
