#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"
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
            .summary = "the scale format of a 656-byte row, or the dsv4 layout",
            .choices = kFormats,
            .defaults = kDefaults<0>}};

FlatRows bf16_rows_of(const TensorArg& tensor, int64_t width) {
  if (tensor.rank() == 0 || tensor.size(tensor.rank() - 1) != width) {
    tensor.refuse(formatted("the shape [N, {}]", width));
  }
  return flat_rows_of(tensor, width, 16);
}

}  // namespace

constinit const Op kStoreMlaFp8{.name = "store_mla_fp8",
                                .summary = "quantise MLA latents to FP8 and store them as KV rows",
                                .header = "kernels/store_mla_fp8/store_mla_fp8.cuh",
                                .sources = kernel_sources,
                                .params = kParams};

void enqueue(Runtime& runtime, const StoreMlaFp8Args& args, jitney_stream stream) {
  const RowFormat rows(args.layout, kernels::kMlaRowBytes, args.pool_page_size);
  const bool dsv4 = rows.is_dsv4();
  const MlaFormat format = dsv4 ? MlaFormat::dsv4 : static_cast<MlaFormat>(args.scale_format);

  const TensorArg& cache = args.kv_cache;
  const FlatRows latents =
      bf16_rows_of(args.k_nope, dsv4 ? kernels::kDsv4LatentValues : kernels::kMlaLatentValues);
  const FlatRows ropes = bf16_rows_of(args.k_rope, kernels::kRopeValues);
  if (ropes.count != latents.count) {
    args.k_rope.refuse(formatted("{} rows, as k_nope has", latents.count));
  }
  if (!dsv4 && size_or_last_axis(0, cache) * cache.element_bytes() % rows.bytes != 0) {
    cache.refuse(formatted("a last axis of whole {}-byte rows", rows.bytes));
  }
  const CheckedPool pool = pool_of(runtime, cache, rows, PoolUse::write);
  const Params params{.latents = latents,
                      .ropes = ropes,
                      .cache = pool.layers.first,
                      .locations = locations_of(args.out_cache_loc, latents.count),
                      .tokens = latents.count,
                      .cache_rows = pool.rows};

  const unsigned blocks = blocks_for(latents.count, Params::kTokensPerBlock, args.k_nope.name());
  OpLauncher(args.gpu).launch(runtime, kStoreMlaFp8, {static_cast<int64_t>(format)},
                              {.grid = {blocks}, .block = {Params::kThreads}}, params, stream);
}

}  // namespace jitney::core
