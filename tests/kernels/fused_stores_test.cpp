#include <cmath>

#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/reference/fused_rows.hpp"
#include "tools/reference/numbers.hpp"

namespace jitney::testing {
namespace {

using reference::GpuArray;
using reference::Norm;

constexpr int64_t kAngleRows = 3000;
constexpr int64_t kStride = 672;
constexpr float kEps = 1e-6F;

class FusedStores : public OpTest {
 protected:
  /// Exact in bf16.
  std::vector<float> coefficients(int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random_.between(-255, 255)) / 128;
    return values;
  }

  /// The first token has a NaN, the second an infinity, and the third is zero.
  void draw(int64_t tokens, int64_t rows) {
    values_ = random_.activations(tokens * kStride);
    if (tokens > 3) {
      values_[5] = 0x7FC0;
      values_[kStride + 70] = 0xFF80;
      std::fill_n(&values_[2 * kStride], kStride, 0);
    }
    locations_ = some_locations(random_, tokens, rows);
    positions_ = some_locations(random_, tokens, kAngleRows);
    angles_.resize(kAngleRows * 64);
    for (float& angle : angles_) angle = std::sin(static_cast<float>(random_.below(1 << 20)));
  }

  /// A row must be the reference's for an inverse square root within the hardware's error.
  template <class Reference>
  void expect_rows(Mirrored<uint8_t>& cache, const PoolLayout& layout, int64_t rows, Norm norm,
                   Reference row_of) {
    const Bytes actual = cache.read();
    for (std::size_t token = 0; token < locations_.size(); ++token) {
      const int64_t row = locations_[token];
      const int64_t position = positions_[token];
      if (row < 0 || row >= rows || position < 0 || position >= kAngleRows) continue;
      const Bytes before = layout.read(cache.expected, row);
      for (const int error : {0, 1, -1, 2, -2}) {
        norm.root_error = error;
        Bytes wanted = row_of(std::span(values_).subspan(token * kStride), norm,
                              std::span(angles_).subspan(position * 64, 64));
        if (layout.scale_bytes == 8) wanted.back() = before.back();
        layout.write(cache.expected, row, wanted);
        if (emulated() || wanted == layout.read(actual, row)) break;
      }
    }
    EXPECT_TRUE(cache.matches());
  }

