// The rules of hisparse_load, one at a time, with the results written out.
#include <numeric>

#include "tests/kernels/load_scene.hpp"

namespace jitney::testing {
namespace {

using Ints = std::vector<int32_t>;

/// State row 0 is the manual's example: H = 4, in device rows from 20 on.
class HisparseLoad : public OpTest {
 protected:
  LoadScene& example(const LoadSizes& sizes = {.top_k = 4, .slots = 4, .row_bytes = 7}) {
    LoadScene& scene = scene_.emplace(runtime(), placement(), sizes);
    std::iota(scene.device_rows(0).begin(), scene.device_rows(0).end(), 20);
    std::ranges::copy(Ints{5, 0, 3, 1}, scene.state(0).tags.begin());
    std::ranges::copy(Ints{2, 0, 3, 1}, scene.state(0).lru.begin());
    scene.upload();
    return scene;
  }

  /// The results of one step, which must also agree with the reference in all else.
  Ints load(int64_t length, const Ints& tokens, const StepOptions& options = {}) {
    EXPECT_TRUE(scene_->step({{0, length, tokens}}, options));
    return scene_->results(0);
  }

  Ints tags() { return {scene_->state(0).tags.begin(), scene_->state(0).tags.end()}; }
  Ints lru() { return {scene_->state(0).lru.begin(), scene_->state(0).lru.end()}; }

