#include <bit>
#include <cmath>
#include <cstring>

#include "tests/kernels/op_fixture.hpp"
#include "tools/reference/fp8_rows.hpp"
#include "tools/reference/numbers.hpp"

namespace jitney::testing {
namespace {

using reference::bf16_from_float;
using reference::GpuArray;

constexpr int64_t kWidth = 128;
constexpr int64_t kPageBytes = 132 * 64;

struct Variant {
  jitney_dtype dtype = kBFloat16;
  bool wide = true;
  int64_t page_size = 64;
  int32_t scale_format = JITNEY_SCALE_FP32;
  int32_t rounding = JITNEY_ROUNDING_RECIPROCAL;
};

float value_at(const Bytes& bytes, int64_t position, jitney_dtype dtype) {
  uint32_t bits = 0;
  std::memcpy(&bits, &bytes[position * dtype.bits / 8], dtype.bits / 8);
  if (dtype.bits == 32) return std::bit_cast<float>(bits);
  return dtype.code == JITNEY_DTYPE_BFLOAT ? reference::float_from_bf16(bits)
                                           : reference::float_from_fp16(bits);
}

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  Bytes bytes(values.size() * sizeof(T));
  std::memcpy(bytes.data(), values.data(), bytes.size());
  return bytes;
}

class StoreIndexK : public OpTest {
 protected:
  /// Stores rows `stride` elements apart into pages with gaps, and compares the whole cache.
  void expect_reference(const Variant& variant, const Bytes& keys, int64_t stride,
                        const std::vector<int64_t>& locations, int64_t pages) {
    PoolLayout layout = PoolLayout::index_cache(variant.page_size);
    layout.page_stride += 24;
    Mirrored cache(Random(0).bytes(pages * layout.page_stride), placement());
    const GpuArray<uint8_t> input(keys, placement());
    store_index_k(runtime(),
                  {.key = Tensor(input.data(), gpu(), variant.dtype,
                                 {std::ssize(locations), 1, kWidth}, {stride, 0, 1}),
                   .index_k_with_scale =
                       cache.tensor({pages, 132 * variant.page_size}, {layout.page_stride, 1}),
                   .out_cache_loc = IndexVector(locations, variant.wide, placement()),
                   .page_size = variant.page_size,
                   .scale_format = variant.scale_format,
                   .rounding = variant.rounding},
                  stream());

    std::vector<float> key(kWidth);
    for (int64_t token = 0; token < std::ssize(locations); ++token) {
      if (locations[token] < 0 || locations[token] >= pages * variant.page_size) continue;
      for (int64_t i = 0; i < kWidth; ++i)
        key[i] = value_at(keys, token * stride + i, variant.dtype);
      layout.write(cache.expected, locations[token],
                   reference::index_key_row(key, variant.scale_format, variant.rounding));
    }
    EXPECT_TRUE(cache.matches());
  }

  /// The stored row of a key that starts with `values`, and is otherwise zero.
  Bytes stored(const std::vector<float>& values, int32_t scale_format = 0, int32_t rounding = 0) {
    std::vector<uint16_t> key(kWidth);
    std::ranges::transform(values, key.begin(), bf16_from_float);
    const GpuArray<uint16_t> input(key, placement());
    const GpuArray<uint8_t> cache(Bytes(2 * kPageBytes), placement());
    const IndexVector location({70}, true, placement());
    store_index_k(runtime(),
                  {.key = input.tensor(),
                   .index_k_with_scale = cache.tensor({2, kPageBytes}),
                   .out_cache_loc = location,
                   .scale_format = scale_format,
                   .rounding = rounding},
                  stream());
    Bytes row = cache.read(kPageBytes + 6 * 128, 128);
    for (const uint8_t byte : cache.read(kPageBytes + 64 * 128 + 6 * 4, 4)) row.push_back(byte);
    return row;
  }

