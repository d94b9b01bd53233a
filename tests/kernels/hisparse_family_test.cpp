// The ops around the load: the planned copy, the transfer, the reset and the invalidation.
#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/pool_view.hpp"
#include "tests/kernels/reference/lru.hpp"

namespace jitney::testing {
namespace {

using reference::GpuArray;

constexpr int64_t kRowBytes = 656;
constexpr int64_t kRows = 640;
constexpr std::array kLayouts{int32_t{JITNEY_LAYOUT_LINEAR}, int32_t{JITNEY_LAYOUT_DSV4}};

class HisparseFamily : public OpTest {
 protected:
  static std::vector<Mirrored<uint8_t>> pools(Random& random, int count, const PoolLayout& layout,
                                              const Placement& placement) {
    std::vector<Mirrored<uint8_t>> result;
    result.reserve(count);
    for (int i = 0; i < count; ++i)
      result.emplace_back(random.bytes(layout.pool_bytes(kRows)), placement);
    return result;
  }

  static void expect_copy(const PoolLayout& layout, const std::vector<Mirrored<uint8_t>>& from,
                          int64_t from_row, std::vector<Mirrored<uint8_t>>& to, int64_t to_row) {
    if (from_row < 0 || from_row >= kRows || to_row < 0 || to_row >= kRows) return;
    for (std::size_t i = 0; i < from.size(); ++i)
      layout.write(to[i].expected, to_row, layout.read(from[i].expected, from_row));
  }

  [[nodiscard]] GpuArray<uint64_t> addresses(const std::vector<Mirrored<uint8_t>>& pools) const {
    std::vector<uint64_t> values;
    values.reserve(pools.size());
    for (const auto& pool : pools) values.push_back(core::cuda::address_of(pool.data()));
    return {values, placement()};
  }
};

TEST_F(HisparseFamily, CopyReplaysTheCountedEntriesOfRealRequests) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Random random(seed);
    const PoolLayout layout = PoolLayout::kv(kLayouts[seed % 2], kRowBytes);
    const int64_t requests = std::array{1, 5, 70}[seed % 3];
    const int64_t width = kRows / requests;
    const int64_t real = random.between(requests - requests / 4, requests + 1);
    const auto host = pools(random, seed < 6 ? 1 : 2, layout, placement().on_host());
    auto device = pools(random, static_cast<int>(host.size()), layout, placement());

    const Mirrored sources(some_locations(random, requests * width, kRows), placement());
    const std::vector<int64_t> rows = some_locations(random, requests * width, kRows);
    const Mirrored destinations(std::vector<int32_t>(rows.begin(), rows.end()), placement());
    std::vector<int32_t> lengths(requests);
    for (int32_t& length : lengths)
      length = random.one_in(10) ? INT32_MAX : random.between(-1, width + 1);
    const GpuArray<int32_t> counts(lengths, placement());
    const GpuArray<int32_t> real_requests(std::vector{static_cast<int32_t>(real)}, placement());
    const Tensor host_v = pages_of(host.back(), layout);
    const Tensor device_v = pages_of(device.back(), layout);
    hisparse_copy(runtime(),
                  {.miss_src = sources.tensor({requests, width}),
                   .miss_dst = destinations.tensor({requests, width}),
                   .miss_count = counts.tensor(),
                   .num_real_reqs = real_requests.tensor(),
                   .host_cache = pages_of(host.front(), layout),
                   .device_buffer = pages_of(device.front(), layout),
                   .host_cache_v = host.size() == 2 ? host_v.get() : nullptr,
                   .device_buffer_v = host.size() == 2 ? device_v.get() : nullptr,
                   .item_size_bytes = kRowBytes,
                   .layout = kLayouts[seed % 2],
                   .num_blocks = static_cast<int32_t>(random.below(4))},
                  stream());

    for (int64_t entry = 0; entry < std::min(real, requests) * width; ++entry) {
      if (entry % width < lengths[entry / width])
        expect_copy(layout, host, sources.expected[entry], device, rows[entry]);
    }
    for (const auto& pool : device) ASSERT_TRUE(pool.matches());
  }
}

