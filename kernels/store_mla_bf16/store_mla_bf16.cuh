// Stores a token's latent and RoPE values side by side. A warp serves a token.
#pragma once

#include "kernels/device/tile_slice.cuh"
#include "kernels/store_mla_bf16/params.cuh"

namespace jitney::kernels {

JITNEY_KERNEL(kStoreThreads)
store_mla_bf16(const __grid_constant__ StoreMlaBf16Params p) {
  using Latent = TileSlice<kMlaLatentValues, kWarpSize>;
  using Rope = TileSlice<kRopeValues, kWarpSize>;
  const auto task = TileTask::in_batch_of<StoreGrid<1, kMlaLatentValues>, kWarpSize>(p.tokens);
  const bool with_rope = p.ropes.data != nullptr;
  const u8* values = computed_once(p.latents[task.token]);
  TokenIndex location(p.route.locations, task.token);

  follow_previous_kernel();
  location.load();
  const Latent latent = Latent::load<Scalar::bf16>(values);
  const Rope rope = with_rope ? Rope::load<Scalar::bf16>(p.ropes[task.token]) : Rope{};
  const i64 row = p.route.row_of(location.value(), p.faults);
  if (task.spare || row == Route::kNowhere) return;

  latent.store_bf16(p.cache[row]);
  if (with_rope) rope.store_bf16(p.cache[row] + kMlaLatentValues * kBf16Bytes);
}

}  // namespace jitney::kernels
