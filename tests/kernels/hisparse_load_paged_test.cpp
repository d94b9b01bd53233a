#include "tests/kernels/paged_scene.hpp"

namespace jitney::testing {
namespace {

using PagedLoad = OpTest;
using LargePagedLoad = LargeOpTest;
using LongPagedLives = LargeOpTest;

constexpr PagedSizes kTiny{.top_k = 4, .slots = 4, .row_bytes = 7, .queries = 2, .page_size = 2};

/// Requests and pages that come and go, with varying numbers of queries and some bad entries.
class Decode {
 public:
  explicit Decode(PagedScene& scene)
      : scene_(scene),
        sizes_(scene.sizes),
        selections_(sizes_.requests, std::vector<int32_t>(sizes_.top_k, -1)) {}

  ::testing::AssertionResult step(int64_t requests) {
    std::vector<QueryRow> batch;
    for (const int32_t request : random_.permutation(sizes_.requests)) {
      if (requests-- <= 0) break;
      if (random_.one_in(50)) restart(request);
      move_pages(request);
      const int64_t queries = random_.between(1, sizes_.queries + (random_.one_in(8) ? 1 : 0));
      for (int64_t query = 0; query < queries; ++query) batch.push_back({request, select(request)});
      if (random_.one_in(8)) batch.push_back({random_.one_in(2) ? -1 : 999, select(request)});
    }
    PagedOptions options{.record = !random_.one_in(4), .resident = !random_.one_in(8)};
    if (random_.one_in(2)) options.real_queries = std::ssize(batch) + random_.between(-2, 1);
    return scene_.step(batch, options);
  }

 private:
  void restart(int32_t request) {
    const int32_t row = scene_.state_rows.expected[request];
    reference::release({scene_.row(scene_.tags, row), scene_.row(scene_.lru, row)});
    const int64_t host_blocks = scene_.pool_rows.host / sizes_.page_size;
    for (int32_t& block : scene_.row(scene_.host_blocks, request))
      block = static_cast<int32_t>(random_.between(1, host_blocks - 1));
  }

  void move_pages(int32_t request) {
    const int64_t device_blocks = scene_.pool_rows.device / sizes_.page_size;
    const bool all_resident = random_.one_in(8);
    for (int32_t& block : scene_.row(scene_.resident_blocks, scene_.state_rows.expected[request])) {
      const bool resident = all_resident || random_.one_in(8);
      block = static_cast<int32_t>(resident ? random_.between(1, device_blocks - 1) : 0);
      if (!all_resident && random_.one_in(30)) block = random_.one_in(2) ? -1 : INT32_MAX;
    }
    // Another request's block, as with a shared prefix, or none.
    const int64_t host_blocks = scene_.pool_rows.host / sizes_.page_size;
    scene_.row(scene_.host_blocks, request)[random_.below(sizes_.pages)] =
        static_cast<int32_t>(random_.one_in(3) ? 0 : random_.between(1, host_blocks + 1));
    if (request == 1)
      scene_.row(scene_.slot_blocks, request)[0] = static_cast<int32_t>(device_blocks);
  }

  std::vector<int32_t> select(int32_t request) {
    const int64_t length = sizes_.pages * sizes_.page_size;
    reference::drift(random_, selections_[request], length,
                     random_.below(sizes_.top_k + 1) >> random_.below(4));
    std::vector<int32_t> tokens = selections_[request];
    for (int32_t& token : tokens) {
      if (random_.one_in(40)) token = static_cast<int32_t>(random_.between(-9, length + 9));
    }
    return tokens;
  }

