// hisparse_load against the reference, over many seeded decode steps.
#include "tests/kernels/load_scene.hpp"

namespace jitney::testing {
namespace {

// Tokens collide in the hash table only where the context is much longer than the table.
constexpr LoadSizes kUneven{
    .top_k = 100, .slots = 300, .row_bytes = 656, .state_rows = 18, .context = 20000};

/// Requests that come, grow from short to long, and go, with some bad entries in their tables.
class Decode {
 public:
  Decode(LoadScene& scene, uint64_t seed) : scene_(scene), sizes_(scene.sizes), random_(seed) {
    for (int64_t row = 0; row < sizes_.state_rows; ++row) {
      requests_.push_back({row, 0, std::vector<int32_t>(sizes_.columns(), -1)});
      for (int64_t& host_row : scene.host_rows(row)) {
        if (random_.one_in(200)) host_row = random_.one_in(2) ? -1 : int64_t{1} << 32;
      }
      if (random_.one_in(3))
        scene.device_rows(row)[random_.below(sizes_.slots)] =
            static_cast<int32_t>(scene.pool_rows.device);
      restart(requests_.back());
    }
  }

  ::testing::AssertionResult step() {
    std::vector<BatchRow> batch;
    const int64_t size =
        std::min(random_.between(1, int64_t{1} << random_.below(8)), sizes_.state_rows);
    for (const int32_t row : random_.permutation(sizes_.state_rows)) {
      if (std::ssize(batch) < size) batch.push_back(advance(requests_[row]));
    }
    scene_.upload();
    StepOptions options{.wide_indices = random_.one_in(2),
                        .record = !random_.one_in(4),
                        .skip_io = random_.one_in(10),
                        .in_graph = random_.one_in(4),
                        .workspace = ++steps_ % 2 == 0};
    if (random_.one_in(2)) options.real_requests = random_.between(size - 2, size + 1);
    return scene_.step(batch, options);
  }

 private:
  void restart(BatchRow& request) {
    request.length = random_.one_in(4) ? random_.between(sizes_.slots - 4, sizes_.slots)
                                       : random_.between(1, sizes_.context - 1);
    const reference::StateRow state = scene_.state(request.state_row);
    reference::admit(state, request.length);
    if (sizes_.policy == JITNEY_POLICY_FREQUENCY && random_.one_in(2)) {  // any state is valid
      for (int16_t& slot : state.lru) slot = static_cast<int16_t>(random_.bits());
    }
  }

  BatchRow advance(BatchRow& request) {
    request.length += random_.between(1, sizes_.queries);
    if (request.length > sizes_.context || random_.one_in(50)) restart(request);

    const std::span first = std::span(request.tokens).first(sizes_.top_k);
    reference::drift(random_, first, request.length,
                     random_.below(sizes_.top_k) >> random_.below(6));
    for (int64_t query = 1; query < sizes_.queries; ++query) {
      const std::span own = std::span(request.tokens).subspan(query * sizes_.top_k, sizes_.top_k);
      std::ranges::copy(first, own.begin());
      reference::drift(random_, own, request.length,
                       random_.below(sizes_.top_k) >> random_.below(4));
    }

    BatchRow row = request;
    if (random_.one_in(3)) {
      for (int32_t& token : row.tokens) {
        if (random_.one_in(8)) token = row.tokens[random_.below(sizes_.columns())];
        if (random_.one_in(16))
          token =
              static_cast<int32_t>(random_.between(-2, 2) + (random_.one_in(2) ? row.length : 0));
      }
    }
    if (random_.one_in(30)) row.state_row = random_.one_in(2) ? -1 : sizes_.state_rows;
    return row;
  }

