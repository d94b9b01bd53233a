// What each op reports as bad data, and what it takes for padding.
#include <deque>
#include <numeric>
#include <thread>

#include <gmock/gmock.h>

#include "tests/kernels/drafts_scene.hpp"
#include "tests/kernels/load_scene.hpp"
#include "tests/kernels/paged_scene.hpp"

namespace jitney::testing {
namespace {

using reference::GpuArray;
using ::testing::HasSubstr;
using Ints = std::vector<int32_t>;

class Faults : public OpTest {
 protected:
  Faults() { report_faults(); }

  /// Tensors live until the test ends.
  Tensor ints(const Ints& values, std::initializer_list<int64_t> shape = {}) {
    const GpuArray<int32_t>& array = ints_.emplace_back(values, placement());
    return shape.size() == 0 ? array.tensor() : array.tensor(shape);
  }

  Tensor zeros(std::initializer_list<int64_t> shape, jitney_dtype dtype = kUInt8) {
    const int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    return with_dtype(bytes_.emplace_back(Bytes(count * dtype.bits / 8), placement()).tensor(shape),
                      dtype);
  }

  /// A table of one pool of 4 rows of 656 bytes.
  Tensor pool_address() {
    const std::vector addresses{uint64_t{core::cuda::address_of(zeros({4, 656})->data)}};
    return addresses_.emplace_back(addresses, placement()).tensor();
  }

  /// The cache has 2 rows.
  void store_key_at(int32_t location) {
    store_index_k(runtime(), {0, zeros({1, 128}, kFloat16), zeros({2, 132}), ints({location}), 1},
                  stream());
  }

