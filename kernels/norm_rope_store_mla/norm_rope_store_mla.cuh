// Normalises a token, rotates its last tile, and stores it in the dsv4 layout. description.py fixes
// the order of the floating-point operations.
#pragma once

#include "kernels/device/encodings.cuh"
#include "kernels/device/rope.cuh"
#include "kernels/norm_rope_store_mla/params.cuh"

namespace jitney::kernels {
namespace rms {

inline constexpr int kTileBytes = Dsv4Grid::kTileValues * kBf16Bytes;
inline constexpr int kPackedLanes = Dsv4Grid::kPackedLanes;

/// With these slices, one warp holds a whole token.
using Packed = TileSlice<Dsv4Grid::kTileValues, kPackedLanes>;

/// Folds each tile's 32 pairs, and then the tiles. Of a pair's number, the highest bit is its run,
/// the next two are its lane, and the lowest two its place in the run.
JITNEY_DEVICE float sum_of_squares(const Packed& slice) {
  const auto pair = [&](int i) {
    return multiply_add(slice.at[i + 1], slice.at[i + 1], slice.at[i] * slice.at[i]);
  };
  float sums[Packed::kRunValues / 2];
  JITNEY_UNROLL
  for (int i = 0; i < Packed::kRunValues; i += 2) {
    sums[i / 2] = fold_lanes<kPackedLanes / 2>(pair(i) + pair(i + Packed::kRunValues));
  }
  return fold_lanes<kWarpSize / 2, kPackedLanes>((sums[0] + sums[2]) + (sums[1] + sums[3]));
}

template <int kLanes>
JITNEY_DEVICE void store_tile(const NormRopeStoreMlaParams& p) {
  using Slice = TileSlice<Dsv4Grid::kTileValues, kLanes>;
  const Prologue& prologue = p.prologue;
  const auto [token, tile, spare] = TileTask::in_batch_of<Dsv4Grid, kLanes>(p.tokens);
  const bool is_rope = tile == Dsv4Encoding::kRopeTile;
  const u8* values = computed_once(p.values[token]);
  TokenIndex position(prologue.positions, token);
  TokenIndex location(p.route.locations, token);

  follow_previous_kernel();
  position.load();
  location.load();
  // Where a token is spread over warps, each works out its norm, which is quicker than a barrier.
  const Packed whole =
      Packed::load<Scalar::bf16>(values + lane_index() / kPackedLanes * kTileBytes);
  Slice slice;
  if constexpr (kLanes == kPackedLanes) {
    slice = whole;
  } else {
    slice = Slice::template load<Scalar::bf16>(values + tile * kTileBytes);
  }
  const Slice weight = Slice::template load<Scalar::bf16>(prologue.weight + tile * kTileBytes);
  const u8* angles_row = prologue.angles_at(position.value());
  const Slice angles = is_rope ? Slice::template load<Scalar::fp32>(angles_row) : Slice{};
  if (spare || !prologue.stores(location.value(), p.route.rows, position.value(), p.faults)) return;

  const float factor = inverse_square_root(sum_of_squares(whole) / kDsv4Values + prologue.eps);
  JITNEY_UNROLL
  for (int i = 0; i < Slice::kCount; ++i) slice.at[i] = slice.at[i] * factor * weight.at[i];
  if (is_rope) {
    JITNEY_UNROLL
    for (int i = 0; i < Slice::kCount; i += 2) {
      rotate(slice.at[i], slice.at[i + 1], angles.at[i], angles.at[i + 1]);
    }
    slice.round_to_bf16();
  }
  Dsv4Encoding{.saturate_nan = true}.store(slice, tile, p.cache, location.value());
}

}  // namespace rms

JITNEY_KERNEL(kStoreThreads)
norm_rope_store_mla(const __grid_constant__ NormRopeStoreMlaParams p) {
  if (Dsv4Grid::spreads(p.tokens)) {
    rms::store_tile<kWarpSize>(p);
  } else {
    rms::store_tile<Dsv4Grid::kPackedLanes>(p);
  }
}

}  // namespace jitney::kernels
