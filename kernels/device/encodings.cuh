// The rows that stores write, whatever they did to the values before. Whole warps call these, and
// a row of Route::kNowhere is not stored.
#pragma once

#include "kernels/device/fp8.cuh"
#include "kernels/device/pools.cuh"

namespace jitney::kernels {

/// 128 e4m3 values, and their scale at the page's end.
template <int kPageSize, ScaleFormat kFormat = ScaleFormat::fp32,
          Rounding kRounding = Rounding::reciprocal>
struct IndexEncoding {
  bool saturate_nan;
  bool scale_as_exponents;

  template <int kLanes>
  JITNEY_DEVICE void store(const TileSlice<kIndexKeyValues, kLanes>& key, const Table<u8>& pages,
                           i64 row) const {
    using Pages = IndexPages<kPageSize>;
    constexpr int kAlignment = smaller(word_bytes_for(kPageSize * kIndexTokenBytes), 8);
    constexpr bool kPowerOfTwo = kFormat == ScaleFormat::ue8m0;

    const float amax = max_magnitude(amax_of(key), kScaleFloor);
    const float scale =
        kPowerOfTwo ? round_up_to_power_of_two(amax * kE4m3MaxInverse) : amax / kE4m3Max;
    const float inverse = kPowerOfTwo ? inverse_of_power_of_two(scale) : 1.0F / scale;
    if (row == Route::kNowhere) return;

    store_e4m3<kAlignment>(
        key, pages.data + Pages::values_at(row, pages.stride), saturate_nan,
        [=](float x) { return kRounding == Rounding::divide ? x / scale : x * inverse; });
    if (key.leads_tile()) {
      *reinterpret_cast<u32*>(pages.data + Pages::scales_at(row, pages.stride)) =
          kPowerOfTwo && scale_as_exponents ? exponent_byte(scale) * 0x01010101U : bits_of(scale);
    }
  }
};

/// Four tiles of 128 e4m3 values, and then their fp32 scales.
template <ScaleFormat kFormat>
struct LatentEncoding {
  bool saturate_nan;
  bool scale_by_reciprocal;

  template <int kLanes>
  JITNEY_DEVICE void store(const TileSlice<MlaGrid::kTileValues, kLanes>& slice, int tile,
                           const Pool<u8>& pool, i64 row) const {
    const float amax = amax_of(slice);
    float scale = amax * kE4m3MaxInverse;
    float inverse;
    if constexpr (kFormat == ScaleFormat::ue8m0) {
      scale = round_up_to_power_of_two(max_magnitude(scale, kScaleFloor));
      inverse = inverse_of_power_of_two(scale);
    } else {
      if (!scale_by_reciprocal) scale = amax / kE4m3Max;
      inverse = scale_by_reciprocal ? approximate_inverse(scale) : 1.0F / scale;
      // A zero or subnormal scale may have no finite inverse, and 0 times infinity is NaN.
      if (scale < 0x1p-126F && !saturate_nan) inverse = 0.0F;
    }
    if (row == Route::kNowhere) return;

    store_e4m3(slice, pool[row] + tile * MlaGrid::kTileValues, saturate_nan,
               [=](float x) { return x * inverse; });
    if (slice.leads_tile()) reinterpret_cast<float*>(pool[row] + kMlaLatentValues)[tile] = scale;
  }
};

/// Seven tiles of 64 e4m3 values, and one of bf16. The exponents go to the page's end.
struct Dsv4Encoding {
  static constexpr int kRopeTile = Dsv4Grid::kTiles - 1;

  bool saturate_nan;
  bool clear_eighth_exponent;

  template <int kLanes>
  JITNEY_DEVICE void store(const TileSlice<Dsv4Grid::kTileValues, kLanes>& slice, int tile,
                           const Pool<u8>& pool, i64 row) const {
    const float amax = max_magnitude(amax_of(slice), kScaleFloor);
    const float scale = round_up_to_power_of_two(amax * kE4m3MaxInverse);
    const float inverse = inverse_of_power_of_two(scale);
    if (row == Route::kNowhere) return;

    const bool is_rope = tile == kRopeTile;
    u8* values = pool[row] + tile * Dsv4Grid::kTileValues;
    if (is_rope) {
      slice.store_bf16(values);
    } else {
      store_e4m3(slice, values, saturate_nan, [=](float x) { return x * inverse; });
    }
    if (slice.leads_tile() && (!is_rope || clear_eighth_exponent)) {
      pool.dsv4_scales(row)[tile] = is_rope ? 0 : exponent_byte(scale);
    }
  }
};

}  // namespace jitney::kernels
