// Decode steps over the grid of batches, miss counts and row sizes, and the load's other forms.
#include "runtime/base/format.hpp"
#include "runtime/json/json.hpp"
#include "tools/bench/swap_in_rig.hpp"

namespace jitney::bench {
namespace {

using core::formatted;
using core::JsonNode;
using Sizes = std::vector<int64_t>;

Sizes sizes_of(const JsonNode& list) {
  Sizes sizes;
  for (const JsonNode& size : list.items()) sizes.push_back(size.integer());
  return sizes;
}

class SwapInCells {
 public:
  explicit SwapInCells(const Session& session)
      : session_(session),
        timer_(session.stream),
        link_(timer_.link_ceiling()),
        pools_(kLayers * kPoolBytes, {.stream = session.stream, .pinned = true}) {
    session.report({"link", link_, "GB/s", "a copy from pinned memory"});
  }

  void measure(const std::string& label, SwapInShape shape, const Sizes& batches,
               const Sizes& miss_counts, const StepForm& form = {}) const {
    shape.requests = std::ranges::max(batches);
    SwapInRig rig(session_, pools_, shape);
    for (const int64_t batch : batches) {
      for (const int64_t misses : miss_counts) {
        const double time = rig.time(timer_, batch, misses, form);
        const int64_t payload = batch * misses * shape.row_bytes * (shape.separate_v ? 2 : 1);
        session_.report({formatted("{}, batch {}, {} misses", label, batch, misses), time, "us",
                         share_of("the link", link_, payload, time)});
      }
    }
  }

  void measure_table(const std::string& name) const {
    for (const JsonNode& line : JsonNode::parse(kGrid, "the grid")[name].items()) {
      const std::string step = line["step"].text();
      const SwapInShape shape{.row_bytes = line["row_bytes"].integer(),
                              .extent = line["extent"].integer()};
      for (const JsonNode& item : line["forms"].items()) {
        const std::string form = item.text();
        measure(formatted("{}, {}, {} B", step, form, shape.row_bytes), shape,
                sizes_of(line["batches"]), sizes_of(line["misses"]),
                {.shared = step == "shared",
                 .workspace = form != "plain",
                 .side_by_side = form == "side_by_side"});
      }
    }
  }

 private:
  const Session& session_;
  GpuTimer timer_;
  double link_;
  GpuArray<uint8_t> pools_;
};

}  // namespace

void swap_in(const Session& session) {
  const SwapInCells cells(session);
  cells.measure_table("swap_in");
  const Sizes typical{kTypicalMisses};
  const Sizes few_and_typical{2, kTypicalMisses};
  cells.measure("by frequency", {.row_bytes = 656, .policy = JITNEY_POLICY_FREQUENCY}, {1},
                few_and_typical);
  cells.measure("DSV4 layout", {.row_bytes = 584, .layout = JITNEY_LAYOUT_DSV4}, {1, 16}, typical,
                {.workspace = true});
  cells.measure("K and V of 256 B", {.row_bytes = 256, .separate_v = true}, {1, 16}, typical,
                {.workspace = true});
  cells.measure("16384 slots", {.row_bytes = 656, .slots = 16384}, {1}, few_and_typical);

  const SwapInShape drafts{.row_bytes = 656, .slots = 8192, .queries = 4};
  cells.measure("4 queries in one call", drafts, {1}, few_and_typical);
  cells.measure("4 queries in four calls", drafts, {1}, few_and_typical, {.query_by_query = true});
}

void large_pool(const Session& session) {
  SwapInCells(session).measure_table("large_pool");
}

}  // namespace jitney::bench
