#include <algorithm>

#include "kernels/hisparse_copy/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {

constinit const Op kHisparseCopy{.name = "hisparse_copy",
                                 .summary = "replay a load's copies between another layer's pools",
                                 .header = "kernels/hisparse_copy/hisparse_copy.cuh",
                                 .sources = kernel_sources,
                                 .params = kRowCopyParams,
                                 .check_together = check_row_copy_values};

void enqueue(Runtime& runtime, const HisparseCopyArgs& args, jitney_stream stream) {
  using Params = kernels::HisparseCopyParams;
  const RowFormat format = row_format_of(args.layout, args.item_size_bytes);
  const auto sources = table_of(args.miss_src, 0, 0);
  const int64_t requests = args.miss_src.size(0);

  const OpLauncher launcher(args.gpu);
  const Params params{
      .sources = sources,
      .destinations = table_of(args.miss_dst, requests, 0),
      .counts = vector_of(args.miss_count, requests),
      .real_requests = scalar_of(args.num_real_reqs),
      .pools = swap_pools_of(args, format),
      .requests = requests,
      .plan_width = clamped_to_int32(std::min(args.miss_src.size(1), args.miss_dst.size(1)))};

  const unsigned blocks = launcher.at_most_blocks(args.num_blocks);
  launcher.launch(runtime, kHisparseCopy, {format.bytes, args.layout},
                  {.grid = {requests > 0 ? blocks : 0}, .block = {Params::kThreads}}, params,
                  stream);
}

}  // namespace jitney::core
