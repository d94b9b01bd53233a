#include <jitney/ops.h>

#include "kernels/host/ops.hpp"
#include "kernels/host/stores.hpp"
#include "kernels/store_mla_bf16/params.cuh"

namespace jitney::core {

constinit const Op kStoreMlaBf16{.name = "store_mla_bf16",
                                 .summary = "store MLA latents unchanged as KV rows",
                                 .header = "kernels/store_mla_bf16/store_mla_bf16.cuh",
                                 .sources = kernel_sources};

void enqueue(Runtime& runtime, const StoreMlaBf16Args& args, jitney_stream stream) {
  const FlatRows latents = value_rows_of(args.k_nope, kernels::kMlaLatentValues);
  const auto ropes = optional_ropes_of(args.k_rope, latents.count);
  const int64_t values = kernels::kMlaLatentValues + size_or_last_axis(0, args.k_rope);
  const CheckedPool pool = written_pool_of(
      args.kv_cache, RowFormat(JITNEY_LAYOUT_LINEAR, values * kernels::kBf16Bytes, 0));
  const kernels::StoreMlaBf16Params params{.latents = latents,
                                           .ropes = ropes,
                                           .tokens = latents.count,
                                           .cache = pool.layers.first,
                                           .route = route_of(args, latents.count, pool.rows)};

  OpLauncher(runtime, kStoreMlaBf16, args.gpu, stream)
      .launch({}, store_shape(args.k_nope.name(), latents.count, kernels::kWarpSize), params);
}

}  // namespace jitney::core
