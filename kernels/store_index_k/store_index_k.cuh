// Quantises indexer keys and stores them in the paged cache.
#pragma once

#include "kernels/device/encodings.cuh"
#include "kernels/store_index_k/params.cuh"

namespace jitney::kernels {

template <Scalar kScalar, class Index, class Encoding, int kLanes>
JITNEY_DEVICE void store_key(const StoreIndexKParams& p) {
  const auto task = TileTask::in_batch_of<IndexGrid, kLanes>(p.tokens);
  const u8* values = computed_once(p.keys[task.token]);
  const Indices& locations = p.route.locations;
  const Index* location = static_cast<const Index*>(locations.data) + task.token * locations.stride;
  prefetch_to_l2(location);

  follow_previous_kernel();
  const auto key = TileSlice<kIndexKeyValues, kLanes>::template load<kScalar>(values);
  const i64 row = p.route.row_of(*location, p.faults);
  Encoding{p.saturate_nan, p.scale_as_exponents}.store(key, p.pages,
                                                       task.spare ? Route::kNowhere : row);
}

template <Scalar kScalar, class Index, int kPageSize, ScaleFormat kScaleFormat, Rounding kRounding>
JITNEY_KERNEL(kStoreThreads)
store_index_k(const __grid_constant__ StoreIndexKParams p) {
  using Encoding = IndexEncoding<kPageSize, kScaleFormat, kRounding>;
  if (IndexGrid::spreads(p.tokens)) {
    store_key<kScalar, Index, Encoding, kWarpSize>(p);
  } else {
    store_key<kScalar, Index, Encoding, IndexGrid::kPackedLanes>(p);
  }
}

}  // namespace jitney::kernels
