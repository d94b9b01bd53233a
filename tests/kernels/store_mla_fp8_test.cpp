#include <cstring>

#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/pool_view.hpp"
#include "tools/reference/fp8_rows.hpp"
#include "tools/reference/numbers.hpp"

namespace jitney::testing {
namespace {

using reference::GpuArray;

constexpr int64_t kStride = 576;

class StoreMlaFp8 : public OpTest {
 protected:
  /// Stores the two parts of each input row, compares the whole cache, and returns it.
  Bytes store(const std::vector<uint16_t>& values, const std::vector<int64_t>& locations,
              int64_t rows, int32_t layout, int32_t scale_format) {
    const int64_t latent = layout == JITNEY_LAYOUT_DSV4 ? 448 : 512;
    const int64_t tokens = std::ssize(locations);
    const PoolLayout pool = PoolLayout::kv(layout, 656);
    const GpuArray<uint16_t> input(values, placement());
    const IndexVector indices(locations, tokens % 2 == 0, placement());
    Mirrored cache(Random(0).bytes(pool.pool_bytes(rows)), placement());
    store_mla_fp8(runtime(),
                  {.k_nope = input.tensor({tokens, latent}, {kStride, 1}),
                   .k_rope = input.tensor({tokens, 64}, {kStride, 1}, 512),
                   .kv_cache = pages_of(cache, pool),
                   .out_cache_loc = indices,
                   .layout = layout,
                   .scale_format = scale_format},
                  stream());

    for (int64_t token = 0; token < tokens; ++token) {
      if (locations[token] < 0 || locations[token] >= rows) continue;
      const auto row = std::span(values).subspan(token * kStride, kStride);
      pool.write(cache.expected, locations[token],
                 reference::mla_row(row.first(latent), row.last(64), layout, scale_format));
    }
    EXPECT_TRUE(cache.matches());
    return cache.read();
  }

  static float scale_in(const Bytes& row, int tile) {
    float scale = 0;
    std::memcpy(&scale, &row[512 + 4 * tile], sizeof scale);
    return scale;
  }
};

TEST_F(StoreMlaFp8, GivesTheDocumentedBytes) {
  std::vector<uint16_t> values(kStride);
  values[0] = reference::bf16_from_float(336);
  values[512] = 0x1234;

  const Bytes plain = store(values, {0}, 1, JITNEY_LAYOUT_LINEAR, JITNEY_SCALE_FP32);
  EXPECT_EQ(scale_in(plain, 0), 0.75F);
  EXPECT_EQ(scale_in(plain, 1), 0.0F);
  EXPECT_EQ((Bytes{plain[0], plain[128], plain[528], plain[529]}), (Bytes{0x7E, 0, 0x34, 0x12}));

  const Bytes rounded = store(values, {0}, 1, JITNEY_LAYOUT_LINEAR, JITNEY_SCALE_UE8M0);
  EXPECT_EQ(scale_in(rounded, 0), 1.0F);
  EXPECT_EQ(scale_in(rounded, 1), 0x1p-13F);

  const Bytes page = store(values, {1}, 64, JITNEY_LAYOUT_DSV4, JITNEY_SCALE_FP32);
  const auto exponents = page.begin() + 64 * 576 + 8;
  EXPECT_EQ(Bytes(exponents, exponents + 8), (Bytes{127, 105, 105, 105, 105, 105, 105, 0}));
  EXPECT_EQ((Bytes{page[576], page[576 + 448], page[576 + 449]}), (Bytes{0x7A, 0x34, 0x12}));
}

TEST_F(StoreMlaFp8, StoresZerosForATileTooSmallToScale) {
  std::vector<uint16_t> values(kStride);
  values[0] = 1;
  const Bytes row = store(values, {0}, 1, JITNEY_LAYOUT_LINEAR, JITNEY_SCALE_FP32);
  EXPECT_EQ(Bytes(row.begin(), row.begin() + 128), Bytes(128));
}

TEST_F(StoreMlaFp8, MatchesTheReferenceInEveryFormat) {
  uint64_t seed = 0;
  for (const int32_t layout : {JITNEY_LAYOUT_LINEAR, JITNEY_LAYOUT_DSV4}) {
    for (const int32_t scale_format : {JITNEY_SCALE_FP32, JITNEY_SCALE_UE8M0}) {
      for (const int64_t tokens : {0, 1, emulated() ? 30 : 2002}) {
        SCOPED_TRACE(::testing::Message() << "seed " << ++seed);
        Random random(seed);
        const int64_t rows = (tokens / 32 + 2) * 64;
        std::vector<uint16_t> values = random.activations(tokens * kStride);
        // Some rows of raw bits, for NaN, infinities and subnormals.
        for (uint16_t& value : std::span(values).first(values.size() / 4)) value = random.bits();
        store(values, some_locations(random, tokens, rows), rows, layout, scale_format);
      }
    }
  }
}

TEST_F(StoreMlaFp8, RefusesBadArgumentsAndWritesNothing) {
  const GpuArray<uint16_t> values(Random(1).activations(2 * kStride), placement());
  const IndexVector locations({0, 1}, true, placement());
  const Mirrored cache(Bytes(4 * 656), placement());
  const Tensor latent = values.tensor({2, 512});
  const Tensor rope = values.tensor({2, 64});
  const Tensor pool = cache.tensor();
  const auto refuses = [&](const jitney_store_mla_fp8_args& args, std::string_view text) {
    return refused([&] { store_mla_fp8(runtime(), args, stream()); }, text);
  };

  EXPECT_TRUE(refuses({0, with_dtype(latent, kFloat16), rope, pool, locations},
                      "k_nope: expected bfloat16"));
  EXPECT_TRUE(
      refuses({0, latent, values.tensor({1, 64}), pool, locations}, "k_rope: expected 2 rows"));
  EXPECT_TRUE(refuses({0, latent, rope, pool, locations, JITNEY_LAYOUT_DSV4},
                      "k_nope: expected the shape [N, 448]"));
  EXPECT_TRUE(
      refuses({0, values.tensor({2, 448}), rope, pool, locations, JITNEY_LAYOUT_DSV4},
              "kv_cache: expected the shape [pages, bytes of a page], or else a pool_page_size"));
  EXPECT_TRUE(refuses({0, latent, rope, cache.tensor({2, 656}, {640, 1}), locations},
                      "kv_cache: expected an output whose elements do not overlap"));
  EXPECT_TRUE(refuses({0, latent, rope, cache.tensor({2, 656}, {}, 8), locations},
                      "kv_cache: expected an address"));
  EXPECT_TRUE(refuses({0, latent, rope, pool, locations, 2}, "layout: expected linear or dsv4"));
  EXPECT_TRUE(refuses({0, latent, rope, cache.tensor({2, 1152}), locations},
                      "kv_cache: expected a last axis of whole 656-byte rows"));
  EXPECT_TRUE(cache.matches());
}

}  // namespace
}  // namespace jitney::testing
