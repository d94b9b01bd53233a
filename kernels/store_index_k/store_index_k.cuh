// Quantises indexer keys and stores them in the paged cache. Eight lanes serve a token.
#pragma once

#include "kernels/device/fp8.cuh"
#include "kernels/store_index_k/params.cuh"

namespace jitney::kernels {

template <Scalar kScalar, class Index, int kPageSize, ScaleFormat kScaleFormat, Rounding kRounding>
JITNEY_KERNEL(StoreIndexKParams::kThreads)
store_index_k(const __grid_constant__ StoreIndexKParams p) {
  using Slice = TileSlice<kScalar, kIndexKeyValues>;
  using Pages = IndexPages<kPageSize>;
  constexpr int kAlignment = smaller(word_bytes_for(kPageSize * kIndexTokenBytes), 8);
  static_assert(StoreIndexKParams::kTokensPerBlock * Slice::kLanes == StoreIndexKParams::kThreads);

  // Spare lanes repeat the last token, because the reduction needs whole warps.
  const i64 assigned =
      i64{block_index()} * StoreIndexKParams::kTokensPerBlock + thread_index() / Slice::kLanes;
  const i64 token = smaller(assigned, p.tokens - 1);

  follow_previous_kernel();
  Slice key;
  key.load(p.keys[token]);
  const i64 location = static_cast<const Index*>(p.locations.data)[token * p.locations.stride];

  float scale = max_magnitude(key.amax(), 1e-4F) / kE4m3Max;
  if constexpr (kScaleFormat == ScaleFormat::ue8m0) scale = round_up_to_power_of_two(scale);
  const float inverse = 1.0F / scale;
  if (assigned != token || !in_range(location, p.cache_tokens)) return;

  key.template store_e4m3<kAlignment>(
      p.pages.data + Pages::values_at(location, p.pages.stride),
      [=](float x) { return kRounding == Rounding::divide ? x / scale : x * inverse; });
  if (Slice::leads_tile()) {
    *reinterpret_cast<float*>(p.pages.data + Pages::scales_at(location, p.pages.stride)) = scale;
  }
}

}  // namespace jitney::kernels