  PagedScene& scene_;
  const PagedSizes& sizes_;
  Random random_{static_cast<uint64_t>(sizes_.top_k)};
  std::vector<std::vector<int32_t>> selections_;
};

void decode(PagedScene& scene, int rounds, std::initializer_list<int64_t> batch_sizes) {
  Decode decode(scene);
  for (int round = 0; round < rounds; ++round) {
    for (const int64_t requests : batch_sizes)
      ASSERT_TRUE(decode.step(requests)) << "in round " << round << ", a batch of " << requests;
  }
  EXPECT_GT(scene.counters.expected[0], 0);
  EXPECT_GT(scene.counters.expected[1], 0);
}

TEST_F(PagedLoad, TheManualsExample) {
  PagedScene scene(runtime(), placement(), kTiny);
  const int32_t state = scene.state_rows.expected[0];
  std::ranges::copy(std::array{4, 7, 0}, scene.row(scene.host_blocks, 0).begin());
  std::ranges::copy(std::array{0, 0, 6}, scene.row(scene.resident_blocks, state).begin());
  std::ranges::copy(std::array{3, 1}, scene.row(scene.slot_blocks, 0).begin());
  scene.row(scene.tags, state)[2] = 9;
  ASSERT_TRUE(scene.step({{0, {5, 1, 2, -1}}}));
  EXPECT_EQ(scene.results.read(0, 4), (std::vector{13, 2, 6, -1}));
  EXPECT_TRUE(std::ranges::equal(scene.row(scene.tags, state), std::array{14, -1, 9, -1}));
  EXPECT_TRUE(std::ranges::equal(scene.row(scene.lru, state), std::array{1, 3, 0, 2}));
}

TEST_F(PagedLoad, TooLargeAUnionAndTooManyQueriesAreCounted) {
  PagedScene scene(runtime(), placement(), kTiny);
  ASSERT_TRUE(scene.step({{0, {0, 1, 2, 3}}, {0, {3, 4, 5, 5}}}));
  EXPECT_EQ(scene.overflows.read()[0], 3);
  scene.row(scene.resident_blocks, scene.state_rows.expected[1])[1] = 5;
  ASSERT_TRUE(scene.step(std::vector(3, QueryRow{1, {0, 1, 2, 3}})));
  EXPECT_EQ(scene.overflows.read()[0], 3 + 2);
  EXPECT_EQ(scene.results.read(2 * 5, 4), (std::vector{-1, -1, 10, 11}));
}

TEST_F(PagedLoad, ARequestWithoutAStateRowIsPadding) {
  PagedScene scene(runtime(), placement(), kTiny);
  scene.state_rows.expected[2] = -1;
  ASSERT_TRUE(scene.step(std::vector(3, QueryRow{2, {0, 1, 2, 3}})));
  EXPECT_EQ(scene.results.read(0, 4), std::vector(4, -1));
  EXPECT_EQ(scene.overflows.read()[0], 0);
}

TEST_F(PagedLoad, MatchesTheReferenceWithOneQuery) {
  PagedScene scene(runtime(), placement(),
                   {.top_k = 100, .slots = 300, .row_bytes = 656, .page_size = 64, .requests = 18});
  decode(scene, 3, {1, 2, 4, 7, 18});
}

TEST_F(PagedLoad, MatchesTheReferenceWithRaggedQueries) {
  for (const PagedSizes& sizes :
       {kTiny,
        PagedSizes{.top_k = 33, .slots = 70, .row_bytes = 7, .queries = 4, .requests = 20}}) {
    PagedScene scene(runtime(), placement(), sizes);
    decode(scene, 4, {1, 1, 2, 3, sizes.requests});
  }
}

TEST_F(PagedLoad, MatchesTheReferenceWhereAThreadHasColumnsOfTwoQueries) {
  PagedScene scene(runtime(), placement(),
                   {.top_k = 401, .slots = 1300, .row_bytes = 16, .queries = 3, .page_size = 1});
  decode(scene, 2, {1, 3});
}

TEST_F(LargePagedLoad, MatchesTheReferenceAtProductionSizes) {
  for (const int32_t queries : {1, 3, 4}) {
    PagedScene scene(runtime(), placement(),
                     {.top_k = 2048,
                      .slots = (queries + 1) * 2048,
                      .row_bytes = 48,
                      .queries = queries,
                      .page_size = 64,
                      .requests = 40});
    decode(scene, 3, {1, 5, 12, 40});
  }
}

TEST_F(LargePagedLoad, MatchesTheReferenceAtTenTimesTheBatchOrContext) {
  for (const auto [requests, context] : {std::array{640, 32'768}, {8, 1'638'400}}) {
    PagedScene scene(runtime(), placement(),
                     {.top_k = 2048,
                      .slots = 6144,
                      .row_bytes = 16,
                      .queries = 2,
                      .page_size = 64,
                      .requests = requests,
                      .pages = context / 64});
    decode(scene, 3, {requests});
  }
}

// Guard bytes would triple the waits for the GPU, which are most of a step's time.
TEST_F(LongPagedLives, MatchTheReference) {
  PagedScene scene(runtime(), {.stream = stream()},
                   {.top_k = 12, .slots = 24, .row_bytes = 16, .queries = 3, .requests = 20});
  decode(scene, 2000, {1, 2, 3, 6, 20});
}

TEST_F(PagedLoad, TakesThePageSizeFromAPoolThatShowsIt) {
  PagedScene scene(runtime(), placement(), kTiny);
  const std::vector<QueryRow> batch{{0, {0, 1, 2, 5}}};
  ASSERT_TRUE(scene.step(batch));
  scene.launch(batch, {}, [](auto& args) { args.page_size = 0; });
  EXPECT_TRUE(scene.results.matches());

  const Mirrored rows(Bytes(8 * kTiny.row_bytes), placement());
  const Tensor flat = rows.tensor({8, kTiny.row_bytes});
  const auto launch = [&](int64_t page_size) {
    scene.launch(batch, {}, [&](auto& args) {
      args.host_cache = args.device_buffer = flat;
      args.page_size = page_size;
    });
  };
  EXPECT_REFUSED("page_size: expected one, as neither pool", launch(0));
  EXPECT_REFUSED("page_size: expected a power of two", launch(3));
  EXPECT_REFUSED("slot_block_table", launch(1));
  EXPECT_REFUSED("whole pages of 16 rows", launch(16));
}

TEST_F(PagedLoad, RefusesWhatItCannotServe) {
  using Args = jitney_hisparse_load_paged_args;
  PagedScene scene(runtime(), placement(), kTiny);
  const auto launch = [&](void (*change)(Args&)) { scene.launch({{0, {0, 1, 2, 3}}}, {}, change); };
  EXPECT_REFUSED("device_buffer: expected pages of 4 rows",
                 launch([](Args& a) { a.page_size = 4; }));
  EXPECT_REFUSED("page_stride", launch([](Args& a) { a.page_stride = 1; }));
  EXPECT_REFUSED("fits int32", launch([](Args& a) { a.page_stride = INT32_MAX; }));
  EXPECT_REFUSED("queries", launch([](Args& a) { a.queries = 65; }));
  EXPECT_REFUSED("at most hot_buffer_size", launch([](Args& a) { a.hot_buffer_size = 3; }));
  EXPECT_REFUSED("miss_dst", launch([](Args& a) { a.miss_dst = nullptr; }));
  EXPECT_TRUE(scene.results.matches());
}

TEST_F(PagedLoad, ThePlannedCopyTakesItsInt32Plan) {
  const Mirrored host(Random(1).bytes(10 * 7), placement().on_host());
  Mirrored device(Bytes(4 * 7), placement());
  const Mirrored<int32_t> sources({9, -1, 0, 2, 10, 0}, placement());
  const Mirrored<int32_t> destinations({1, 0, 3, 2}, placement());
  const Mirrored<int32_t> counts({2, 2}, placement());
  hisparse_copy(runtime(),
                {.miss_src = sources.tensor({2, 2}, {3, 1}),
                 .miss_dst = destinations.tensor({2, 2}),
                 .miss_count = counts.tensor(),
                 .host_cache = host.tensor(),
                 .device_buffer = device.tensor(),
                 .item_size_bytes = 7},
                stream());
  const PoolLayout rows = PoolLayout::linear(7);
  rows.write(device.expected, 1, rows.read(host.expected, 9));
  rows.write(device.expected, 3, rows.read(host.expected, 2));
  EXPECT_TRUE(device.matches());
}

}  // namespace
}  // namespace jitney::testing