// A block holds 8192 entries, and numbers 1024 requests, at a time.
TEST_F(HisparseFamily, CopyTakesPlansPastABlocksCapacity) {
  constexpr int64_t kEntries = 9 * 1100;
  const PoolLayout layout = PoolLayout::linear(kRowBytes);
  for (const int64_t requests : {1, 1100}) {
    Random random(requests);
    const int64_t width = kEntries / requests;
    const Mirrored host(random.bytes(kRows * kRowBytes), placement().on_host());
    Mirrored device(Bytes(kEntries * kRowBytes), placement());
    const std::vector<int32_t> destinations = random.permutation(kEntries);
    std::vector<int64_t> sources;
    for (const int32_t row : destinations) {
      sources.push_back(random.below(kRows));
      layout.write(device.expected, row, layout.read(host.expected, sources.back()));
    }
    const GpuArray from(sources, placement());
    const GpuArray to(destinations, placement());
    const GpuArray counts(std::vector(requests, static_cast<int32_t>(width)), placement());
    hisparse_copy(runtime(),
                  {.miss_src = from.tensor({requests, width}),
                   .miss_dst = to.tensor({requests, width}),
                   .miss_count = counts.tensor(),
                   .host_cache = host.tensor(),
                   .device_buffer = device.tensor(),
                   .item_size_bytes = kRowBytes,
                   .num_blocks = 1},
                  stream());
    ASSERT_TRUE(device.matches()) << requests << " requests";
  }
}

TEST_F(HisparseFamily, TransferCopiesEveryLayerInEitherDirection) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Random random(seed);
    const PoolLayout layout = PoolLayout::kv(kLayouts[seed % 2], kRowBytes);
    const bool to_host = seed % 4 < 2;
    const bool bounded = seed < 4;
    const auto from = pools(random, 3, layout, to_host ? placement() : placement().on_host());
    auto to = pools(random, 3, layout, to_host ? placement().on_host() : placement());
    const int64_t tokens = random.below(kRows);
    std::vector<int64_t> from_rows = some_locations(random, tokens, kRows);
    std::vector<int64_t> to_rows = some_locations(random, tokens, kRows);
    for (auto* rows : {&from_rows, &to_rows}) {
      if (!bounded) std::ranges::replace_if(*rows, [](int64_t row) { return row >= kRows; }, -1);
    }

    const GpuArray<uint64_t> from_addresses = addresses(from);
    const GpuArray<uint64_t> to_addresses = addresses(to);
    const IndexVector from_indices(from_rows, true, placement());
    const IndexVector to_indices(to_rows, bounded, placement());
    hisparse_transfer(runtime(),
                      {.src_ptrs = from_addresses.tensor(),
                       .dst_ptrs = to_addresses.tensor(),
                       .src_indices = from_indices,
                       .dst_indices = to_indices,
                       .item_size_bytes = kRowBytes,
                       .src_rows = bounded ? kRows : 0,
                       .dst_rows = bounded ? kRows : 0,
                       .layout = kLayouts[seed % 2],
                       .num_blocks = static_cast<int32_t>(random.below(3))},
                      stream());

    for (int64_t token = 0; token < tokens; ++token)
      expect_copy(layout, from, from_rows[token], to, to_rows[token]);
    for (const auto& pool : to) ASSERT_TRUE(pool.matches());
  }
}

