// Every op finds a pool's rows where its view has them.
#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/pool_view.hpp"

namespace jitney::testing {
namespace {

using reference::GpuArray;

constexpr int64_t kRows = 512;
constexpr int64_t kW = 656;
constexpr int64_t kMemoryBytes = 4 * kRows * kW;

struct View {
  const char* name;
  PoolLayout layout;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;

  [[nodiscard]] bool is_dsv4() const { return layout.scale_bytes != 0; }
  [[nodiscard]] int32_t kind() const {
    return is_dsv4() ? JITNEY_LAYOUT_DSV4 : JITNEY_LAYOUT_LINEAR;
  }
  [[nodiscard]] int64_t page_size() const { return is_dsv4() ? layout.page_tokens : 0; }
  [[nodiscard]] Tensor of(const GpuArray<uint8_t>& memory) const {
    return {memory.data() + layout.start, memory.bytes().device(), kUInt8, shape, strides};
  }
};

std::ostream& operator<<(std::ostream& out, const View& view) {
  return out << view.name;
}

std::vector<View> views() {
  return {
      {"LayersSideBySide", {1, kW, 0, 4 * kW, kW, 2 * kW}, {kRows, 1, kW}, {4 * kW, 7, 1}},
      {"Slab", {64, kW, 0, 200 * kW, kW, 64 * kW}, {kRows / 64, 64, kW}, {200 * kW, kW, 1}},
      {"SlabOfFlatPages", {64, kW, 0, 200 * kW}, {kRows / 64, 64 * kW}, {200 * kW, 1}},
      {"StridedPagesAndRows",
       {16, kW, 0, 50 * kW, 2 * kW},
       {kRows / 16, 16, 1, kW},
       {50 * kW, 2 * kW, kW, 1}},
      {"Backwards", {1, kW, 0, -kW, kW, kRows * kW}, {kRows, kW}, {-kW, 1}},
      {"Dsv4PagesOf2", {2, 576, 8, 1728}, {kRows / 2, 1728}},
      {"Dsv4PagesOf128", {128, 576, 8, 74880}, {kRows / 128, 74880}},
      {"Dsv4PagesOf256", {256, 576, 8, 149760}, {kRows / 256 * 149760}},
      {"Dsv4StridedWithoutPadding", {64, 576, 8, 80000}, {kRows / 64, 64L * 584}, {80000, 1}},
  };
}

class PoolViews : public OpTest {
 protected:
  /// Copies host row `sources[i]` to device row i.
  void copy(const std::vector<int64_t>& sources, jitney_hisparse_copy_args args) {
    const int64_t count = std::ssize(sources);
    const GpuArray from(sources, placement());
    const GpuArray to(reference::counting<int32_t>(count), placement());
    const GpuArray counts(std::vector{static_cast<int32_t>(count)}, placement());
    const std::array plan{from.tensor({1, count}), to.tensor({1, count}), counts.tensor()};
    args.miss_src = plan[0];
    args.miss_dst = plan[1];
    args.miss_count = plan[2];
    args.item_size_bytes = kW;
    hisparse_copy(runtime(), args, stream());
    core::cuda::driver().StreamSynchronize(stream());
  }

