// Where the stores put a token, and the rows and bytes that their options give.
#include <bit>
#include <cstring>
#include <optional>

#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/pool_view.hpp"
#include "tools/reference/fp8_rows.hpp"
#include "tools/reference/numbers.hpp"

namespace jitney::testing {
namespace {

using reference::GpuArray;

constexpr int64_t kStride = 576;
constexpr uint16_t kNan = 0xFFC1;

struct Routing {
  std::optional<std::vector<int64_t>> map;
  int64_t shards = 1;
  int64_t shard = 0;
  bool skip_zero = false;

  /// Negative if the token is skipped.
  [[nodiscard]] int64_t row_of(int64_t location, int64_t rows) const {
    if (map) location = location >= 0 && location < std::ssize(*map) ? (*map)[location] : -1;
    if (location < 0 || (skip_zero && location == 0) || location % shards != shard) return -1;
    return location / shards < rows ? location / shards : -1;
  }
};

struct RowKind {
  int64_t bytes = 656;
  int64_t rope_values = 64;
  int32_t scale_format = JITNEY_SCALE_FP32;
  reference::LatentOptions options;

  [[nodiscard]] bool is_bf16() const { return bytes >= 1024; }
  [[nodiscard]] int32_t layout() const {
    return bytes == 584 ? JITNEY_LAYOUT_DSV4 : JITNEY_LAYOUT_LINEAR;
  }
  [[nodiscard]] int64_t latent_values() const { return bytes == 584 ? 448 : 512; }

  [[nodiscard]] Bytes row_of(std::span<const uint16_t> token) const {
    Bytes row = reference::mla_row(token.first(latent_values()), token.last(rope_values), layout(),
                                   scale_format, options);
    row.resize(bytes);
    if (is_bf16()) std::memcpy(row.data(), token.data(), bytes);
    return row;
  }
};

class StoreOptions : public OpTest {
 protected:
  /// Stores into a cache of random bytes, compares all of it, and returns it.
  Bytes store(const std::vector<uint16_t>& values, const std::vector<int64_t>& locations,
              int64_t rows, const RowKind& kind, const Routing& routing = {}) {
    const int64_t tokens = std::ssize(locations);
    const PoolLayout layout = PoolLayout::kv(kind.layout(), kind.bytes);
    const GpuArray<uint16_t> input(values, placement());
    const Tensor latent = input.tensor({tokens, kind.latent_values()}, {kStride, 1});
    const Tensor rope = input.tensor({tokens, kind.rope_values}, {kStride, 1}, 512);
    const IndexVector places(locations, random_.one_in(2), placement());
    const IndexVector map(routing.map.value_or(locations), random_.one_in(2), placement());
    const jitney_tensor* map_or_none = routing.map ? map : static_cast<jitney_tensor*>(nullptr);
    Mirrored cache(random_.bytes(layout.pool_bytes(rows)), placement());
    if (kind.is_bf16()) {
      store_mla_bf16(runtime(),
                     {0, latent, rope, cache.tensor(), places, map_or_none, routing.shards,
                      routing.shard, routing.skip_zero ? 1 : 0},
                     stream());
    } else {
      store_mla_fp8(
          runtime(),
          {0, latent, rope, pages_of(cache, layout), places, kind.layout(), kind.scale_format, 0,
           kind.bytes, map_or_none, routing.shards, routing.shard, routing.skip_zero ? 1 : 0,
           kind.options.scale_by_reciprocal ? 1 : 0, kind.options.saturate_nan ? 1 : 0},
          stream());
    }
    for (int64_t token = 0; token < tokens; ++token) {
      const int64_t row = routing.row_of(locations[token], rows);
      if (row < 0) continue;
      layout.write(cache.expected, row,
                   kind.row_of(std::span(values).subspan(token * kStride, kStride)));
    }
    EXPECT_TRUE(cache.matches());
    return cache.read();
  }