TEST_F(HisparseFamily, TransferTakesEachLayersOwnRows) {
  Random random(1);
  const PoolLayout layout = PoolLayout::linear(kRowBytes);
  const auto from = pools(random, 2, layout, placement());
  auto to = pools(random, 2, layout, placement().on_host());
  const GpuArray<uint64_t> from_addresses = addresses(from);
  const GpuArray<uint64_t> to_addresses = addresses(to);
  const GpuArray<int32_t> from_rows(std::vector{5, 6, 7, 0, 300, -1, 9, 0}, placement());
  const GpuArray<int64_t> to_rows(std::vector<int64_t>{1, 2, 3}, placement());
  const auto transfer = [&](const Tensor& rows) {
    hisparse_transfer(
        runtime(),
        {0, from_addresses.tensor(), to_addresses.tensor(), rows, to_rows.tensor(), kRowBytes},
        stream());
  };
  transfer(from_rows.tensor({2, 3}, {4, 1}));

  for (const auto [layer, from_row, to_row] :
       {std::array{0, 5, 1}, {0, 6, 2}, {0, 7, 3}, {1, 300, 1}, {1, 9, 3}}) {
    layout.write(to[layer].expected, to_row, layout.read(from[layer].expected, from_row));
  }
  for (const auto& pool : to) EXPECT_TRUE(pool.matches());
  EXPECT_TRUE(refused([&] { transfer(from_rows.tensor({1, 3})); },
                      "src_indices: expected the shape [3] or [2, 3]"));
}

TEST_F(HisparseFamily, InvalidateEmptiesOnlyTheNamedRequestsStaleSlots) {
  constexpr int64_t kSlots = 300;
  constexpr int64_t kStateRows = 5;
  constexpr int64_t kPage = 48;
  constexpr int64_t kBlocks = 20;
  Random random(2);
  std::vector<Mirrored<int32_t>> tags;
  std::vector<uint64_t> tables;
  for (int layer = 0; layer < 3; ++layer) {
    std::vector<int32_t> rows(kStateRows * kSlots);
    for (int32_t& row : rows) row = static_cast<int32_t>(random.between(-3, (kBlocks + 2) * kPage));
    rows[kSlots] = INT32_MAX;
    rows[kSlots + 1] = INT32_MIN;
    tables.push_back(core::cuda::address_of(tags.emplace_back(rows, placement()).data()));
  }
  std::vector<uint8_t> stale(kBlocks);
  stale[0] = stale[7] = 1;
  stale[kBlocks - 1] = 200;
  const GpuArray<uint64_t> table_addresses(tables, placement());
  const GpuArray<uint8_t> stale_blocks(stale, placement());
  const IndexVector requests({4, -1, 1, kStateRows, int64_t{1} << 32}, true, placement());
  hisparse_invalidate(runtime(),
                      {.tag_ptrs = table_addresses.tensor(),
                       .req_pool_indices = requests,
                       .stale_blocks = stale_blocks.tensor(),
                       .state_rows = kStateRows,
                       .hot_buffer_size = kSlots,
                       .page_size = kPage},
                      stream());

  for (auto& layer : tags) {
    for (const int64_t request : {1, 4}) {
      for (int32_t& row : std::span(layer.expected).subspan(request * kSlots, kSlots)) {
        if (row >= 0 && row < kBlocks * kPage && stale[row / kPage] != 0) row = -1;
      }
    }
    EXPECT_TRUE(layer.matches());
  }
}

TEST_F(HisparseFamily, ResetAdmitsAndReleasesOnlyTheNamedRows) {
  constexpr int64_t kSlots = 300;
  Mirrored tags(std::vector<int32_t>(4 * (kSlots + 1), 9), placement());
  Mirrored lru(std::vector<int16_t>(4 * kSlots, 9), placement());
  const auto state = [&](int64_t row) {
    return reference::StateRow{std::span(tags.expected).subspan(row * (kSlots + 1), kSlots),
                               std::span(lru.expected).subspan(row * kSlots, kSlots)};
  };
  const auto reset = [&](const IndexVector& rows, const jitney_tensor* lengths) {
    hisparse_reset(runtime(),
                   {.req_pool_indices = rows,
                    .seq_lens = lengths,
                    .device_buffer_tokens = tags.tensor({4, kSlots + 1}),
                    .lru_slots = lru.tensor({4, kSlots})},
                   stream());
    EXPECT_TRUE(tags.matches());
    EXPECT_TRUE(lru.matches());
  };

  reference::admit(state(3), kSlots);
  reference::admit(state(1), kSlots + 1);
  reset({{3, -1, 1, 4}, false, placement()},
        IndexVector({kSlots, 1, kSlots + 1, 1}, true, placement()));
  EXPECT_EQ(tags.read(3 * (kSlots + 1) + kSlots - 1, 2), (std::vector<int32_t>{kSlots - 1, 9}));
  EXPECT_EQ(tags.read(kSlots + 1, 1), std::vector<int32_t>{-1});

  reference::release(state(3));
  reset({{3}, true, placement()}, nullptr);
}