  LoadScene& scene_;
  const LoadSizes& sizes_;
  Random random_;
  std::vector<BatchRow> requests_;
  int steps_ = 0;
};

template <class Base>
class DecodeTest : public Base {
 protected:
  void expect_reference(const LoadSizes& sizes, int steps) {
    const uint64_t seed = sizes.top_k + sizes.slots;
    LoadScene scene(Base::runtime(), this->placement(), sizes);
    Decode decode(scene, seed);
    for (int step = 0; step < steps; ++step)
      ASSERT_TRUE(decode.step()) << "at step " << step << " of seed " << seed;
    EXPECT_GT(scene.counters.expected[JITNEY_COUNTER_HITS], 0);
    EXPECT_GT(scene.counters.expected[JITNEY_COUNTER_MISSES], 0);
  }
};

using HisparseDecode = DecodeTest<OpTest>;
using LargeHisparseDecode = DecodeTest<LargeOpTest>;

TEST_F(HisparseDecode, TinyRowsAndNoSpareCapacity) {
  expect_reference({.top_k = 4, .slots = 4, .row_bytes = 7}, 100);
}

TEST_F(HisparseDecode, SizesThatFillNoWarp) {
  expect_reference(kUneven, 40);
}

TEST_F(HisparseDecode, Dsv4LayoutInTwoPools) {
  expect_reference(
      {.top_k = 128, .slots = 256, .row_bytes = 584, .layout = JITNEY_LAYOUT_DSV4, .pairs = 2}, 40);
}

TEST_F(HisparseDecode, SeveralQueriesThatOverflowTheBuffer) {
  expect_reference({.top_k = 33, .slots = 70, .row_bytes = 3000, .queries = 4, .context = 20000},
                   40);
}

TEST_F(HisparseDecode, ThreadsWhoseColumnsSpanQueries) {
  expect_reference({.top_k = 17, .slots = 1100, .row_bytes = 16, .queries = 64, .state_rows = 2},
                   4);
}

TEST_F(HisparseDecode, ProductionGeometry) {
  expect_reference(
      {.top_k = 2048, .slots = 4096, .row_bytes = 16, .state_rows = 2, .context = 160000}, 4);
}

TEST_F(HisparseDecode, FrequencyPolicy) {
  constexpr int64_t kPolicy = JITNEY_POLICY_FREQUENCY;
  expect_reference({.top_k = 4, .slots = 4, .row_bytes = 7, .policy = kPolicy}, 60);
  expect_reference(
      {.top_k = 100, .slots = 300, .row_bytes = 656, .state_rows = 9, .policy = kPolicy}, 30);
  expect_reference({.top_k = 33, .slots = 70, .row_bytes = 3000, .queries = 4, .policy = kPolicy},
                   20);
  // Past 2^17 tokens, the neighbours fold.
  expect_reference({.top_k = 2048,
                    .slots = 4096,
                    .row_bytes = 16,
                    .state_rows = 2,
                    .context = 400000,
                    .policy = kPolicy},
                   5);
}

TEST_F(HisparseDecode, GroupsOfLayers) {
  for (const bool side_by_side : {true, false}) {
    expect_reference({.top_k = 100,
                      .slots = 300,
                      .row_bytes = 656,
                      .pairs = side_by_side ? 2 : 1,
                      .state_rows = 18,
                      .layers = 5,
                      .side_by_side = side_by_side},
                     10);
    expect_reference({.top_k = 8,
                      .slots = 16,
                      .row_bytes = 584,
                      .layout = JITNEY_LAYOUT_DSV4,
                      .pairs = 2,
                      .state_rows = 14,
                      .layers = 3,
                      .side_by_side = side_by_side},
                     10);
  }
  expect_reference({.top_k = 4, .slots = 4, .row_bytes = 7, .layers = 3, .side_by_side = true}, 20);
}

// Multiples of a Fibonacci number crowd into a few homes of a Fibonacci hash.
TEST_F(HisparseDecode, TokensThatAllCollide) {
  constexpr int32_t kStep = 28657;
  LoadScene scene(
      runtime(), placement(),
      {.top_k = 100, .slots = 300, .row_bytes = 656, .state_rows = 1, .context = 150 * kStep});
  Random random(1);
  for (int step = 0; step < 4; ++step) {
    BatchRow row{0, scene.sizes.context, std::vector<int32_t>(100)};
    for (int32_t& token : row.tokens) token = kStep * static_cast<int32_t>(random.below(150));
    ASSERT_TRUE(scene.step({row})) << "at step " << step;
  }
}

TEST_F(LargeHisparseDecode, ProductionSizes) {
  expect_reference({.top_k = 2048, .slots = 4096, .row_bytes = 656, .context = 160000}, 30);
  expect_reference({.top_k = 2048, .slots = 6144, .row_bytes = 1152, .state_rows = 2}, 20);
  expect_reference({.top_k = 512,
                    .slots = 1024,
                    .row_bytes = 584,
                    .layout = JITNEY_LAYOUT_DSV4,
                    .state_rows = 20},
                   30);
}

TEST_F(LargeHisparseDecode, LargeBatches) {
  expect_reference({.top_k = 2048, .slots = 4096, .row_bytes = 48, .state_rows = 128}, 20);
}

TEST_F(LargeHisparseDecode, FrequencyPolicyInGroups) {
  constexpr int64_t kPolicy = JITNEY_POLICY_FREQUENCY;
  expect_reference({.top_k = 2048,
                    .slots = 4096,
                    .row_bytes = 656,
                    .state_rows = 12,
                    .policy = kPolicy,
                    .layers = 4,
                    .side_by_side = true},
                   12);
  expect_reference({.top_k = 2048,
                    .slots = 6144,
                    .row_bytes = 48,
                    .queries = 3,
                    .state_rows = 70,
                    .policy = kPolicy},
                   12);
  expect_reference(
      {.top_k = 8192, .slots = 32768, .row_bytes = 48, .state_rows = 3, .policy = kPolicy}, 8);
}

TEST_F(LargeHisparseDecode, LargeBuffers) {
  expect_reference({.top_k = 2048, .slots = 16384, .row_bytes = 48}, 20);
  expect_reference({.top_k = 8192, .slots = 32768, .row_bytes = 48, .state_rows = 3}, 20);
}

TEST_F(LargeHisparseDecode, SeveralQueries) {
  expect_reference({.top_k = 2048, .slots = 6144, .row_bytes = 48, .queries = 3}, 10);
  expect_reference({.top_k = 2048, .slots = 8192, .row_bytes = 48, .queries = 4, .context = 160000},
                   20);
}

TEST_F(HisparseDecode, CorruptStateHarmsNoOtherRow) {
  constexpr int64_t kHealthy = 1;
  LoadScene scene(runtime(), placement(), kUneven);
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Random random(seed);
    const auto scramble = [&](auto values) {
      for (auto& value : values) {
        value =
            static_cast<int64_t>(random.bits()) >> (random.one_in(4) ? 0 : random.between(52, 60));
      }
    };
    std::vector<BatchRow> batch{{kHealthy, 1000, std::vector<int32_t>(kUneven.top_k)}};
    reference::drift(random, batch[0].tokens, 1000, kUneven.top_k);
    for (int64_t left = 1 + static_cast<int64_t>(seed) * 16 / 9; left > 0; --left) {
      const int64_t row = 2 * random.below(kUneven.state_rows / 2);  // some come twice
      scramble(scene.state(row).tags);
      scramble(scene.state(row).lru);
      scramble(scene.device_rows(row));
      scramble(scene.host_rows(row));
      batch.push_back({row, random.between(0, 4000), std::vector<int32_t>(kUneven.top_k)});
      scramble(std::span(batch.back().tokens));
    }
    scene.upload();
    scene.launch(batch);

    const auto expected =
        reference::resolve(scene.state(kHealthy), batch[0].tokens, 1, 1000, scene.pool_rows);
    ASSERT_EQ(scene.results(0), expected.results) << "seed " << seed;
    for (int64_t row = 1; row < kUneven.state_rows; row += 2)
      ASSERT_TRUE(scene.state_matches(row)) << "seed " << seed;
    ASSERT_TRUE(scene.guards_intact()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace jitney::testing
