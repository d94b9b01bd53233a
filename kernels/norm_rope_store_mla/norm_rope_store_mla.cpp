#include <jitney/ops.h>

#include "kernels/host/ops.hpp"
#include "kernels/host/prologue.hpp"
#include "kernels/norm_rope_store_mla/params.cuh"

namespace jitney::core {

constinit const Op kNormRopeStoreMla{
    .name = "norm_rope_store_mla",
    .summary = "apply RMSNorm and RoPE to tokens, and store them in the dsv4 layout",
    .header = "kernels/norm_rope_store_mla/norm_rope_store_mla.cuh",
    .sources = kernel_sources};

void enqueue(Runtime& runtime, const NormRopeStoreMlaArgs& args, jitney_stream stream) {
  const RowFormat format(JITNEY_LAYOUT_DSV4, 0, args.pool_page_size);
  const FlatRows values = value_rows_of(args.kv, kernels::kDsv4Values);
  const TensorArg& angles = args.freqs_cis;
  if (angles.rank() != 3 || angles.size(1) != kernels::kRopeValues / 2 || angles.size(2) != 2) {
    angles.refuse("the shape [n, 32, 2]");
  }
  const CheckedPool pool = written_pool_of(args.kv_cache, format);
  const kernels::NormRopeStoreMlaParams params{
      .values = values,
      .tokens = values.count,
      .prologue = prologue_of(args, angles, values.count, kernels::kDsv4Values),
      .cache = pool.layers.first,
      .route = route_of(args, values.count, pool.rows)};

  OpLauncher(runtime, kNormRopeStoreMla, args.gpu, stream)
      .launch({}, store_shape<kernels::Dsv4Grid>(args.kv.name(), values.count), params);
}

}  // namespace jitney::core
