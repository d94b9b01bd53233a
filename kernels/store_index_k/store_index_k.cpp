#include <jitney/ops.h>

#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/stores.hpp"
#include "kernels/store_index_k/params.cuh"

namespace jitney::core {
namespace {

using Params = kernels::StoreIndexKParams;

constexpr std::array kDtypes{OpChoice{"bf16", "jitney::kernels::Scalar::bf16"},
                             OpChoice{"fp16", "jitney::kernels::Scalar::fp16"},
                             OpChoice{"fp32", "jitney::kernels::Scalar::fp32"}};
constexpr std::array kIndexDtypes{OpChoice{"int32", "int"}, OpChoice{"int64", "long"}};
constexpr std::array kRoundings{OpChoice{"reciprocal", "jitney::kernels::Rounding::reciprocal"},
                                OpChoice{"divide", "jitney::kernels::Rounding::divide"}};
constexpr OpParam kRoundingParam{.name = "rounding",
                                 .summary = "x * (1 / scale), or x / scale",
                                 .choices = kRoundings,
                                 .defaults = kDefaults<0>};
constexpr std::array kParams{
    OpParam{
        .name = "dtype", .summary = "of key", .choices = kDtypes, .defaults = kDefaults<0, 1, 2>},
    OpParam{.name = "index_dtype",
            .summary = "of out_cache_loc",
            .choices = kIndexDtypes,
            .defaults = kDefaults<0, 1>},
    kPageSizeParam, kScaleFormatParam, kRoundingParam};

}  // namespace

constinit const Op kStoreIndexK{
    .name = "store_index_k",
    .summary = "quantise indexer keys to FP8 and store them in a paged cache",
    .header = "kernels/store_index_k/store_index_k.cuh",
    .sources = kernel_sources,
    .params = kParams};

void enqueue(Runtime& runtime, const StoreIndexKArgs& args, jitney_stream stream) {
  check_value(kPageSizeParam, args.page_size);
  const FlatRows keys = flat_rows_of(args.key, kernels::kIndexKeyValues, 16);
  const FlatRows pages = index_pages_of(args.index_k_with_scale, args.page_size, 8);
  const bool mxfp8 = args.scale_format == JITNEY_SCALE_MXFP8;
  const Params params{.keys = keys,
                      .pages = pages,
                      .tokens = keys.count,
                      .saturate_nan = args.saturate_nan,
                      .scale_as_exponents = mxfp8,
                      .route = route_of(args, keys.count, pages.count * args.page_size)};

  OpLauncher(runtime, kStoreIndexK, args.gpu, stream)
      .launch({args.key.dtype_position, args.out_cache_loc.dtype_position, args.page_size,
               mxfp8 ? JITNEY_SCALE_UE8M0 : args.scale_format, args.rounding},
              store_shape<kernels::IndexGrid>(args.key.name(), keys.count), params);
}

}  // namespace jitney::core
