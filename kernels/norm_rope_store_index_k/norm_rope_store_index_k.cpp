#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/prologue.hpp"
#include "kernels/norm_rope_store_index_k/params.cuh"

namespace jitney::core {
namespace {

constexpr std::array kRopePairs{OpChoice{"adjacent", "jitney::kernels::RopePairs::adjacent"},
                                OpChoice{"halves", "jitney::kernels::RopePairs::halves"}};
constexpr std::array kTransforms{OpChoice{"none", "false"}, OpChoice{"hadamard", "true"}};
constexpr std::array kParams{kPageSizeParam,
                             OpParam{.name = "rope_pairs",
                                     .summary = "the two values that an angle turns",
                                     .choices = kRopePairs,
                                     .defaults = kDefaults<0, 1>},
                             OpParam{.name = "transform",
                                     .summary = "what follows the RoPE",
                                     .choices = kTransforms,
                                     .defaults = kDefaults<0, 1>}};

}  // namespace

constinit const Op kNormRopeStoreIndexK{
    .name = "norm_rope_store_index_k",
    .summary = "apply LayerNorm and RoPE to indexer keys, and store them as FP8",
    .header = "kernels/norm_rope_store_index_k/norm_rope_store_index_k.cuh",
    .sources = kernel_sources,
    .params = kParams};

void enqueue(Runtime& runtime, const NormRopeStoreIndexKArgs& args, jitney_stream stream) {
  constexpr int kValues = kernels::kIndexKeyValues;
  check_value(kPageSizeParam, args.page_size);
  const FlatRows keys = value_rows_of(args.key, kValues);
  const FlatRows pages = index_pages_of(args.index_k_with_scale, args.page_size, 4);
  if (args.cos_sin_cache.rank() != 2 || args.cos_sin_cache.size(1) != kernels::kRopeValues) {
    args.cos_sin_cache.refuse("the shape [n, 64]");
  }
  const kernels::NormRopeStoreIndexKParams params{
      .keys = keys,
      .tokens = keys.count,
      .prologue = prologue_of(args, args.cos_sin_cache, keys.count, kValues),
      .bias = coefficients_of(args.bias, kValues),
      .pages = pages,
      .route = route_of(args, keys.count, pages.count * args.page_size)};

  OpLauncher(runtime, kNormRopeStoreIndexK, args.gpu, stream)
      .launch({args.page_size, args.rope_pairs, args.hadamard ? 1 : 0},
              store_shape(args.key.name(), keys.count, kernels::kWarpSize), params);
}

}  // namespace jitney::core
