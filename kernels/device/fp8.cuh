// Quantisation of a tile of values that share one scale.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/device/formats.cuh"

namespace jitney::kernels {

inline constexpr float kE4m3Max = 448.0F;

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

JITNEY_DEVICE float round_up_to_power_of_two(float positive) {
  return float_from_bits((bits_of(positive) + 0x007FFFFF) & 0x7F800000);
}

/// One lane's part of a tile of `kValues` values: a run of 8 in each half. Neighbouring lanes thus
/// read and write neighbouring bytes, and every lane has two 16-byte loads in flight.
template <Scalar kScalar, int kValues>
class TileSlice {
 public:
  static constexpr int kRuns = 2;
  static constexpr int kRunValues = 8;
  static constexpr int kLanes = kValues / (kRuns * kRunValues);

  JITNEY_DEVICE void load(const u8* tile) {
    JITNEY_UNROLL
    for (int word = 0; word < kRuns * kRunWords; ++word) {
      const int offset = run_start(word / kRunWords) * kScalarBytes + word % kRunWords * 16;
      words_[word] = load_once<16>(tile + offset);
    }
  }

  /// The largest magnitude in the whole tile. The whole warp takes part.
  [[nodiscard]] JITNEY_DEVICE float amax() const {
    float largest = 0.0F;
    JITNEY_UNROLL
    for (int i = 0; i < kRuns * kRunValues; ++i) largest = max_magnitude(largest, value(i));
    return group_max<kLanes>(largest);
  }

  /// Stores e4m3(scaled(x)) for each value x.
  template <int kAlignment = 8, class Scaled>
  JITNEY_DEVICE void store_e4m3(u8* tile, Scaled scaled) const {
    const auto pair = [&](int i) -> u32 {
      return e4m3_pair(scaled(value(i)), scaled(value(i + 1)));
    };
    JITNEY_UNROLL
    for (int run = 0; run < kRuns; ++run) {
      const int i = run * kRunValues;
      *reinterpret_cast<Vector<u32, 2, kAlignment>*>(tile + run_start(run)) = {
          {pair(i) | pair(i + 2) << 16, pair(i + 4) | pair(i + 6) << 16}};
    }
  }

  JITNEY_DEVICE void store_unchanged(u8* tile) const {
    static_assert(kRunWords == 1);
    JITNEY_UNROLL
    for (int run = 0; run < kRuns; ++run) {
      *reinterpret_cast<Word<16>*>(tile + run_start(run) * kScalarBytes) = words_[run];
    }
  }

  JITNEY_DEVICE static bool leads_tile() { return lane_index() % kLanes == 0; }

 private:
  static constexpr int kScalarBytes = kScalar == Scalar::fp32 ? 4 : 2;
  static constexpr int kRunWords = kRunValues * kScalarBytes / 16;

  JITNEY_DEVICE static int run_start(int run) {
    return (run * kLanes + lane_index() % kLanes) * kRunValues;
  }

  [[nodiscard]] JITNEY_DEVICE float value(int i) const {
    if constexpr (kScalar == Scalar::fp32) {
      return float_from_bits(words_[i / 4].at[i % 4]);
    } else {
      const u32 pair = words_[i / 8].at[i % 8 / 2];
      if constexpr (kScalar == Scalar::bf16) {
        return float_from_bits(i % 2 == 0 ? pair << 16 : pair & 0xFFFF0000);
      } else {
        return float_from_half(static_cast<u16>(i % 2 == 0 ? pair : pair >> 16));
      }
    }
  }

  Word<16> words_[kRuns * kRunWords];
};

}  // namespace jitney::kernels
