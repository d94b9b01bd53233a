#include "tests/kernels/reference/fused_rows.hpp"

#include <algorithm>
#include <cmath>

#include "tools/reference/fp8_rows.hpp"
#include "tools/reference/numbers.hpp"

namespace jitney::reference {
namespace {

using Floats = std::vector<float>;

constexpr std::size_t kAngles = 32;

Floats floats_of(std::span<const uint16_t> bf16) {
  Floats values(bf16.size());
  std::ranges::transform(bf16, values.begin(), float_from_bf16);
  return values;
}

float fold(Floats sums) {
  for (std::size_t half = sums.size() / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) sums[i] += sums[i + half];
  }
  return sums[0];
}

// One sum for each `group` adjacent values.
Floats sums_of_squares(std::span<const float> values, std::size_t group) {
  Floats sums(values.size() / group);
  for (std::size_t i = 0; i < values.size(); ++i) {
    sums[i / group] = std::fma(values[i], values[i], sums[i / group]);
  }
  return sums;
}

float norm_factor(float mean_square, const Norm& norm) {
  auto factor = static_cast<float>(1 / std::sqrt(double{mean_square + norm.eps}));
  for (int step = 0; step < std::abs(norm.root_error); ++step) {
    factor = std::nextafter(factor, norm.root_error > 0 ? INFINITY : 0.0F);
  }
  return factor;
}

void rotate(float& a, float& b, float cos, float sin, int32_t pairs) {
  const float turned = std::fma(a, cos, -(b * sin));
  b = pairs == JITNEY_ROPE_PAIRS_HALVES ? std::fma(b, cos, a * sin) : std::fma(a, sin, b * cos);
  a = turned;
}

void layer_norm(Floats& values, const Norm& norm) {
  Floats sums(values.size() / 4);
  for (std::size_t i = 0; i < values.size(); ++i) sums[i / 4] += values[i];
  const float mean = fold(sums) / 128;
  for (float& value : values) value -= mean;
  const float factor = norm_factor(fold(sums_of_squares(values, 4)) / 128, norm);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = std::fma(values[i] * factor, norm.weight[i], norm.bias[i]);
  }
}

void hadamard_transform(Floats& values) {
  for (std::size_t distance = 1; distance < values.size(); distance *= 2) {
    for (std::size_t low = 0; low < values.size(); ++low) {
      if ((low & distance) != 0) continue;
      const float high = values[low + distance];
      values[low + distance] = values[low] - high;
      values[low] += high;
    }
  }
  for (float& value : values) value *= static_cast<float>(std::pow(128.0, -0.5));
}

}  // namespace

Bytes fused_index_key_row(std::span<const uint16_t> key, const Norm& norm,
                          std::span<const float> angles, int32_t rope_pairs, bool hadamard) {
  Floats values = floats_of(key);
  layer_norm(values, norm);
  const bool halves = rope_pairs == JITNEY_ROPE_PAIRS_HALVES;
  for (std::size_t i = 0; i < kAngles; ++i) {
    rotate(values[halves ? i : 2 * i], values[halves ? i + kAngles : 2 * i + 1], angles[i],
           angles[kAngles + i], rope_pairs);
  }
  if (hadamard) hadamard_transform(values);
  for (float& value : values) value = float_from_bf16(nearest_bf16(value));
  return index_key_row(values, JITNEY_SCALE_FP32, JITNEY_ROUNDING_RECIPROCAL, true);
}

Bytes fused_dsv4_row(std::span<const uint16_t> token, const Norm& norm,
                     std::span<const float> angles) {
  Floats values = floats_of(token);
  Floats tiles;
  for (std::size_t start = 0; start < values.size(); start += 64) {
    tiles.push_back(fold(sums_of_squares(std::span(values).subspan(start, 64), 2)));
  }
  const float factor = norm_factor(fold(tiles) / 512, norm);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = values[i] * factor * norm.weight[i];

  const std::span<float> last = std::span(values).last(2 * kAngles);
  for (std::size_t i = 0; i < last.size(); i += 2) {
    rotate(last[i], last[i + 1], angles[i], angles[i + 1], JITNEY_ROPE_PAIRS_ADJACENT);
  }
  std::vector<uint16_t> rope(last.size());
  std::ranges::transform(last, rope.begin(), nearest_bf16);
  return mla_row(std::span(values).first(448), rope, JITNEY_LAYOUT_DSV4, JITNEY_SCALE_UE8M0,
                 {.saturate_nan = true});
}

}  // namespace jitney::reference
