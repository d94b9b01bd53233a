#include <jitney/ops.h>

#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/stores.hpp"
#include "kernels/store_mla_fp8/params.cuh"

namespace jitney::core {
namespace {

using Params = kernels::StoreMlaParams;
using kernels::MlaFormat;

constexpr std::array kFormats{OpChoice{"fp32", "jitney::kernels::MlaFormat::fp32"},
                              OpChoice{"ue8m0", "jitney::kernels::MlaFormat::ue8m0"},
                              OpChoice{"dsv4", "jitney::kernels::MlaFormat::dsv4"}};
constexpr std::array kParams{
    OpParam{.name = "row_format",
            .summary = "the scale format of a linear row, or the dsv4 layout",
            .choices = kFormats,
            .defaults = kDefaults<0>}};

bool has_room_for_rope(int64_t item_size_bytes, bool dsv4) {
  if (item_size_bytes == kernels::kMlaRowBytes) return true;
  if (item_size_bytes != (dsv4 ? kernels::kDsv4RowBytes : kernels::kMlaRowBytesWithoutRope)) {
    refuse_argument("item_size_bytes", "expected {}, got {}",
                    dsv4 ? "none or 584 in the dsv4 layout" : "656 or 528", item_size_bytes);
  }
  return dsv4;
}

}  // namespace

constinit const Op kStoreMlaFp8{.name = "store_mla_fp8",
                                .summary = "quantise MLA latents to FP8 and store them as KV rows",
                                .header = "kernels/store_mla_fp8/store_mla_fp8.cuh",
                                .sources = kernel_sources,
                                .params = kParams};

void enqueue(Runtime& runtime, const StoreMlaFp8Args& args, jitney_stream stream) {
  const bool dsv4 = args.layout == JITNEY_LAYOUT_DSV4;
  const bool with_rope = has_room_for_rope(args.item_size_bytes, dsv4);
  const RowFormat rows(args.layout, args.item_size_bytes, args.pool_page_size);
  const MlaFormat format = dsv4 ? MlaFormat::dsv4 : static_cast<MlaFormat>(args.scale_format);

  const FlatRows latents =
      value_rows_of(args.k_nope, dsv4 ? kernels::kDsv4LatentValues : kernels::kMlaLatentValues);
  const auto ropes = (dsv4 ? ropes_of : optional_ropes_of)(args.k_rope, latents.count);
  if (!with_rope && args.k_rope.count() != 0) {
    args.k_rope.refuse("the shape [N, 0], as a row of 528 bytes has no RoPE values");
  }
  const CheckedPool pool = written_pool_of(args.kv_cache, rows);
  const Params params{.latents = latents,
                      .ropes = ropes,
                      .tokens = latents.count,
                      .with_rope = with_rope,
                      .saturate_nan = args.saturate_nan,
                      .scale_by_reciprocal = args.scale_by_reciprocal,
                      .cache = pool.layers.first,
                      .route = route_of(args, latents.count, pool.rows)};

  OpLauncher(runtime, kStoreMlaFp8, args.gpu, stream)
      .launch({static_cast<int64_t>(format)},
              dsv4 ? store_shape<kernels::Dsv4Grid>(args.k_nope.name(), latents.count)
                   : store_shape<kernels::MlaGrid>(args.k_nope.name(), latents.count),
              params);
}

}  // namespace jitney::core
