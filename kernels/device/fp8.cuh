// Quantisation of a tile of values that share one scale.
#pragma once

#include "kernels/device/tile_slice.cuh"

namespace jitney::kernels {

inline constexpr float kE4m3Max = 448.0F;
inline constexpr float kE4m3MaxInverse = 1.0F / kE4m3Max;
/// Keeps a tile of zeros from having a scale of zero.
inline constexpr float kScaleFloor = 1e-4F;

#ifndef JITNEY_HAS_E4M3_CONVERSION
/// Nearest-even and saturating, as the instruction that sm_89 added.
JITNEY_DEVICE u32 e4m3_from_float(float value) {
  const u32 sign = bits_of(value) >> 24 & 0x80;
  const u32 magnitude = bits_of(value) & 0x7FFFFFFF;
  if (magnitude > 0x7F800000) return 0x7F;
  if (magnitude >= bits_of(kE4m3Max)) return sign | 0x7E;
  if (magnitude < bits_of(0x1p-6F)) {
    // At 2^14 a float steps by 2^-9, as subnormal e4m3 does, so the adder does the rounding.
    return sign | (bits_of(float_from_bits(magnitude) + 0x1p14F) - bits_of(0x1p14F));
  }
  const u32 rounded = (magnitude + 0x7FFFF + (magnitude >> 20 & 1)) >> 20;
  return sign | (rounded - ((127 - 7) << 3));
}

JITNEY_DEVICE u16 e4m3_pair(float low, float high) {
  return static_cast<u16>(e4m3_from_float(low) | e4m3_from_float(high) << 8);
}
#endif

/// Of the low byte. Its exponent and mantissa, in a float's place, are 2^120 too small.
JITNEY_DEVICE float float_from_e4m3(u32 byte) {
  if ((byte & 0x7F) == 0x7F) return float_from_bits(0x7FFFFFFF);
  return float_from_bits((byte & 0x80) << 24 | (byte & 0x7F) << 20) * 0x1p120F;
}

/// Below a power-of-two scale, multiplying by kE4m3MaxInverse is as good as dividing: both give 2^k
/// for 448 * 2^k, and more for the next float.
JITNEY_DEVICE float round_up_to_power_of_two(float positive) {
  return float_from_bits((bits_of(positive) + 0x007FFFFF) & 0x7F800000);
}

/// Exact for 2^-126 to 2^126, and 0 for infinity.
JITNEY_DEVICE float inverse_of_power_of_two(float power) {
  constexpr u32 kTwiceTheBias = 254 << 23;
  return float_from_bits(kTwiceTheBias - smaller(bits_of(power), kTwiceTheBias));
}

JITNEY_DEVICE u8 exponent_byte(float power) {
  return static_cast<u8>(bits_of(power) >> 23);
}

/// The largest magnitude in the whole tile. The whole warp takes part.
template <int kValues, int kLanes>
JITNEY_DEVICE float amax_of(const TileSlice<kValues, kLanes>& slice) {
  float largest = 0.0F;
  JITNEY_UNROLL
  for (const float value : slice.at) largest = max_magnitude(largest, value);
  return group_max<kLanes>(largest);
}

/// Stores e4m3(scaled(x)) for each value x. `tile` is a multiple of `kAlignment`.
template <int kAlignment = 8, int kValues, int kLanes, class Scaled>
JITNEY_DEVICE void store_e4m3(const TileSlice<kValues, kLanes>& slice, u8* tile, bool saturate_nan,
                              Scaled scaled) {
  using Slice = TileSlice<kValues, kLanes>;
  const float ceiling = saturate_nan ? kE4m3Max : float_from_bits(0x7FFFFFFF);
  const auto pair = [&](int i) {
    return e4m3_pair(min_number(scaled(slice.at[i]), ceiling),
                     min_number(scaled(slice.at[i + 1]), ceiling));
  };
  if constexpr (Slice::kRunValues == 2) {
    *reinterpret_cast<u16*>(tile + Slice::run_start(0)) = pair(0);
  } else {
    using Run = Vector<u32, Slice::kRunValues / 4, smaller(kAlignment, int{Slice::kRunValues})>;
    JITNEY_UNROLL
    for (int run = 0; run < Slice::kRuns; ++run) {
      Run bytes;
      JITNEY_UNROLL
      for (int i = 0; i < Slice::kRunValues; i += 4) {
        const int first = run * Slice::kRunValues + i;
        bytes.at[i / 4] = pair(first) | u32{pair(first + 2)} << 16;
      }
      *reinterpret_cast<Run*>(tile + Slice::run_start(run)) = bytes;
    }
  }
}

}  // namespace jitney::kernels
