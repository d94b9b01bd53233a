#include <algorithm>

#include "kernels/hisparse_copy/params.cuh"
#include "kernels/host/arguments.hpp"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"

namespace jitney::core {
namespace {

using Params = kernels::HisparseCopyParams;

constexpr int kDefaultBlocks = 4;

}  // namespace

constinit const Op kHisparseCopy{.name = "hisparse_copy",
                                 .summary = "replay a load's copies between another layer's pools",
                                 .header = "kernels/hisparse_copy/hisparse_copy.cuh",
                                 .sources = kernel_sources,
                                 .params = kRowCopyParams,
                                 .check_together = check_row_copy_values};

void enqueue(Runtime& runtime, const jitney_hisparse_copy_args& args, jitney_stream stream) {
  const RowFormat format = row_format_of(args.layout, args.item_size_bytes);

  const TensorArg miss_src("miss_src", args.miss_src);
  const TensorArg miss_dst("miss_dst", args.miss_dst);
  const int gpu = miss_src.expect_gpu();
  const auto sources = table_of<const int64_t>(miss_src, gpu, 0, 0);
  const int64_t requests = miss_src.size(0);
  const auto destinations = table_of<const int32_t>(miss_dst, gpu, requests, 0);
  const int64_t width = std::min(miss_src.size(1), miss_dst.size(1));

  const OpLauncher launcher(gpu);
  const Params params{
      .sources = sources,
      .destinations = destinations,
      .counts = vector_of<const int32_t>({"miss_count", args.miss_count}, gpu, requests),
      .real_requests = real_requests_of(args.num_real_reqs, gpu),
      .pools = swap_pools_of(
          {args.host_cache, args.device_buffer, args.host_cache_v, args.device_buffer_v}, format,
          gpu),
      .requests = requests,
      .plan_width = clamped_to_int32(width)};

  const unsigned blocks = launcher.at_most_blocks(args.num_blocks, kDefaultBlocks);
  launcher.launch(runtime, kHisparseCopy, {format.bytes, args.layout},
                  {.grid = {requests > 0 ? blocks : 0}, .block = {Params::kThreads}}, params,
                  stream);
}

}  // namespace jitney::core
