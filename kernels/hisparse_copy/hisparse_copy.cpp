#include <algorithm>

#include "kernels/hisparse_copy/planned_copy.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {

using Params = kernels::HisparseCopyParams;

constinit const Op kHisparseCopy{.name = "hisparse_copy",
                                 .summary = "replay a load's copies between another layer's pools",
                                 .header = "kernels/hisparse_copy/hisparse_copy.cuh",
                                 .sources = kernel_sources,
                                 .params = kRowCopyParams,
                                 .check_together = check_row_copy_values};

PlannedCopy::PlannedCopy(const OpLauncher& launcher, const RowFormat& format)
    : launcher_(launcher),
      kernel_(launcher.kernel(kHisparseCopy,
                              std::array{format.bytes, static_cast<int64_t>(format.layout)})) {}

void PlannedCopy::launch(Params params, unsigned blocks, unsigned cluster) const {
  params.requests_at_a_time =
      std::min(Params::kThreads, kernels::kMaxI32 / std::max(params.plan_width, 1));
  launcher_.launch(
      kernel_,
      {.grid = {blocks},
       .block = {Params::kThreads},
       .cluster = {launcher_.device().has_clusters() && blocks % cluster == 0 ? cluster : 1},
       .shared_bytes = params.is_small_batch() ? 0 : unsigned{sizeof(kernels::PlannedCopies)}},
      params);
}

void enqueue(Runtime& runtime, const HisparseCopyArgs& args, jitney_stream stream) {
  const RowFormat format(args.layout, args.item_size_bytes, args.pool_page_size);
  const kernels::IndexTable sources = index_table_of(args.miss_src, 0, 0);
  const int64_t requests = args.miss_src.size(0);

  const OpLauncher launcher(runtime, kHisparseCopy, args.gpu, stream);
  const Params params{
      .sources = sources,
      .destinations = table_of(args.miss_dst, requests, 0),
      .counts = vector_of(args.miss_count, requests),
      .real_requests = scalar_of(args.num_real_reqs),
      .pools = swap_pools_of(args, format),
      .requests = requests,
      .plan_width = clamped_to_int32(std::min(args.miss_src.size(1), args.miss_dst.size(1)))};

  const unsigned blocks = launcher.at_most_blocks(args.num_blocks);
  if (requests > 0) PlannedCopy(launcher, format).launch(params, blocks);
}

}  // namespace jitney::core
