// Quantises a token's latent values, and stores them with its RoPE values.
#pragma once

#include "kernels/device/encodings.cuh"
#include "kernels/store_mla_fp8/params.cuh"

namespace jitney::kernels {
namespace mla {

template <ScaleFormat kFormat, int kLanes>
JITNEY_DEVICE void store_linear_row(const StoreMlaParams& p) {
  using Slice = TileSlice<MlaGrid::kTileValues, kLanes>;
  const auto [token, tile, spare] = TileTask::in_batch_of<MlaGrid, kLanes>(p.tokens);
  const u8* values = computed_once(p.latents[token] + tile * MlaGrid::kTileValues * kBf16Bytes);
  TokenIndex location(p.route.locations, token);
  const bool moves_rope = p.with_rope && tile * kLanes < kWarpSize;  // the token's first warp

  follow_previous_kernel();
  location.load();
  const Slice latent = Slice::template load<Scalar::bf16>(values);
  Word<4> rope{};
  if (moves_rope && p.ropes.data != nullptr)
    rope = load_in_order<4>(p.ropes[token] + lane_index() * 4);

  const i64 row = p.route.row_of(spare ? Route::kNowhere : location.value(), p.faults);
  LatentEncoding<kFormat>{p.saturate_nan, p.scale_by_reciprocal}.store(latent, tile, p.cache, row);
  if (moves_rope && row != Route::kNowhere) {
    reinterpret_cast<Word<4>*>(p.cache[row] + kMlaRowBytes - kRopeBytes)[lane_index()] = rope;
  }
}

template <int kLanes>
JITNEY_DEVICE void store_dsv4_row(const StoreMlaParams& p) {
  using Slice = TileSlice<Dsv4Grid::kTileValues, kLanes>;
  const auto [token, tile, spare] = TileTask::in_batch_of<Dsv4Grid, kLanes>(p.tokens);
  const u8* values =
      computed_once(tile == Dsv4Encoding::kRopeTile
                        ? p.ropes[token]
                        : p.latents[token] + tile * Dsv4Grid::kTileValues * kBf16Bytes);
  TokenIndex location(p.route.locations, token);

  follow_previous_kernel();
  location.load();
  const Slice slice = Slice::template load<Scalar::bf16>(values);

  const i64 row = p.route.row_of(spare ? Route::kNowhere : location.value(), p.faults);
  Dsv4Encoding{.saturate_nan = p.saturate_nan, .clear_eighth_exponent = true}.store(slice, tile,
                                                                                    p.cache, row);
}

template <MlaFormat kFormat, int kLanes>
JITNEY_DEVICE void store_row(const StoreMlaParams& p) {
  if constexpr (kFormat == MlaFormat::dsv4) {
    store_dsv4_row<kLanes>(p);
  } else {
    store_linear_row<static_cast<ScaleFormat>(kFormat), kLanes>(p);
  }
}

}  // namespace mla

template <MlaFormat kFormat>
JITNEY_KERNEL(kStoreThreads)
store_mla_fp8(const __grid_constant__ StoreMlaParams p) {
  using Grid = Either<kFormat == MlaFormat::dsv4, Dsv4Grid, MlaGrid>;
  if (Grid::spreads(p.tokens)) {
    mla::store_row<kFormat, kWarpSize>(p);
  } else {
    mla::store_row<kFormat, Grid::kPackedLanes>(p);
  }
}

}  // namespace jitney::kernels
