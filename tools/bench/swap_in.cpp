// hisparse_load over the grid of batches, miss counts and row sizes, and in its other forms.
#include "runtime/base/format.hpp"
#include "tools/bench/swap_in_rig.hpp"

namespace jitney::bench {
namespace {

using core::formatted;

class SwapInCells {
 public:
  SwapInCells(const Session& session, int64_t pool_bytes)
      : session_(session),
        timer_(session.stream),
        link_(timer_.link_ceiling()),
        pool_(pool_bytes, {.stream = session.stream, .pinned = true}) {
    session.report({"link", link_, "GB/s", "a copy from pinned memory"});
  }

  void measure(const std::string& label, const SwapInShape& shape,
               std::initializer_list<int64_t> batches, std::initializer_list<int64_t> miss_counts,
               bool one_by_one = false) const {
    SwapInRig rig(session_, pool_, shape);
    for (const int64_t batch : batches) {
      for (const int64_t misses : miss_counts) {
        const double time = rig.time(timer_, batch, misses, one_by_one);
        const int64_t payload = batch * misses * shape.row_bytes * (shape.separate_v ? 2 : 1);
        session_.report({formatted("{}, batch {}, {} misses", label, batch, misses), time, "us",
                         share_of("the link", link_, payload, time)});
      }
    }
  }

 private:
  const Session& session_;
  GpuTimer timer_;
  double link_;
  GpuArray<uint8_t> pool_;
};

}  // namespace

void swap_in(const Session& session) {
  const SwapInCells cells(session, kGridPoolBytes);
  for (const int64_t bytes : {656, 1152}) {
    cells.measure(formatted("{} B", bytes), {.row_bytes = bytes}, {1, 4, 16, 64},
                  {2, 102, kTypicalMisses});
  }
  cells.measure("DSV4 layout", {.row_bytes = 584, .layout = JITNEY_LAYOUT_DSV4, .requests = 16},
                {1, 16}, {kTypicalMisses});
  cells.measure("K and V of 256 B", {.row_bytes = 256, .separate_v = true, .requests = 16}, {1, 16},
                {kTypicalMisses});
  cells.measure("16384 slots", {.row_bytes = 656, .slots = 16384, .requests = 1}, {1},
                {2, kTypicalMisses});

  const SwapInShape drafts{.row_bytes = 656, .slots = 8192, .queries = 4, .requests = 4};
  cells.measure("4 queries in one call", drafts, {1, 4}, {2, kTypicalMisses});
  cells.measure("4 queries in four calls", drafts, {1, 4}, {2, kTypicalMisses}, true);
}

void large_pool(const Session& session) {
  const SwapInCells cells(session, 16L << 30);
  for (const int64_t bytes : {656, 1152}) {
    cells.measure(formatted("{} B, scattered pages", bytes), {.row_bytes = bytes}, {16, 64},
                  {kTypicalMisses});
    cells.measure(formatted("{} B, one extent", bytes), {.row_bytes = bytes, .extent = kContext},
                  {16, 64}, {kTypicalMisses});
  }
}

}  // namespace jitney::bench
