// hisparse_load with sparse_block_size.
#include <gmock/gmock.h>

#include "tests/kernels/load_scene.hpp"

namespace jitney::testing {
namespace {

using BlockSelection = OpTest;

constexpr LoadSizes kLargeBlocks{
    .top_k = 384, .slots = 512, .row_bytes = 256, .pairs = 2, .block_size = 128};
constexpr LoadSizes kOddBlocks{
    .top_k = 105, .slots = 300, .row_bytes = 256, .pairs = 2, .state_rows = 12, .block_size = 3};

TEST_F(BlockSelection, AShortRowKeepsFullBlocksAfterAPartialOne) {
  LoadScene scene(runtime(), placement(), kLargeBlocks);
  ASSERT_TRUE(scene.step({{0, 300, {2, 0, 1}}}));
  const std::vector<int32_t> results = scene.results(0);
  EXPECT_EQ(std::ssize(results) - std::ranges::count(results, -1), 300);
  EXPECT_EQ(results[43], scene.device_rows(0)[299]);
  EXPECT_EQ(results[44], -1);
  EXPECT_EQ(results[383], scene.device_rows(0)[255]);
}

TEST_F(BlockSelection, ABlockWhoseTokensPassInt32SelectsNothing) {
  LoadScene scene(runtime(), placement(), kLargeBlocks);
  for (const int64_t length : {300, 2000}) {
    ASSERT_TRUE(scene.step({{0, length, {1 << 25, -1, INT32_MIN}}}));
    EXPECT_EQ(scene.results(0), std::vector<int32_t>(kLargeBlocks.top_k, -1));
  }
}

TEST_F(BlockSelection, MatchesTheReferenceOverManySteps) {
  for (const LoadSizes& sizes : {kLargeBlocks, kOddBlocks}) {
    LoadScene scene(runtime(), placement(), sizes);
    Random random(sizes.block_size);
    for (int step = 0; step < 12; ++step) {
      // A full batch of the odd blocks is large enough to use the workspace.
      std::vector<BatchRow> batch(step % 4 == 0 ? sizes.state_rows
                                                : random.between(1, sizes.state_rows));
      for (int64_t row = 0; row < std::ssize(batch); ++row) {
        batch[row] = {row, random.between(1, sizes.context), std::vector<int32_t>(sizes.entries())};
        for (int32_t& block : batch[row].tokens)
          block =
              static_cast<int32_t>(random.between(-1, batch[row].length / sizes.block_size + 1));
      }
      ASSERT_TRUE(scene.step(batch, {.record = step % 3 != 0, .workspace = step % 2 == 0}))
          << "in step " << step;
    }
    EXPECT_GT(scene.counters.expected[JITNEY_COUNTER_HITS], 0);
    EXPECT_GT(scene.counters.expected[JITNEY_COUNTER_MISSES], 0);
  }
}

TEST_F(BlockSelection, RefusesWhatItCannotServe) {
  const auto refusal = [&](const LoadSizes& sizes, int64_t block_size) {
    LoadScene scene(runtime(), placement(), sizes);
    return refusal_of([&] {
      scene.launch({{0, 9, std::vector<int32_t>(sizes.queries * sizes.entries())}}, {},
                   [&](auto& args) { args.sparse_block_size = block_size; });
    });
  };
  using ::testing::HasSubstr;
  EXPECT_THAT(refusal(kLargeBlocks, -1), HasSubstr("sparse_block_size"));
  EXPECT_THAT(refusal(kLargeBlocks, 256), HasSubstr("at most hot_buffer_size"));
  EXPECT_THAT(refusal(kLargeBlocks, 130), HasSubstr("top_k_device_locs"));
  EXPECT_THAT(refusal({.top_k = 2, .slots = 4, .row_bytes = 6, .queries = 3}, 2),
              HasSubstr("expected 1 with sparse_block_size"));
}

}  // namespace
}  // namespace jitney::testing