  Random random_{1};
};

class EachPoolView : public PoolViews, public ::testing::WithParamInterface<View> {
 protected:
  void expect_rows(const Mirrored<uint8_t>& from, const std::vector<int64_t>& sources,
                   Mirrored<uint8_t>& to) {
    const PoolLayout& layout = GetParam().layout;
    for (int64_t row = 0; row < std::ssize(sources); ++row) {
      if (sources[row] >= 0 && sources[row] < kRows)
        layout.write(to.expected, row, layout.read(from.expected, sources[row]));
    }
    EXPECT_TRUE(to.matches());
  }
};

INSTANTIATE_TEST_SUITE_P(View, EachPoolView, ::testing::ValuesIn(views()));

TEST_P(EachPoolView, Copy) {
  const View& view = GetParam();
  const Mirrored host(random_.bytes(kMemoryBytes), placement().on_host());
  Mirrored device(Bytes(kMemoryBytes), placement());
  const std::vector<int64_t> sources = some_locations(random_, kRows, kRows);
  copy(sources, {.host_cache = view.of(host),
                 .device_buffer = view.of(device),
                 .layout = view.kind(),
                 .pool_page_size = view.page_size()});
  expect_rows(host, sources, device);
}

TEST_P(EachPoolView, Transfer) {
  const PoolLayout& layout = GetParam().layout;
  const Mirrored device(random_.bytes(kMemoryBytes), placement());
  Mirrored host(Bytes(kMemoryBytes), placement().on_host());
  const GpuArray<uint64_t> pools({core::cuda::address_of(device.data() + layout.start),
                                  core::cuda::address_of(host.data() + layout.start)},
                                 placement());
  const GpuArray strides(std::vector{layout.page_stride, layout.row_stride}, placement());
  const Mirrored sources(some_locations(random_, kRows, kRows), placement());
  const GpuArray rows(reference::counting<int32_t>(kRows), placement());
  hisparse_transfer(runtime(),
                    {.src_ptrs = pools.tensor({1}),
                     .dst_ptrs = pools.tensor({1}, {}, 1),
                     .src_indices = sources.tensor(),
                     .dst_indices = rows.tensor(),
                     .item_size_bytes = kW,
                     .src_rows = kRows,
                     .layout = GetParam().kind(),
                     .src_strides = strides.tensor({1, 2}),
                     .dst_strides = strides.tensor({1, 2}),
                     .pool_page_size = layout.page_tokens},
                    stream());
  expect_rows(device, sources.expected, host);
}

TEST_P(EachPoolView, StoreWritesTheRowsOfADensePool) {
  constexpr int64_t kTokens = 40;
  const View& view = GetParam();
  const int64_t latent = view.is_dsv4() ? 448 : 512;
  const GpuArray values(random_.activations(kTokens * (latent + 64)), placement());
  const Mirrored locations(some_locations(random_, kTokens, kRows), placement());
  const auto store = [&](const Tensor& cache, int64_t page_size) {
    store_mla_fp8(runtime(),
                  {.k_nope = values.tensor({kTokens, latent}),
                   .k_rope = values.tensor({kTokens, 64}, {}, kTokens * latent),
                   .kv_cache = cache,
                   .out_cache_loc = locations.tensor(),
                   .layout = view.kind(),
                   .pool_page_size = page_size},
                  stream());
  };
  const PoolLayout dense_layout = PoolLayout::kv(view.kind(), kW);
  const GpuArray dense(Bytes(dense_layout.pool_bytes(kRows)), placement());
  Mirrored strided(Bytes(kMemoryBytes), placement());
  store(pages_of(dense, dense_layout), 0);
  store(view.of(strided), view.page_size());

  const Bytes rows = dense.read();
  ASSERT_NE(rows, Bytes(rows.size()));
  for (int64_t row = 0; row < kRows; ++row)
    view.layout.write(strided.expected, row, dense_layout.read(rows, row));
  EXPECT_TRUE(strided.matches());
}

TEST_F(PoolViews, RefusesWhatItWouldHaveToGuess) {
  const GpuArray<uint8_t> memory(kMemoryBytes, placement());
  const auto refuses = [&](const Tensor& pool, std::string_view text,
                           jitney_hisparse_copy_args args = {}) {
    args.host_cache = args.device_buffer = pool;
    return refused([&] { copy({0}, args); }, text);
  };
  EXPECT_TRUE(
      refuses(memory.tensor({8, 640}, {kW, 1}), "host_cache: expected rows of 656 adjacent"));
  EXPECT_TRUE(refuses(memory.tensor({8, 3, kW}, {4 * kW, kW, 1}), "a power of two"));
  EXPECT_TRUE(
      refuses(memory.tensor({2, 2, 2, kW}, {50 * kW, 9 * kW, 2 * kW, 1}), "gaps only between"));
  EXPECT_TRUE(refuses(memory.tensor({8, kW}, {kW + 8, 1}), "multiples of 16 bytes"));
  EXPECT_TRUE(
      refuses(memory.tensor({8, kW}, {kW - 16, 1}), "device_buffer: expected an output whose"));
  EXPECT_TRUE(
      refuses(memory.tensor({2, 8, kW}, {4 * kW, kW, 1}), "do not overlap", {.num_layers = 2}));
  EXPECT_TRUE(refuses(memory.tensor({3, 8, kW}), "the shape [2, ...]", {.num_layers = 2}));
  EXPECT_TRUE(
      refuses(memory.tensor({8, kW}), "pool_page_size: expected none", {.pool_page_size = 8}));
  EXPECT_TRUE(refuses(memory.tensor({4, 37440}), "pool_page_size: expected a power of two",
                      {.layout = JITNEY_LAYOUT_DSV4, .pool_page_size = 48}));
  EXPECT_TRUE(refuses(memory.tensor({4, 37440}), "expected pages of 74880 bytes",
                      {.layout = JITNEY_LAYOUT_DSV4, .pool_page_size = 128}));
}

TEST_F(PoolViews, ADsv4PoolsShapeGivesItsPageSize) {
  const GpuArray values(std::vector<uint16_t>(512, 0x3F80), placement());
  const IndexVector location({70}, false, placement());
  const auto stored = [&](std::initializer_list<int64_t> shape,
                          std::initializer_list<int64_t> strides, int64_t page_size = 0) {
    const GpuArray cache(Bytes(4 * 37440), placement());
    store_mla_fp8(runtime(),
                  {0, values.tensor({1, 448}), values.tensor({1, 64}), cache.tensor(shape, strides),
                   location, JITNEY_LAYOUT_DSV4, 0, page_size},
                  stream());
    return cache.read();
  };
  const Bytes in_64 = stored({149760}, {1}, 64);
  const Bytes in_128 = stored({149760}, {1}, 128);
  EXPECT_NE(in_64, in_128);
  EXPECT_EQ(stored({2, 74880}, {}), in_128);
  EXPECT_EQ(stored({2, 128, 1, 584}, {74880, 584, 584, 1}), in_128);
  EXPECT_EQ(stored({2, 2, 37440}, {}), in_64);
  EXPECT_EQ(stored({4, 65, 576}, {}), in_64);
  EXPECT_REFUSED("or else a pool_page_size", stored({149760}, {}));
  EXPECT_REFUSED("or else a pool_page_size", stored({144, 584}, {}));
}

TEST_F(PoolViews, ADsv4PoolIsNotTakenForALinearOne) {
  const GpuArray<uint8_t> memory(73 * 37440, placement());
  const GpuArray<int32_t> plan(1, placement());
  const auto copy = [&](const Tensor& pool) {
    hisparse_copy(runtime(),
                  {.miss_src = plan.tensor({0, 1}),
                   .miss_dst = plan.tensor({0, 1}),
                   .miss_count = plan.tensor({0}),
                   .host_cache = pool,
                   .device_buffer = pool,
                   .item_size_bytes = 584},
                  stream());
  };
  EXPECT_REFUSED("whole rows of 584 bytes", copy(memory.tensor({73, 37440})));
  EXPECT_REFUSED("whole rows of 584 bytes", copy(memory.tensor({37440})));
  EXPECT_REFUSED("spaced as the dsv4", copy(memory.tensor({4, 64, 584}, {37440, 584, 1})));
}

}  // namespace
}  // namespace jitney::testing
