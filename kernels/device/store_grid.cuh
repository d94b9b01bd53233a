// What a store's host code and its kernel agree on: which lanes take a token, and where it goes.
#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/formats.cuh"
#include "kernels/device/views.cuh"

namespace jitney::kernels {

inline constexpr int kStoreThreads = 128;

/// A token is a few tiles of values. A small batch takes as long as one lane does, so it is spread:
/// each tile gets a warp. A large one is bound by memory, so each lane keeps 16 values in flight.
template <int kTilesInAToken, int kValuesInATile>
struct StoreGrid {
  static constexpr int kTiles = kTilesInAToken;
  static constexpr int kTileValues = kValuesInATile;
  static constexpr int kPackedLanes = kTileValues / 16;
  static constexpr int kMostSpreadWarps = 512;  // about one for each scheduler of a large GPU

  JITNEY_HOST_DEVICE static constexpr bool spreads(i64 tokens) {
    return tokens <= kMostSpreadWarps / kTiles;
  }
};

using IndexGrid = StoreGrid<1, kIndexKeyValues>;
using MlaGrid = StoreGrid<4, kMlaLatentValues / 4>;
/// The RoPE values are the last tile.
using Dsv4Grid = StoreGrid<kDsv4LatentValues / kRopeValues + 1, kRopeValues>;

/// Takes each token to its row of a pool.
struct Route {
  static constexpr i64 kNowhere = kPadding;

  Indices locations;
  i64 rows;
  bool direct;  // none of the rest applies
  bool skip_zero;
  i64 shards;
  i64 shard;
  Indices map;
  i64 map_size;  // negative: there is no map

  [[nodiscard]] JITNEY_HOST_DEVICE i64 row_of(i64 location, FaultReport faults) const {
    if (!direct) location = redirected(location, faults);
    return faults.check(location, rows, Fault::location) ? location : kNowhere;
  }

 private:
  [[nodiscard]] JITNEY_HOST_DEVICE i64 redirected(i64 location, FaultReport faults) const {
    if (map_size >= 0)
      location = faults.check(location, map_size, Fault::location) ? map[location] : kNowhere;
    if (location < 0) return location;
    if (location == 0 && skip_zero) return kNowhere;
    if (shards == 1) return location;
    const i64 row = static_cast<i64>(static_cast<u64>(location) / shards);
    return location - row * shards == shard ? row : kNowhere;
  }
};

}  // namespace jitney::kernels
