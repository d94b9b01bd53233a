// The checks and the launch shape that the stores share.
#pragma once

#include "kernels/device/store_grid.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {

/// Rows of exactly `width` values, aligned for a store's loads.
FlatRows value_rows_of(const TensorArg& tensor, int64_t width);

/// The RoPE values of `tokens` tokens. If they have a width of 0, there are no data.
kernels::Table<const kernels::u8> optional_ropes_of(const TensorArg& k_rope, int64_t tokens);
kernels::Table<const kernels::u8> ropes_of(const TensorArg& k_rope, int64_t tokens);

/// The pool that a store writes. A linear one's last axis must not cut a row.
CheckedPool written_pool_of(const TensorArg& cache, const RowFormat& format);

/// Follows whichever of location_map, num_shards, shard and skip_location_zero the op has.
template <class Args>
kernels::Route route_of(const Args& args, int64_t tokens, int64_t rows) {
  kernels::Route route{.locations = locations_of(args.out_cache_loc, tokens),
                       .rows = rows,
                       .shards = 1,
                       .map_size = -1};
  if constexpr (requires { args.num_shards; }) {
    if (args.num_shards < 1) {
      refuse_argument("num_shards", "expected at least 1, got {}", args.num_shards);
    }
    if (!kernels::in_range(args.shard, args.num_shards)) {
      refuse_argument("shard", "expected 0 to {}, got {}", args.num_shards - 1, args.shard);
    }
    route.shards = args.num_shards;
    route.shard = args.shard;
  }
  if constexpr (requires { args.location_map; }) {
    route.skip_zero = args.skip_location_zero;
    if (args.location_map) {
      route.map = indices_of(*args.location_map, 0);
      route.map_size = args.location_map->size(0);
    }
  }
  route.direct = route.shards == 1 && !route.skip_zero && route.map_size < 0;
  return route;
}

/// For `tokens` tokens of `input`, with `lanes` lanes each.
cuda::LaunchShape store_shape(std::string_view input, int64_t tokens, int lanes);

template <class Grid>
cuda::LaunchShape store_shape(std::string_view input, int64_t tokens) {
  const int tile_lanes = Grid::spreads(tokens) ? kernels::kWarpSize : Grid::kPackedLanes;
  return store_shape(input, tokens, Grid::kTiles * tile_lanes);
}

}  // namespace jitney::core