  static uint32_t scale_bits(const Bytes& row) {
    return std::bit_cast<uint32_t>(value_at(row, kWidth / 4, kFloat32));
  }
};

TEST_F(StoreIndexK, GivesTheDocumentedBytes) {
  const std::vector<float> key{1.078125F, 0.80859375F};
  EXPECT_EQ(scale_bits(stored(key)), 0x3B1DB6DBU);
  EXPECT_EQ(stored(key)[0], 0x7E);
  EXPECT_EQ(stored(key)[1], 0x7B);
  EXPECT_EQ(stored(key, JITNEY_SCALE_FP32, JITNEY_ROUNDING_DIVIDE)[1], 0x7A);
  EXPECT_EQ(scale_bits(stored({})), 0x346FACADU);
  EXPECT_EQ(scale_bits(stored(key, JITNEY_SCALE_UE8M0)), std::bit_cast<uint32_t>(0x1p-8F));
  EXPECT_EQ(scale_bits(stored({448}, JITNEY_SCALE_UE8M0)), std::bit_cast<uint32_t>(1.0F));
}

TEST_F(StoreIndexK, StoresNanAndLeavesItOutOfTheScale) {
  const Bytes row = stored({NAN, -448, 1});
  EXPECT_EQ(scale_bits(row), std::bit_cast<uint32_t>(1.0F));
  EXPECT_EQ(Bytes(row.begin(), row.begin() + 4), (Bytes{0x7F, 0xFE, 0x38, 0x00}));
}

TEST_F(StoreIndexK, MatchesTheReferenceInEveryVariant) {
  uint64_t seed = 0;
  for (const Variant& variant :
       {Variant{}, Variant{.scale_format = JITNEY_SCALE_UE8M0},
        Variant{.rounding = JITNEY_ROUNDING_DIVIDE}, Variant{kFloat16, false, 1}, Variant{kFloat32},
        Variant{kFloat32, false, 2, JITNEY_SCALE_UE8M0, JITNEY_ROUNDING_DIVIDE}}) {
    for (const int64_t tokens : {1, 17, emulated() ? 100 : 5000}) {
      SCOPED_TRACE(::testing::Message() << "seed " << ++seed);
      Random random(seed);
      const int64_t stride = kWidth + 8 * random.below(3);
      const int64_t pages = 2 * tokens / variant.page_size + 1;
      Bytes keys = bytes_of(random.activations(tokens * stride * variant.dtype.bits / 16));
      // Some rows of raw bits, for NaN, infinities and subnormals.
      random.fill(std::span(keys).first(keys.size() / 4));
      expect_reference(variant, keys, stride,
                       some_locations(random, tokens, pages * variant.page_size), pages);
    }
  }
}

// With an amax of 448 the scale is 1, so each value is converted as it is.
TEST_F(StoreIndexK, RoundsAtEveryBoundaryOfE4m3) {
  std::vector<float> keys;
  for (int code = 0; code < 0x7E; ++code) {
    const float tie = (reference::float_from_e4m3(code) + reference::float_from_e4m3(code + 1)) / 2;
    for (const float value :
         {448.0F, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 448.0F)}) {
      keys.insert(keys.end(), {value, -value});
    }
  }
  keys.resize(8 * kWidth);
  expect_reference({kFloat32}, bytes_of(keys), kWidth, {0, 1, 2, 3, 4, 5, 6, 7}, 1);
}

TEST_F(StoreIndexK, SkipsALocationThatOnlyWrapsIntoRange) {
  expect_reference({}, bytes_of(Random(1).activations(2 * kWidth)), kWidth,
                   {int64_t{1} << 38, INT64_MIN}, 1);
}

TEST_F(StoreIndexK, DoesNothingForAnEmptyBatch) {
  expect_reference({}, {}, kWidth, {}, 1);
}

TEST_F(StoreIndexK, RefusesBadArgumentsAndWritesNothing) {
  const GpuArray<uint16_t> keys(Random(1).activations(8 * kWidth), placement());
  const GpuArray<int64_t> locations(std::vector<int64_t>{0, 1}, placement());
  const Mirrored cache(Bytes(3 * kPageBytes), placement());
  const Tensor key = keys.tensor({2, kWidth});
  const Tensor pages = cache.tensor({2, kPageBytes});
  const Tensor location = locations.tensor();
  const auto refuses = [&](const jitney_store_index_k_args& args, std::string_view text) {
    return refused([&] { store_index_k(runtime(), args, stream()); }, text);
  };

  EXPECT_TRUE(
      refuses({0, with_dtype(key, kInt16), pages, location},
              "store_index_k: key: expected bfloat16, float16 or float32, got int16 [2, 128]"));
  EXPECT_TRUE(refuses({0, nullptr, pages, location}, "key: expected a tensor, got NULL"));
  EXPECT_TRUE(
      refuses({0, with_device(key, kHost), pages, location}, "key: expected a tensor on a GPU"));
  EXPECT_TRUE(refuses({0, keys.tensor({2, 100}), pages, location},
                      "key: expected a shape that flattens to [N, 128]"));
  EXPECT_TRUE(refuses({0, keys.tensor({2, kWidth}, {256, 2}), pages, location},
                      "key: expected rows of 128 adjacent"));
  EXPECT_TRUE(refuses({0, keys.tensor({2, 2, kWidth}, {384, 128, 1}), pages, location},
                      "key: expected rows that are evenly"));
  EXPECT_TRUE(refuses({0, keys.tensor({2, kWidth}, {}, 1), pages, location},
                      "key: expected an address and strides"));
  EXPECT_TRUE(refuses({0, key, with_device(pages, gpu(1)), location},
                      "index_k_with_scale: expected a tensor on GPU 0"));
  EXPECT_TRUE(refuses({0, key, cache.tensor({2, kPageBytes}, {8, 1}), location},
                      "index_k_with_scale: expected an output whose"));
  EXPECT_TRUE(refuses({0, key, pages, location, 32},
                      "index_k_with_scale: expected the shape [pages, 4224]"));
  EXPECT_TRUE(
      refuses({0, key, pages, locations.tensor({1})}, "out_cache_loc: expected the shape [2]"));
  EXPECT_TRUE(refuses({0, key, pages, with_dtype(location, kFloat32)},
                      "out_cache_loc: expected int32 or int64"));
  EXPECT_TRUE(refuses({0, key, pages, location, 48}, "page_size: expected a power of two"));
  EXPECT_TRUE(refuses({0, key, pages, location, 64, 3},
                      "scale_format: expected fp32, ue8m0 or mxfp8, got 3"));
  EXPECT_TRUE(cache.matches());
}

}  // namespace
}  // namespace jitney::testing
