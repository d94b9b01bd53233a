#include "kernels/host/arguments.hpp"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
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

FlatRows bf16_rows_of(const TensorArg& tensor, int gpu, int64_t width) {
  tensor.expect_dtype({kBFloat16});
  tensor.expect_gpu(gpu);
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

void enqueue(Runtime& runtime, const jitney_store_mla_fp8_args& args, jitney_stream stream) {
  check_value(kScaleFormatParam, args.scale_format);
  const RowFormat rows = row_format_of(args.layout, kernels::kMlaRowBytes);
  const bool dsv4 = rows.layout == kernels::Layout::dsv4;
  const MlaFormat format = dsv4 ? MlaFormat::dsv4 : static_cast<MlaFormat>(args.scale_format);

  const TensorArg cache("kv_cache", args.kv_cache);
  const TensorArg k_rope("k_rope", args.k_rope);
  const int gpu = cache.expect_gpu();
  const FlatRows latents = bf16_rows_of(
      {"k_nope", args.k_nope}, gpu, dsv4 ? kernels::kDsv4LatentValues : kernels::kMlaLatentValues);
  const FlatRows ropes = bf16_rows_of(k_rope, gpu, kernels::kRopeValues);
  if (ropes.count != latents.count) {
    k_rope.refuse(formatted("{} rows, as k_nope has", latents.count));
  }
  if (!dsv4 && size_or_last_axis(0, cache) * cache.element_bytes() % rows.bytes != 0) {
    cache.refuse(formatted("a last axis of whole {}-byte rows", rows.bytes));
  }
  const Params params{.latents = latents,
                      .ropes = ropes,
                      .cache = cache.data<kernels::u8>(),
                      .locations = locations_of(args.out_cache_loc, gpu, latents.count),
                      .tokens = latents.count,
                      .cache_rows = rows_in(cache, rows)};

  OpLauncher(gpu).launch(runtime, kStoreMlaFp8, {static_cast<int64_t>(format)},
                         {.grid = {blocks_for(latents.count, Params::kTokensPerBlock, "k_nope")},
                          .block = {Params::kThreads}},
                         params, stream);
}

}  // namespace jitney::core
