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

float mla_scale(float amax, bool dsv4, int32_t scale_format) {
  if (dsv4) return power_of_two_ceiling(std::max(amax, kFloor) / kE4m3Max);
  if (scale_format == JITNEY_SCALE_UE8M0) {
    return power_of_two_ceiling(std::max(amax / kE4m3Max, kFloor));
  }
  return amax / kE4m3Max;
}

}  // namespace

Bytes index_key_row(std::span<const float> key, int32_t scale_format, int32_t rounding) {
  float scale = std::max(amax_of(key), kFloor) / kE4m3Max;
  if (scale_format == JITNEY_SCALE_UE8M0) scale = power_of_two_ceiling(scale);

  Bytes row;
  for (const float x : key) {
    row.push_back(
        e4m3_from_float(rounding == JITNEY_ROUNDING_DIVIDE ? x / scale : x * (1 / scale)));
  }
  append<float>(row, {&scale, 1});
  return row;
}

Bytes mla_row(std::span<const uint16_t> latent, std::span<const uint16_t> rope, int32_t layout,
              int32_t scale_format) {
  const bool dsv4 = layout == JITNEY_LAYOUT_DSV4;
  std::vector<float> tile(dsv4 ? 64 : 128);
  std::vector<float> scales;
  Bytes row;
  for (std::size_t start = 0; start < latent.size(); start += tile.size()) {
    std::ranges::transform(latent.subspan(start, tile.size()), tile.begin(), float_from_bf16);
    const float scale = scales.emplace_back(mla_scale(amax_of(tile), dsv4, scale_format));
    const float inverse = scale < std::numeric_limits<float>::min() ? 0 : 1 / scale;
    for (const float x : tile) row.push_back(e4m3_from_float(x * inverse));
  }

  if (!dsv4) append<float>(row, scales);
  append(row, rope);
  if (dsv4) {
    for (const float scale : scales) row.push_back(std::min(std::ilogb(scale), 128) + 127);
    row.push_back(0);
  }
  return row;
}

}  // namespace jitney::reference
