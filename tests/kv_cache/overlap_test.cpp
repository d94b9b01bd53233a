// Steps that run at the same time, which only a GPU can show.
#include <gmock/gmock.h>

#include "tests/kv_cache/rig.hpp"

namespace jitney::testing {
namespace {

using Overlap = GpuTest;

TEST_F(Overlap, TheCacheRecoversFromTwoGraphsAtOnce) {
  constexpr int64_t kBatch = 1024;  // so that a step ends on many more blocks than the rig's
  Rig rig({.pattern = "F", .options = {.max_requests = 1, .max_length = 100}}, stream());
  Row row{rig.admit(0, 80), 81, {0, 79}};
  row.selection.resize(rig.columns(), -1);

  const reference::GpuArray<int64_t> padding(std::vector<int64_t>(kBatch, -1), {stream()});
  const reference::GpuArray<int64_t> locations(std::vector<int64_t>(kBatch), {stream()});
  const Tensor nobody = padding.tensor();
  const core::cuda::Graph steps = core::cuda::capture(stream(), [&] {
    for (int count = 0; count < 500; ++count) {
      KvStep step(rig.cache, {.requests = nobody, .lengths = nobody}, stream());
      step.locations(locations.tensor());
      step.end();
    }
  });
  const core::cuda::GraphExec first = core::cuda::instantiate(steps.get());
  const core::cuda::GraphExec second = core::cuda::instantiate(steps.get());
  const core::cuda::Stream other = core::cuda::make_stream();
  synchronize();
  core::cuda::driver().GraphLaunch(first.get(), stream());
  core::cuda::driver().GraphLaunch(second.get(), other.get());
  core::cuda::driver().StreamSynchronize(other.get());
  if (take_faults().empty()) GTEST_SKIP() << "the graphs ran one after the other";

  rig.step({}, 500);  // which is refused if they left a step open
  std::ignore = take_faults();
  rig.step({row}, 500);
  EXPECT_TRUE(rig.attended(0, row, run_of(0, 80)));
  EXPECT_EQ(take_faults(), "");
}

}  // namespace
}  // namespace jitney::testing