  Random random_{1};
  std::vector<uint16_t> values_;
  std::vector<int64_t> locations_;
  std::vector<int64_t> positions_;
  std::vector<float> angles_;
};

TEST_F(FusedStores, IndexKeysMatchTheReference) {
  for (const int32_t pairs : {JITNEY_ROPE_PAIRS_ADJACENT, JITNEY_ROPE_PAIRS_HALVES}) {
    for (const int32_t hadamard : {0, 1}) {
      for (const int64_t tokens : {0, 1, emulated() ? 61 : 2001}) {
        SCOPED_TRACE(::testing::Message() << pairs << ", " << hadamard << ", " << tokens);
        const int64_t page_size = pairs == hadamard ? 64 : 1;
        const int64_t rows = (tokens / 32 + 2) * 64;
        const PoolLayout layout = PoolLayout::index_cache(page_size).beside(3, 0);
        draw(tokens, rows);
        const std::vector<float> affine = coefficients(256);
        const GpuArray<float> on_gpu(affine, placement());
        const GpuArray<float> angles(angles_, placement());
        const GpuArray<uint16_t> keys(values_, placement());
        const IndexVector locations(locations_, pairs == 0, placement());
        const IndexVector positions(positions_, hadamard == 0, placement());
        Mirrored cache(random_.bytes(layout.pool_bytes(rows)), placement());
        norm_rope_store_index_k(
            runtime(),
            {0, keys.tensor({tokens, 128}, {kStride, 1}),
             cache.tensor({rows / page_size, 132 * page_size}, {layout.page_stride, 1}), locations,
             on_gpu.tensor({128}), on_gpu.tensor({128}, {}, 128), kEps,
             angles.tensor({kAngleRows, 64}), positions, page_size, pairs, hadamard},
            stream());
        expect_rows(cache, layout, rows, {affine, std::span(affine).last(128), kEps},
                    [&](auto token, const Norm& norm, auto turns) {
                      return reference::fused_index_key_row(token.first(128), norm, turns, pairs,
                                                            hadamard != 0);
                    });
      }
    }
  }
}

TEST_F(FusedStores, KvRowsMatchTheReference) {
  for (const int64_t page_size : {2, 64, 256}) {
    for (const int64_t tokens : {0, 1, 64, emulated() ? 131 : 2001}) {
      SCOPED_TRACE(::testing::Message() << tokens << " tokens, pages of " << page_size);
      const int64_t rows = (tokens / 128 + 1) * 256;
      const PoolLayout layout = PoolLayout::dsv4(page_size);
      draw(tokens, rows);
      const std::vector<float> weight = coefficients(512);
      std::vector<uint16_t> bits(weight.size());
      std::ranges::transform(weight, bits.begin(), reference::bf16_from_float);
      const GpuArray<uint16_t> on_gpu(bits, placement());
      const GpuArray<float> angles(angles_, placement());
      const GpuArray<uint16_t> input(values_, placement());
      const IndexVector locations(locations_, page_size == 2, placement());
      const IndexVector positions(positions_, page_size != 2, placement());
      Mirrored cache(random_.bytes(layout.pool_bytes(rows)), placement());
      norm_rope_store_mla(
          runtime(),
          {0, input.tensor({tokens, 512}, {kStride, 1}), cache.tensor(), locations, on_gpu.tensor(),
           kEps, angles.tensor({kAngleRows, 32, 2}), positions, page_size},
          stream());
      expect_rows(cache, layout, rows, {weight, {}, kEps},
                  [](auto token, const Norm& norm, auto turns) {
                    return reference::fused_dsv4_row(token.first(512), norm, turns);
                  });
    }
  }
}

TEST_F(FusedStores, RefuseBadArgumentsAndWriteNothing) {
  const GpuArray<uint16_t> values(random_.activations(1024), placement());
  const GpuArray<float> floats(coefficients(256), placement());
  const IndexVector two({0, 1}, true, placement());
  const IndexVector one({0}, true, placement());
  const Mirrored cache(Bytes(37440), placement());
  const Tensor kv = values.tensor({2, 512});
  const Tensor pool = cache.tensor({1, 37440});
  const Tensor weight = values.tensor({512});
  const Tensor turns = floats.tensor({2, 32, 2});
  const auto refuses = [&](const jitney_norm_rope_store_mla_args& args, std::string_view text) {
    return refused([&] { norm_rope_store_mla(runtime(), args, stream()); }, text);
  };

  for (const double eps : {0.0, -1.0, 1e-50, 1e50, double{NAN}}) {
    EXPECT_TRUE(refuses({0, kv, pool, two, weight, eps, turns, two}, "eps: expected a positive"));
  }
  EXPECT_TRUE(refuses({0, kv, pool, two, values.tensor({448}), kEps, turns, two},
                      "weight: expected the shape [512]"));
  EXPECT_TRUE(refuses({0, kv, pool, two, weight, kEps, floats.tensor({2, 64}), two},
                      "freqs_cis: expected the shape [n, 32, 2]"));
  EXPECT_TRUE(refuses({0, kv, pool, two, weight, kEps, floats.tensor({0, 32, 2}), two},
                      "freqs_cis: expected at least one row"));
  EXPECT_TRUE(
      refuses({0, kv, pool, two, weight, kEps, turns, one}, "positions: expected the shape [2]"));
  EXPECT_TRUE(refuses({0, kv, pool, two, weight, kEps, turns, two, 48}, "pool_page_size"));
  EXPECT_TRUE(refused(
      [&] {
        norm_rope_store_index_k(runtime(),
                                {0, values.tensor({2, 128}), cache.tensor({1, 132 * 64}), two,
                                 floats.tensor({128}), floats.tensor({128}), kEps, turns, two},
                                stream());
      },
      "cos_sin_cache: expected the shape [n, 64]"));
  EXPECT_TRUE(cache.matches());
}

}  // namespace
}  // namespace jitney::testing