 private:
  std::optional<LoadScene> scene_;
};

TEST_F(HisparseLoad, GivesTheDocumentedResult) {
  LoadScene& scene = example();
  EXPECT_EQ(load(9, {1, 7, 8, -1}), (Ints{23, 22, 24, -1}));
  EXPECT_EQ(tags(), (Ints{5, 0, 7, 1}));
  EXPECT_EQ(lru(), (Ints{0, 1, 2, 3}));
  EXPECT_EQ(scene.device_pools[0].read(22 * 7, 7),
            scene.host_pools[0].read(scene.host_rows(0)[7] * 7, 7));
  EXPECT_EQ(scene.counters.read(), (std::vector<int64_t>{1, 1, 0, 1}));
}

// The spare slots 0, 1 and 2 have the priorities 64, 70 and 76. Without its use, slot 2 had 58.
TEST_F(HisparseLoad, ByFrequencyKeepsAnOldTokenThatWasUsed) {
  constexpr int kUsedOnce = 4 << 8;
  LoadScene& scene =
      example({.top_k = 4, .slots = 4, .row_bytes = 7, .policy = JITNEY_POLICY_FREQUENCY});
  scene.state(0).lru[2] += kUsedOnce;
  scene.upload();
  EXPECT_EQ(load(9, {1, 7, 8, -1}), (Ints{23, 20, 24, -1}));
  EXPECT_EQ(tags(), (Ints{7, 0, 3, 1}));
  EXPECT_EQ(lru(), (Ints{kUsedOnce, 1, kUsedOnce + 4, kUsedOnce}));
}

TEST_F(HisparseLoad, ServesAShortRowWithoutItsState) {
  example();
  EXPECT_EQ(load(3, {2, 3, 0, 1}), (Ints{22, -1, 20, -1}));
  EXPECT_EQ(load(-5, {0, 0, 0, 0}), (Ints{-1, -1, -1, -1}));
  EXPECT_EQ(tags(), (Ints{5, 0, 3, 1}));
}

TEST_F(HisparseLoad, LeavesPaddedRowsAlone) {
  LoadScene& scene = example();
  EXPECT_EQ(load(9, {1, 7, 8, 2}, {.real_requests = 0}), (Ints{-1, -1, -1, -1}));
  EXPECT_TRUE(scene.step({{-1, 9, {1, 7, 8, 2}}, {scene.sizes.state_rows, 9, {1, 7, 8, 2}}}));
  EXPECT_EQ(scene.results(1), (Ints{-1, -1, -1, -1}));
  EXPECT_EQ(lru(), (Ints{2, 0, 3, 1}));
}

TEST_F(HisparseLoad, CountsARepeatedTokenOnce) {
  example();
  EXPECT_EQ(load(9, {7, 6, 7, 6}), (Ints{22, 20, 22, 20}));
  EXPECT_EQ(lru(), (Ints{3, 1, 2, 0}));
}

TEST_F(HisparseLoad, IgnoresTokensOutsideTheSequenceOrTheTable) {
  const LoadScene& scene = example();
  EXPECT_EQ(load(9, {9, INT32_MAX, INT32_MIN, -2}), (Ints{-1, -1, -1, -1}));
  const auto width = static_cast<int32_t>(scene.sizes.context);
  EXPECT_EQ(load((int64_t{1} << 32) + 2, {width, 1, -1, -1}), (Ints{-1, 23, -1, -1}));
  EXPECT_EQ(tags(), (Ints{5, 0, 3, 1}));
}

TEST_F(HisparseLoad, EmptiesTheSlotOfAMissOutsideItsPool) {
  LoadScene& scene = example();
  scene.host_rows(0)[7] = scene.pool_rows.host;
  scene.device_rows(0)[0] = -3;
  scene.upload();
  EXPECT_EQ(load(9, {7, 6, 4, 7}), (Ints{-1, -1, 23, -1}));
  EXPECT_EQ(tags(), (Ints{-1, 0, -1, 4}));
}

TEST_F(HisparseLoad, FindsDraftTokensInTheirOwnSlots) {
  LoadScene& scene = example({.top_k = 2, .slots = 4, .row_bytes = 6, .queries = 3});
  reference::admit(scene.state(0), 3);
  scene.upload();
  EXPECT_EQ(load(6, {3, 0, 4, 3, 5, 4}), (Ints{23, 20, 24, 23, 25, 24}));
  EXPECT_EQ(load(9, {6, 0, 7, 6, 8, 7}), (Ints{24, 20, 25, 24, 26, 25}));
}

TEST_F(HisparseLoad, CountsMissesBeyondTheSpareSlots) {
  const LoadScene& scene = example({.top_k = 2, .slots = 4, .row_bytes = 6, .queries = 3});
  EXPECT_EQ(load(16, {5, 6, 0, 7, 8, 6}), (Ints{20, 22, 21, 23, -1, 22}));
  EXPECT_EQ(scene.counters.read(), (std::vector<int64_t>{2, 2, 1, 0}));
}

TEST_F(HisparseLoad, DoesNothingForAnEmptyBatch) {
  EXPECT_TRUE(example().step({}));
}

TEST_F(HisparseLoad, RefusesBadArgumentsAndWritesNothing) {
  using Args = jitney_hisparse_load_args;
  LoadScene& scene = example();
  const auto refuses = [&](const std::function<void(Args&)>& change, std::string_view text) {
    return refused([&] { scene.launch({{0, 9, {1, 7, 8, -1}}}, {}, change); }, text);
  };
  const auto refuses_tensor = [&](const jitney_tensor* Args::* field, const jitney_tensor* view,
                                  std::string_view text) {
    return refuses([&](Args& args) { args.*field = view; }, text);
  };
  const reference::GpuArray<int32_t> ints(64, placement());
  Bytes pageable(1024);

  EXPECT_TRUE(refuses([](Args& args) { args.hot_buffer_size = 3; },
                      "hisparse_load: top_k: expected at most hot_buffer_size, which is 3, got 4"));
  EXPECT_TRUE(refuses([](Args& args) { args.hot_buffer_size = 32769; },
                      "hot_buffer_size: expected an integer from 1 to 32768"));
  EXPECT_TRUE(refuses([](Args& args) { args.hot_buffer_size = args.num_top_k = 32768; },
                      "top_k: expected at most 11264 over all queries, which is what the shared "
                      "memory of any GPU"));
  EXPECT_TRUE(refuses([](Args& args) { args.item_size_bytes = 0; },
                      "item_size_bytes: expected an integer from 1"));
  EXPECT_TRUE(refuses_tensor(&Args::host_cache, Tensor(pageable.data(), kHost, kUInt8, {1022}),
                             "host_cache: expected pinned memory"));
  EXPECT_TRUE(refuses_tensor(&Args::host_cache, scene.host_pools[0].tensor({int64_t{7} << 30}),
                             "host_cache: expected pinned memory"));
  EXPECT_TRUE(refuses_tensor(&Args::device_buffer, scene.host_pools[0].tensor(),
                             "device_buffer: expected a tensor on GPU 0"));
  EXPECT_TRUE(refuses_tensor(&Args::host_cache_v, scene.host_pools[0].tensor(),
                             "device_buffer_v: expected a tensor, got NULL"));
  EXPECT_TRUE(refuses_tensor(&Args::lru_slots, ints.tensor({6, 4}),
                             "lru_slots: expected int16, got int32 [6, 4]"));
  EXPECT_TRUE(refuses_tensor(&Args::device_buffer_locs, ints.tensor({6, 4}),
                             "device_buffer_locs: expected the shape [>= 0, >= 5]"));
  EXPECT_TRUE(refuses_tensor(&Args::device_buffer_tokens, ints.tensor({6, 4}, {0, 1}),
                             "device_buffer_tokens: expected an output whose"));
  EXPECT_TRUE(refuses_tensor(&Args::top_k_device_locs, ints.tensor({1, 4}, {8, 2}),
                             "top_k_device_locs: expected a last stride of 1"));
  EXPECT_TRUE(refuses_tensor(&Args::top_k_tokens, ints.tensor({4}),
                             "top_k_tokens: expected the shape [B, K] or [B, Q, K]"));
  EXPECT_TRUE(
      refuses_tensor(&Args::seq_lens, ints.tensor({0}), "seq_lens: expected the shape [>= 1]"));
  EXPECT_TRUE(refuses_tensor(&Args::num_real_reqs, with_device(ints.tensor({1}), kHost),
                             "num_real_reqs: expected a tensor on GPU 0"));
  EXPECT_TRUE(refuses_tensor(&Args::miss_dst, nullptr, "miss_dst: expected a tensor, got NULL"));
  EXPECT_TRUE(refuses_tensor(&Args::counters, ints.tensor({4}), "counters: expected int64"));
  EXPECT_TRUE(refuses_tensor(&Args::counters, with_dtype(ints.tensor({5}), kInt64),
                             "counters: expected 4 adjacent elements"));
  EXPECT_TRUE(scene.matches());
}

}  // namespace
}  // namespace jitney::testing