 private:
  std::deque<GpuArray<int32_t>> ints_;
  std::deque<GpuArray<uint8_t>> bytes_;
  std::deque<GpuArray<uint64_t>> addresses_;
};

TEST_F(Faults, TheNextOpRaisesOneOnceAndDoesNothing) {
  const Mirrored cache(Bytes(264, 7), placement());
  const auto store = [&] {
    store_index_k(runtime(), {0, zeros({1, 128}, kFloat16), cache.tensor({2, 132}), ints({0}), 1},
                  stream());
    synchronize();
  };
  store_key_at(2);
  synchronize();

  EXPECT_FAILS(JITNEY_ERROR_BAD_DATA, "an earlier call on GPU 0 had bad data", store());
  EXPECT_TRUE(cache.matches());
  store();
  EXPECT_FALSE(cache.matches());
}

TEST_F(Faults, WaitWhileAStreamIsCapturedAndComeFromAReplayToo) {
  const Tensor key = zeros({1, 128}, kFloat16);
  const Tensor cache = zeros({2, 132});
  const Tensor location = ints({-2});
  store_key_at(2);
  synchronize();

  const core::cuda::Graph graph = core::cuda::capture(stream(), [&] {
    store_index_k(runtime(), {0, key, cache, location, 1}, stream());
    check_faults(stream());
  });
  EXPECT_THAT(take_faults(), HasSubstr("store_index_k met a location"));
  EXPECT_EQ(take_faults(), "");

  const core::cuda::GraphExec replay = core::cuda::instantiate(graph.get());
  core::cuda::driver().GraphLaunch(replay.get(), stream());
  EXPECT_THAT(take_faults(), HasSubstr("store_index_k met a location"));
}

TEST_F(Faults, AThreadThatIgnoresThemAddsNoneAndLosesNone) {
  {
    const IgnoreFaults ignoring;
    store_key_at(2);
  }
  EXPECT_EQ(take_faults(), "");

  store_key_at(2);
  synchronize();
  {
    const IgnoreFaults ignoring;
    store_key_at(0);
    std::thread([] { EXPECT_EQ(jitney_ignore_faults(0), 0); }).join();
  }
  EXPECT_THAT(take_faults(), HasSubstr("store_index_k met a location"));
}

TEST_F(Faults, OfAStoreThroughAMapAndShards) {
  const auto store = [&](int32_t location) {
    store_mla_bf16(runtime(),
                   {0, zeros({1, 512}, kBFloat16), zeros({1, 64}, kBFloat16), zeros({2, 1152}),
                    ints({location}), ints({0, 2, 5, -1, 4, -3}), 2, 0, 1},
                   stream());
    return take_faults();
  };
  for (const int32_t fine : {-1, 0, 1, 2, 3}) EXPECT_EQ(store(fine), "") << fine;
  for (const int32_t bad : {4, 5, 6, -2}) EXPECT_THAT(store(bad), HasSubstr("a location")) << bad;
}

TEST_F(Faults, OfTheFp8Store) {
  for (const int32_t layout : {JITNEY_LAYOUT_LINEAR, JITNEY_LAYOUT_DSV4}) {
    const bool dsv4 = layout == JITNEY_LAYOUT_DSV4;
    const auto store = [&](int32_t location) {
      store_mla_fp8(runtime(),
                    {0, zeros({1, dsv4 ? 448 : 512}, kBFloat16), zeros({1, 64}, kBFloat16),
                     zeros({2, dsv4 ? 1152 : 656}), ints({location}), layout},
                    stream());
      return take_faults();
    };
    EXPECT_EQ(store(1) + store(-1), "");
    EXPECT_THAT(store(2), HasSubstr("store_mla_fp8 met a location"));
  }
}

TEST_F(Faults, OfTheFusedStores) {
  const auto store_row = [&](int32_t location, int32_t position) {
    norm_rope_store_mla(
        runtime(),
        {0, zeros({1, 512}, kBFloat16), zeros({2, 1152}), ints({location}), zeros({512}, kBFloat16),
         1e-6, zeros({3, 32, 2}, kFloat32), ints({position})},
        stream());
    return take_faults();
  };
  const auto store_key = [&](int32_t location, int32_t position) {
    norm_rope_store_index_k(
        runtime(),
        {0, zeros({1, 128}, kBFloat16), zeros({2, 132}), ints({location}), zeros({128}, kFloat32),
         zeros({128}, kFloat32), 1e-6, zeros({3, 64}, kFloat32), ints({position}), 1, 0, 1},
        stream());
    return take_faults();
  };
  for (const std::function<std::string(int32_t, int32_t)>& store :
       {std::function(store_row), std::function(store_key)}) {
    EXPECT_EQ(store(1, 2) + store(-1, 99) + store(1, -1), "");
    EXPECT_THAT(store(2, 0), HasSubstr("a location"));
    EXPECT_THAT(store(1, 3), HasSubstr("a position"));
  }
}

TEST_F(Faults, OfTheGather) {
  const auto gather = [&](const Ints& pages, int32_t length, int64_t rows) {
    gather_index_k(runtime(),
                   {0, zeros({2, 264}), ints(pages, {1, 2}), ints({0, length}), zeros({rows, 128}),
                    zeros({rows}, kFloat32), 2},
                   stream());
    return take_faults();
  };
  EXPECT_EQ(gather({1, -1}, 2, 9), "");
  EXPECT_THAT(gather({1, -1}, 3, 9), HasSubstr("no page"));
  EXPECT_THAT(gather({1, 0}, 5, 9), HasSubstr("no page"));
  EXPECT_THAT(gather({1, 0}, 4, 3), HasSubstr("a count"));
}

TEST_F(Faults, OfTheCopies) {
  const auto copy = [&](int32_t from, int32_t to, int32_t count = 1) {
    hisparse_copy(runtime(),
                  {.miss_src = ints({from}, {1, 1}),
                   .miss_dst = ints({to}, {1, 1}),
                   .miss_count = ints({count}),
                   .host_cache = zeros({4, 656}),
                   .device_buffer = zeros({4, 656}),
                   .item_size_bytes = 656},
                  stream());
    return take_faults();
  };
  const auto transfer = [&](int32_t from, int32_t to) {
    hisparse_transfer(runtime(),
                      {0, pool_address(), pool_address(), ints({from}), ints({to}), 656, 4, 4},
                      stream());
    return take_faults();
  };
  EXPECT_EQ(copy(3, 3) + copy(-1, 9) + copy(9, -1) + copy(9, 9, 0), "");
  EXPECT_EQ(transfer(3, 3) + transfer(-1, 9) + transfer(9, -1), "");
  EXPECT_THAT(copy(4, 0), HasSubstr("hisparse_copy met a source row"));
  EXPECT_THAT(copy(0, 4), HasSubstr("hisparse_copy met a destination row"));
  EXPECT_THAT(copy(0, 0, 2), HasSubstr("hisparse_copy met a count"));
  EXPECT_THAT(transfer(-2, 0), HasSubstr("hisparse_transfer met a source row"));
  EXPECT_THAT(transfer(0, 4), HasSubstr("hisparse_transfer met a destination row"));
}

TEST_F(Faults, OfTheBackUpUnlessItsFlagTakesThem) {
  const GpuArray host_rows(std::vector<int64_t>{0, 1, -1}, placement());
  const auto back_up = [&](int32_t request, int32_t length, const jitney_tensor* lost = nullptr) {
    hisparse_backup(runtime(),
                    {.req_pool_indices = ints({request}),
                     .seq_lens = ints({length}),
                     .device_buffer_locs = ints({0, 4, 1}, {1, 3}),
                     .host_cache_locs = host_rows.tensor({1, 3}),
                     .device_ptrs = pool_address(),
                     .host_ptrs = pool_address(),
                     .lost = lost,
                     .item_size_bytes = 656,
                     .hot_buffer_size = 2,
                     .device_rows = 4},
                    stream());
    return take_faults();
  };
  EXPECT_EQ(back_up(0, 1) + back_up(0, 0) + back_up(-1, 3) + back_up(0, 3, ints({0})), "");
  EXPECT_THAT(back_up(0, 2), HasSubstr("no row in the device pool"));
  EXPECT_THAT(back_up(0, 3), HasSubstr("no row in the host pool"));
  EXPECT_THAT(back_up(1, 1, ints({0})), HasSubstr("a request's number"));
}

TEST_F(Faults, OfTwoOpsAreRaisedTogether) {
  const Tensor tags = ints({-1, -1}, {1, 2});
  const Tensor lru = zeros({1, 2}, kInt16);
  const GpuArray address(std::vector{uint64_t{core::cuda::address_of(tags->data)}}, placement());
  const Tensor stale = zeros({2});
  const auto clear = [&](int32_t request) {
    const Tensor requests = ints({request});
    const core::cuda::Graph graph = core::cuda::capture(stream(), [&] {
      hisparse_reset(runtime(), {0, requests, nullptr, tags, lru}, stream());
      hisparse_invalidate(runtime(), {0, address.tensor(), requests, stale, 1, 2, 4}, stream());
    });
    const core::cuda::GraphExec replay = core::cuda::instantiate(graph.get());
    core::cuda::driver().GraphLaunch(replay.get(), stream());
    return take_faults();
  };
  EXPECT_EQ(clear(0) + clear(-1), "");
  EXPECT_THAT(clear(1), HasSubstr("hisparse_reset met a request's number outside its tables; "
                                  "hisparse_invalidate met a request's number"));
}

class LoadFaults : public Faults {
 protected:
  std::string load(LoadScene& scene, const BatchRow& row,
                   const StepOptions& options = {.record = false}) {
    scene.upload();
    EXPECT_TRUE(scene.step({row}, options));
    return take_faults();
  }
};

TEST_F(LoadFaults, OfRequestsAndTokens) {
  LoadScene scene(runtime(), placement(), {.top_k = 4, .slots = 4, .row_bytes = 7});
  EXPECT_EQ(load(scene, {0, 9, {1, 8, -1, 2}}), "");
  EXPECT_EQ(load(scene, {1, 2, {1, -1, 77, -9}}), "");
  EXPECT_EQ(load(scene, {-1, 9, {77, 77, 77, 77}}), "");
  EXPECT_EQ(load(scene, {77, 9, {77, 77, 77, 77}}, {.real_requests = 0, .record = false}), "");

  EXPECT_THAT(load(scene, {77, 9, {1, 2, 3, 4}}), HasSubstr("a request's number"));
  EXPECT_THAT(load(scene, {0, -5, {1, 2, 3, 4}}), HasSubstr("a negative length"));
  EXPECT_THAT(load(scene, {0, 9, {1, 9, 3, 4}}), HasSubstr("a selected token outside"));
  EXPECT_THAT(load(scene, {0, 9, {1, -2, 3, 4}}), HasSubstr("a selected token outside"));
  EXPECT_THAT(load(scene, {0, 99, {1, 50, 3, 4}}), HasSubstr("a selected token outside"));
  EXPECT_THAT(load(scene, {1, 2, {1, 2, -1, -1}}), HasSubstr("a selected token outside"));
}

TEST_F(LoadFaults, OfRowsAndOverflows) {
  LoadScene scene(runtime(), placement(), {.top_k = 2, .slots = 4, .row_bytes = 6, .queries = 3});
  scene.host_rows(0)[5] = -1;
  scene.device_rows(1)[0] = -1;
  EXPECT_THAT(load(scene, {0, 12, {5, 1, 1, 1, 1, 1}}), HasSubstr("no row in the host pool"));
  EXPECT_THAT(load(scene, {1, 12, Ints(6, 5)}), HasSubstr("no row in the device pool"));
  EXPECT_THAT(load(scene, {1, 3, Ints(6, 0)}), HasSubstr("no row in the device pool"));
  EXPECT_THAT(load(scene, {2, 12, {0, 1, 2, 3, 4, 1}}), HasSubstr("more selected tokens"));
  // The first query has only one token.
  EXPECT_EQ(load(scene, {3, 3, {0, 77, 0, 1, 1, 2}}), "");
  EXPECT_THAT(load(scene, {3, 3, {0, 77, 0, 77, 1, 2}}), HasSubstr("a selected token"));
}

TEST_F(LoadFaults, ThatTheCountersCountAreRaisedOnlyOnRequest) {
  LoadScene scene(runtime(), placement(), {.top_k = 4, .slots = 4, .row_bytes = 7});
  EXPECT_EQ(load(scene, {0, 9, {1, 9, 3, 4}}, {}), "");
  EXPECT_THAT(load(scene, {1, 2, {1, 2, -1, -1}}, {}), HasSubstr("a selected token outside"));
  scene.launch({{0, 9, {1, 9, 3, 4}}}, {}, [](auto& args) { args.always_report = 1; });
  EXPECT_THAT(take_faults(), HasSubstr("a selected token outside"));
}

TEST_F(LoadFaults, OfBlocks) {
  LoadScene scene(runtime(), placement(),
                  {.top_k = 105, .slots = 300, .row_bytes = 256, .block_size = 3});
  const auto select = [&](int64_t length, Ints blocks) {
    blocks.resize(scene.sizes.entries(), -1);
    return load(scene, {length > 300 ? 0 : 1, length, blocks});
  };
  EXPECT_EQ(select(301, {100}) + select(4, {1, 0, 77}), "");
  for (const int32_t block : {101, -2, INT32_MAX})
    EXPECT_THAT(select(301, {0, block}), HasSubstr("a selected token outside")) << block;
  EXPECT_THAT(select(4, {0, 2}), HasSubstr("a selected token outside"));
}

TEST_F(Faults, OfThePagedLoad) {
  PagedScene scene(runtime(), placement(),
                   {.top_k = 4, .slots = 4, .row_bytes = 7, .queries = 2, .page_size = 2});
  const auto load = [&](const std::vector<QueryRow>& batch, bool counts_overflows = false) {
    scene.launch(batch, {}, [&](auto& args) {
      if (!counts_overflows) args.overflows = nullptr;
    });
    return take_faults();
  };
  const QueryRow first{0, {0, 1, 2, 3}};
  const QueryRow second{0, {4, 1, 2, 3}};
  EXPECT_EQ(load({{0, {0, -1, 2, 3}}, {-1, {77, 77, 77, 77}}}) + load({first, second}, true), "");
  EXPECT_THAT(load({first, second}), HasSubstr("more selected tokens"));
  EXPECT_THAT(load({first, first, first}), HasSubstr("more selected tokens or queries"));
  EXPECT_THAT(load({{77, {0, 1, 2, 3}}}, true), HasSubstr("a request's number"));
  EXPECT_THAT(load({{0, {0, 1, 2, 77}}}, true), HasSubstr("no page"));

  scene.row(scene.host_blocks, 0)[0] = 0;
  EXPECT_THAT(load({first}, true), HasSubstr("no page"));
  scene.row(scene.resident_blocks, scene.state_rows.expected[1])[0] = INT32_MAX;
  EXPECT_THAT(load({{1, {0, 1, 2, 3}}}, true), HasSubstr("no page"));
}

TEST_F(Faults, OfTheDraftsLoad) {
  DraftScene scene(runtime(), placement(),
                   {.top_k = 2, .slots = 4, .queries = 3, .extra_slots = 4, .context = 40});
  const auto load = [&](const DraftRow& row) {
    scene.step({row});
    return take_faults();
  };
  EXPECT_EQ(load({0, {1, 2, 3}, {0, 77, 0, 1, -1, 2}}) + load({-1, {9, 9, 9}, Ints(6, 77)}), "");
  EXPECT_THAT(load({3, {9, 9, 9}, Ints(6, 0)}), HasSubstr("a request's number"));
  EXPECT_THAT(load({0, {1, 2, 3}, {0, -1, 0, 2, 1, 2}}), HasSubstr("a selected token outside"));
  scene.state(1).host_rows[5] = -1;
  EXPECT_THAT(load({1, {30, 31, 32}, Ints(6, 5)}), HasSubstr("no row in the host pool"));
  scene.state(2).scratch_rows[0] = -1;
  EXPECT_THAT(load({2, {30, 31, 32}, {0, 1, 2, 3, 4, 5}}), HasSubstr("no row in the device pool"));
}

}  // namespace
}  // namespace jitney::testing
