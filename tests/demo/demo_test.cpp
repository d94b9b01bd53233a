// The demo's whole path on the emulator: executor, graphs and every op, for tiny models.
#include "tools/demo/demo.hpp"

#include <gmock/gmock.h>

#include "tests/support/gpu_test.hpp"
#include "tools/demo/checker.hpp"
#include "tools/demo/engine.hpp"

namespace jitney::testing {
namespace {

using Demo = GpuTest;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const demo::Model kTiny{.top_k = 8, .reuses_selection = {false, true}, .prompt_limit = 200};

TEST_F(Demo, ServesWholeLivesAndReusesRequestNumbers) {
  const demo::Summary summary = demo::run(shared_runtime(), kTiny, {10, 16}, stream());
  EXPECT_EQ(summary.requests, 10);
  EXPECT_GE(summary.grew_long, 2);
  EXPECT_EQ(summary.graphs, 4);
  EXPECT_EQ(summary.smallest_batch, 1);
  EXPECT_GT(summary.largest_batch, 4);
  EXPECT_THAT(summary.hit_rate, ::testing::AllOf(::testing::Gt(0.4), ::testing::Lt(1.0)));
}

TEST_F(Demo, ServesTheDsv4Layout) {
  const demo::Model model{8, JITNEY_LAYOUT_DSV4, JITNEY_SCALE_UE8M0, {false, true}};
  EXPECT_GT(demo::run(shared_runtime(), model, {3, 8}, stream()).rows_checked, 2 * 4 * 8);
}

TEST_F(Demo, ServesTenTimesTheBatchAndContext) {
  demo::Model model{.top_k = 8, .reuses_selection = {false}};
  model.batch = 10 * kTiny.batch;
  model.prompt_limit = 480;
  const demo::Summary summary = demo::run(shared_runtime(), model, {80, 16}, stream());
  EXPECT_GT(summary.largest_batch, 40);
  EXPECT_GT(summary.longest_context, 480);
}

TEST_F(Demo, NoticesAWrongRowOnTheDevice) {
  const demo::Corpus corpus(kTiny, {stream()});
  demo::Engine engine(shared_runtime(), kTiny, corpus, 1, stream());
  demo::Checker checker(shared_runtime(), kTiny, corpus, engine.cache(), stream());
  demo::Request request{.length = 10, .final_length = 11, .selected = std::vector<int32_t>(16, 3)};
  request.number = engine.admit(request);
  checker.check_stored(request);

  static_cast<uint8_t*>(engine.cache().layers()[1]->pool->data)[3 * 656L] ^= 1;
  ++request.length;
  EXPECT_THAT([&] { checker.after_decode({&request, 1}, engine.decode({&request, 1})); },
              ThrowsMessage<Error>(HasSubstr("layer 1: a selected row differs")));
}

}  // namespace
}  // namespace jitney::testing
