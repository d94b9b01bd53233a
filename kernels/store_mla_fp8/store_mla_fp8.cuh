// Quantises a token's latent values, and stores them with its RoPE values. A warp serves a token.
#pragma once

#include "kernels/device/fp8.cuh"
#include "kernels/store_mla_fp8/params.cuh"

namespace jitney::kernels {
namespace mla {

inline constexpr int kBf16Bytes = 2;

template <MlaFormat kFormat>
JITNEY_DEVICE float scale_for(float amax) {
  if constexpr (kFormat == MlaFormat::fp32) {
    return amax / kE4m3Max;
  } else if constexpr (kFormat == MlaFormat::ue8m0) {
    return round_up_to_power_of_two(max_magnitude(amax / kE4m3Max, 1e-4F));
  } else {
    return round_up_to_power_of_two(max_magnitude(amax, 1e-4F) / kE4m3Max);
  }
}

/// Four tiles of 128 values, their fp32 scales, and the RoPE values.
template <MlaFormat kFormat>
JITNEY_DEVICE void store_linear_row(const StoreMlaParams& p, i64 token) {
  constexpr int kTileValues = 128;
  constexpr int kRopeOffset = kMlaRowBytes - kRopeValues * kBf16Bytes;
  using Slice = TileSlice<Scalar::bf16, kTileValues>;
  const int tile = lane_index() / Slice::kLanes;

  Slice latent;
  latent.load(p.latents[token] + tile * kTileValues * kBf16Bytes);
  const Word<4> rope = load_once<4>(p.ropes[token] + lane_index() * 4);
  const i64 location = p.locations[token];

  const float scale = scale_for<kFormat>(latent.amax());
  // A zero or subnormal scale may have no finite inverse, and 0 times infinity is NaN.
  const float inverse = scale < 0x1p-126F ? 0.0F : 1.0F / scale;
  if (!in_range(location, p.cache_rows)) return;

  u8* row = p.cache[location];
  latent.store_e4m3(row + tile * kTileValues, [=](float x) { return x * inverse; });
  if (Slice::leads_tile()) reinterpret_cast<float*>(row + kMlaLatentValues)[tile] = scale;
  reinterpret_cast<Word<4>*>(row + kRopeOffset)[lane_index()] = rope;
}

/// Seven tiles of 64 values, with the RoPE values as an eighth. Exponents go to the page's end.
JITNEY_DEVICE void store_dsv4_row(const StoreMlaParams& p, i64 token) {
  constexpr int kTileValues = 64;
  using Slice = TileSlice<Scalar::bf16, kTileValues>;
  const int tile = lane_index() / Slice::kLanes;
  const bool is_rope = tile == kDsv4LatentValues / kTileValues;

  Slice slice;
  slice.load(is_rope ? p.ropes[token] : p.latents[token] + tile * kTileValues * kBf16Bytes);
  const i64 location = p.locations[token];

  const float scale = scale_for<MlaFormat::dsv4>(slice.amax());
  const float inverse = 1.0F / scale;
  if (!in_range(location, p.cache_rows)) return;

  u8* values = p.cache[location] + tile * kTileValues;
  if (is_rope) {
    slice.store_unchanged(values);
  } else {
    slice.store_e4m3(values, [=](float x) { return x * inverse; });
  }
  if (Slice::leads_tile()) {
    u8* exponents = p.cache.dsv4_scales(location);
    exponents[tile] = is_rope ? 0 : static_cast<u8>(bits_of(scale) >> 23);
  }
}

}  // namespace mla

template <MlaFormat kFormat>
JITNEY_KERNEL(StoreMlaParams::kThreads)
store_mla_fp8(const __grid_constant__ StoreMlaParams p) {
  const i64 token = i64{block_index()} * StoreMlaParams::kTokensPerBlock + warp_index();
  follow_previous_kernel();
  if (token >= p.tokens) return;
  if constexpr (kFormat == MlaFormat::dsv4) {
    mla::store_dsv4_row(p, token);
  } else {
    mla::store_linear_row<kFormat>(p, token);
  }
}

}  // namespace jitney::kernels
