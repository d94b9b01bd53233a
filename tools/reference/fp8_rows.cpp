#include "tools/reference/fp8_rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tools/reference/numbers.hpp"

namespace jitney::reference {
namespace {

constexpr float kE4m3Max = 448.0F;
constexpr float kFloor = 1e-4F;

float amax_of(std::span<const float> values) {
  float amax = 0.0F;
  for (const float value : values) {
    if (std::abs(value) > amax) amax = std::abs(value);  // false for NaN
  }
  return amax;
}

template <class T>
void append(Bytes& bytes, std::span<const T> values) {
  for (const std::byte byte : std::as_bytes(values)) bytes.push_back(static_cast<uint8_t>(byte));
}

float mla_scale(float amax, bool dsv4, int32_t scale_format, bool by_reciprocal) {
  if (dsv4) return power_of_two_ceiling(std::max(amax, kFloor) / kE4m3Max);
  if (scale_format == JITNEY_SCALE_UE8M0) {
    return power_of_two_ceiling(std::max(amax / kE4m3Max, kFloor));
  }
  return by_reciprocal ? amax * (1 / kE4m3Max) : amax / kE4m3Max;
}

uint8_t quantised(float value, bool saturate_nan) {
  return e4m3_from_float(saturate_nan && std::isnan(value) ? kE4m3Max : value);
}

uint8_t exponent_of(float power) {
  return std::min(std::ilogb(power), 128) + 127;
}

}  // namespace

Bytes index_key_row(std::span<const float> key, int32_t scale_format, int32_t rounding,
                    bool saturate_nan) {
  float scale = std::max(amax_of(key), kFloor) / kE4m3Max;
  if (scale_format != JITNEY_SCALE_FP32) scale = power_of_two_ceiling(scale);

  Bytes row;
  for (const float x : key) {
    row.push_back(
        quantised(rounding == JITNEY_ROUNDING_DIVIDE ? x / scale : x * (1 / scale), saturate_nan));
  }
  if (scale_format == JITNEY_SCALE_MXFP8) {
    row.insert(row.end(), 4, exponent_of(scale));
  } else {
    append<float>(row, {&scale, 1});
  }
  return row;
}

Bytes mla_row(std::span<const uint16_t> latent, std::span<const uint16_t> rope, int32_t layout,
              int32_t scale_format, LatentOptions options) {
  std::vector<float> values(latent.size());
  std::ranges::transform(latent, values.begin(), float_from_bf16);
  return mla_row(values, rope, layout, scale_format, options);
}

Bytes mla_row(std::span<const float> latent, std::span<const uint16_t> rope, int32_t layout,
              int32_t scale_format, LatentOptions options) {
  const bool dsv4 = layout == JITNEY_LAYOUT_DSV4;
  const std::size_t tile_values = dsv4 ? 64 : 128;
  std::vector<float> scales;
  Bytes row;
  for (std::size_t start = 0; start < latent.size(); start += tile_values) {
    const std::span<const float> tile = latent.subspan(start, tile_values);
    const float scale = scales.emplace_back(
        mla_scale(amax_of(tile), dsv4, scale_format, options.scale_by_reciprocal));
    const bool too_small = scale < std::numeric_limits<float>::min() && !options.saturate_nan;
    const float inverse = too_small ? 0 : 1 / scale;
    for (const float x : tile) row.push_back(quantised(x * inverse, options.saturate_nan));
  }

  if (!dsv4) append<float>(row, scales);
  append(row, rope);
  if (dsv4) {
    for (const float scale : scales) row.push_back(exponent_of(scale));
    row.push_back(0);
  }
  return row;
}

}  // namespace jitney::reference