TEST_F(HisparseFamily, ResetServesAllLayersInOneCall) {
  Mirrored tags(std::vector<int32_t>(12, 9), placement());
  Mirrored lru(std::vector<int16_t>(12, 9), placement());
  const IndexVector rows({1}, true, placement());
  const IndexVector lengths({2}, true, placement());
  const auto reset = [&](const Tensor& order) {
    hisparse_reset(runtime(), {0, rows, lengths, tags.tensor({3, 2, 2}), order}, stream());
  };
  reset(lru.tensor({3, 2, 2}, {2, 6, 1}));
  tags.expected = {9, 9, 0, 1, 9, 9, 0, 1, 9, 9, 0, 1};
  lru.expected = {9, 9, 9, 9, 9, 9, 0, 1, 0, 1, 0, 1};
  EXPECT_TRUE(tags.matches());
  EXPECT_TRUE(lru.matches());
  EXPECT_TRUE(refused([&] { reset(lru.tensor({2, 2})); }, "lru_slots: expected 3 layers"));
  EXPECT_TRUE(refused([&] { reset(lru.tensor({3, 2, 2}, {0, 2, 1})); }, "do not overlap"));
}

TEST_F(HisparseFamily, RefusesBadArguments) {
  const GpuArray<int64_t> longs(64, placement());
  const GpuArray<int32_t> ints(64, placement());
  const Tensor two = longs.tensor({2});
  const auto transfer = [&](const jitney_hisparse_transfer_args& args, std::string_view text) {
    return refused([&] { hisparse_transfer(runtime(), args, stream()); }, text);
  };
  EXPECT_TRUE(transfer({0, two, longs.tensor({3}), two, two, kRowBytes},
                       "dst_ptrs: expected the shape [2], as src_ptrs has"));
  EXPECT_TRUE(transfer({0, two, two, two, longs.tensor({1}), kRowBytes},
                       "dst_indices: expected the shape [2]"));
  EXPECT_TRUE(transfer({0, ints.tensor({2}), two, two, two, kRowBytes},
                       "src_ptrs: expected uint64 or int64"));
  EXPECT_TRUE(
      transfer({0, two, two, two, two, kRowBytes, -1}, "src_rows: expected a number of rows"));

  const auto copy = [&](const jitney_hisparse_copy_args& args, std::string_view text) {
    return refused([&] { hisparse_copy(runtime(), args, stream()); }, text);
  };
  EXPECT_TRUE(copy({.miss_src = longs.tensor({2, 4}),
                    .miss_dst = ints.tensor({1, 4}),
                    .miss_count = ints.tensor({2}),
                    .host_cache = two,
                    .device_buffer = two,
                    .item_size_bytes = 16},
                   "miss_dst: expected the shape [>= 2, >= 0]"));
  EXPECT_TRUE(
      transfer({0, two, two, two, two, kRowBytes, 0, 0, 0, -1}, "num_blocks: expected at least 1"));

  const Tensor lru = with_dtype(ints.tensor({2, 8}), kInt16);
  EXPECT_TRUE(refused(
      [&] { hisparse_reset(runtime(), {0, two, nullptr, ints.tensor({2, 4}), lru}, stream()); },
      "device_buffer_tokens: expected the shape [>= 0, >= 8]"));
}

}  // namespace
}  // namespace jitney::testing