  /// Some are raw bits, for NaN, infinities and subnormals, and one tile is zero.
  std::vector<uint16_t> any_values(int64_t count) {
    std::vector<uint16_t> values = random_.activations(count);
    for (uint16_t& value : std::span(values).first(count / 4)) value = random_.bits();
    std::fill_n(values.end() - 128, 128, 0);
    return values;
  }

  Random random_{1};
};

TEST_F(StoreOptions, EveryKindOfRowFollowsEveryRouteInBothGrids) {
  const reference::LatentOptions both{true, true};
  const RowKind kinds[] = {{656, 64},
                           {656, 64, JITNEY_SCALE_FP32, both},
                           {656, 0, JITNEY_SCALE_UE8M0, both},
                           {528, 0, JITNEY_SCALE_FP32, {.scale_by_reciprocal = true}},
                           {584, 64, JITNEY_SCALE_FP32, {.saturate_nan = true}},
                           {1152, 64},
                           {1024, 0}};
  constexpr int64_t kRows = 192;
  for (const RowKind& kind : kinds) {
    for (const int64_t tokens : {7, 131}) {
      const Routing routes[] = {{},
                                {.map = some_locations(random_, 150, kRows), .skip_zero = true},
                                {some_locations(random_, kRows, 3 * kRows), 3, 2, false}};
      for (const Routing& routing : routes) {
        SCOPED_TRACE(::testing::Message() << tokens << " tokens into rows of " << kind.bytes);
        store(any_values(tokens * kStride), some_locations(random_, tokens, kRows), kRows, kind,
              routing);
      }
    }
  }
}

TEST_F(StoreOptions, LocationZeroIsTestedAfterTheMapAndBeforeTheShards) {
  std::vector<uint16_t> values(3 * kStride);
  for (int token = 0; token < 3; ++token) values[token * kStride] = 0x1100 + token;
  const std::vector<int64_t> map{5, 0, 1};
  const Bytes odd = store(values, {0, 1, 2}, 3, {1024, 0}, {map, 2, 1, true});
  EXPECT_EQ((Bytes{odd[0], odd[1], odd[2048], odd[2049]}), (Bytes{2, 0x11, 0, 0x11}));
  const Bytes even = store(values, {0, 1, 2}, 3, {1024, 0}, {map, 2, 0, true});
  EXPECT_NE(Bytes(even.begin() + 2, even.begin() + 1024), Bytes(1022));
  store(values, {0, 1, 2}, 3, {1024, 0}, {.map = std::vector<int64_t>{}});
}

TEST_F(StoreOptions, GiveTheDocumentedBytes) {
  std::vector<uint16_t> values(kStride);
  values[0] = reference::bf16_from_float(3);
  values[1] = kNan;
  const auto first_scale = [](const Bytes& row) {
    return std::bit_cast<uint32_t>(std::array{row[512], row[513], row[514], row[515]});
  };
  const Bytes plain = store(values, {0}, 1, {656, 0});
  EXPECT_EQ(first_scale(plain), 0x3BDB6DB7);
  EXPECT_EQ((Bytes{plain[1], plain[128]}), (Bytes{0x7F, 0}));
  EXPECT_EQ(Bytes(plain.begin() + 528, plain.end()), Bytes(128));

  const Bytes other = store(values, {0}, 1, {528, 0, JITNEY_SCALE_FP32, {true, true}});
  EXPECT_EQ(first_scale(other), 0x3BDB6DB8);
  EXPECT_EQ((Bytes{other[1], other[128]}), (Bytes{0x7E, 0x7E}));
}

TEST_F(StoreOptions, TheIndexStoreFollowsThemInBothGrids) {
  constexpr int64_t kRows = 256;
  const Routing routing{.shards = 4, .shard = 1};
  const PoolLayout layout = PoolLayout::index_cache(64);
  for (const int32_t format : {JITNEY_SCALE_FP32, JITNEY_SCALE_UE8M0, JITNEY_SCALE_MXFP8}) {
    for (const int64_t tokens : {41, 515}) {
      const std::vector<uint16_t> values = any_values(tokens * 128);
      const std::vector<int64_t> locations = some_locations(random_, tokens, 5 * kRows);
      const GpuArray<uint16_t> keys(values, placement());
      Mirrored cache(random_.bytes(layout.pool_bytes(kRows)), placement());
      const bool saturate = format != JITNEY_SCALE_UE8M0;
      const IndexVector places(locations, true, placement());
      store_index_k(runtime(),
                    {.key = keys.tensor({tokens, 128}),
                     .index_k_with_scale = cache.tensor({kRows / 64, layout.page_stride}),
                     .out_cache_loc = places,
                     .scale_format = format,
                     .num_shards = routing.shards,
                     .shard = routing.shard,
                     .saturate_nan = saturate ? 1 : 0},
                    stream());
      std::vector<float> key(128);
      for (int64_t token = 0; token < tokens; ++token) {
        const int64_t row = routing.row_of(locations[token], kRows);
        if (row < 0) continue;
        std::ranges::transform(std::span(values).subspan(token * 128, 128), key.begin(),
                               reference::float_from_bf16);
        layout.write(cache.expected, row,
                     reference::index_key_row(key, format, JITNEY_ROUNDING_RECIPROCAL, saturate));
      }
      EXPECT_TRUE(cache.matches()) << tokens << " tokens in format " << format;
    }
  }
}

TEST_F(StoreOptions, BadOnesAreRefused) {
  const GpuArray<uint16_t> values(random_.activations(2 * kStride), placement());
  const IndexVector places({0, 1}, true, placement());
  const Mirrored cache(Bytes(4 * 656), placement());
  const Tensor latent = values.tensor({2, 512});
  const Tensor rope = values.tensor({2, 64});
  const Tensor pool = cache.tensor();
  const auto refuses = [&](jitney_store_mla_fp8_args args, std::string_view text) {
    args.k_nope = args.k_nope != nullptr ? args.k_nope : latent;
    args.k_rope = args.k_rope != nullptr ? args.k_rope : rope;
    args.kv_cache = pool;
    args.out_cache_loc = places;
    return refused([&] { store_mla_fp8(runtime(), args, stream()); }, text);
  };

  EXPECT_TRUE(
      refuses({.scale_format = JITNEY_SCALE_MXFP8}, "scale_format: expected fp32 or ue8m0"));
  EXPECT_TRUE(refuses({.item_size_bytes = 1152}, "item_size_bytes: expected 656 or 528"));
  EXPECT_TRUE(refuses({.item_size_bytes = 528}, "k_rope: expected the shape [N, 0]"));
  EXPECT_TRUE(refuses({.k_rope = values.tensor({2, 0}), .item_size_bytes = 528},
                      "kv_cache: expected a last axis of whole 528-byte rows"));
  EXPECT_TRUE(
      refuses({0, values.tensor({2, 448}), values.tensor({2, 0}), pool, places, JITNEY_LAYOUT_DSV4},
              "k_rope: expected the shape [N, 64]"));
  EXPECT_TRUE(refuses({.location_map = with_dtype(values.tensor({2, 2}), kInt32)},
                      "location_map: expected the shape"));
  EXPECT_TRUE(refuses({.num_shards = -1}, "num_shards: expected at least 1"));
  EXPECT_TRUE(refuses({.num_shards = 2, .shard = 2}, "shard: expected 0 to 1, got 2"));
  EXPECT_TRUE(refused([&] { store_mla_bf16(runtime(), {0, latent, rope, pool, places}, stream()); },
                      "kv_cache: expected a last axis of whole 1152-byte rows"));
  EXPECT_TRUE(cache.matches());
}

}  // namespace
}  // namespace jitney::testing
