#include "tools/reference/numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace jitney::reference {
namespace {

constexpr uint8_t kE4m3Nan = 0x7F;

float decode_magnitude(int exponent, int mantissa, int mantissa_bits, int bias) {
  const int leading_one = exponent != 0 ? 1 << mantissa_bits : 0;
  return std::ldexp(static_cast<float>(leading_one + mantissa),
                    std::max(exponent, 1) - bias - mantissa_bits);
}

}  // namespace

float float_from_e4m3(uint8_t bits) {
  if ((bits & 0x7F) == kE4m3Nan) return NAN;
  const float magnitude = decode_magnitude(bits >> 3 & 0xF, bits & 7, 3, 7);
  return (bits & 0x80) != 0 ? -magnitude : magnitude;
}

uint8_t e4m3_from_float(float value) {
  // midpoints[i] lies between the codes i and i + 1.
  static const auto midpoints = [] {
    std::array<float, kE4m3Nan - 1> table{};
    for (std::size_t code = 0; code < table.size(); ++code) {
      table[code] = (float_from_e4m3(code) + float_from_e4m3(code + 1)) / 2;
    }
    return table;
  }();

  if (std::isnan(value)) return kE4m3Nan;
  const float magnitude = std::abs(value);
  std::size_t code = std::ranges::lower_bound(midpoints, magnitude) - midpoints.begin();
  if (code < midpoints.size() && midpoints[code] == magnitude) code += code % 2;
  return static_cast<uint8_t>(code | (std::signbit(value) ? 0x80 : 0));
}

float float_from_fp16(uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const int mantissa = bits & 0x3FF;
  if (exponent == 0x1F && mantissa != 0) return NAN;
  const float magnitude =
      exponent == 0x1F ? INFINITY : decode_magnitude(exponent, mantissa, 10, 15);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

float float_from_bf16(uint16_t bits) {
  return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
}

uint16_t bf16_from_float(float value) {
  return static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16);
}

uint16_t nearest_bf16(float value) {
  if (std::isnan(value)) return 0x7FFF;
  const uint16_t truncated = bf16_from_float(value);
  const uint32_t rest = std::bit_cast<uint32_t>(value) & 0xFFFF;
  return truncated + (rest > 0x8000 || (rest == 0x8000 && truncated % 2 != 0) ? 1 : 0);
}

float power_of_two_ceiling(float value) {
  if (std::isinf(value)) return value;
  int exponent = 0;
  return std::frexp(value, &exponent) == 0.5F ? value : std::ldexp(1.0F, exponent);
}

}  // namespace jitney::reference
