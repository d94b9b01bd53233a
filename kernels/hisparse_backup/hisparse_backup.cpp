#include <algorithm>

#include "kernels/hisparse_backup/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {
namespace {

using Params = kernels::HisparseBackupParams;

int32_t* flag_of(const OptionalTensorOf<int32_t>& flag) {
  if (!flag) return nullptr;
  if (flag->count() != 1) flag->refuse("one element");
  return reinterpret_cast<int32_t*>(device_address_of(*flag));
}

}  // namespace

constinit const Op kHisparseBackup{
    .name = "hisparse_backup",
    .summary = "copy each request's newest tokens to the host, in all layers",
    .header = "kernels/hisparse_backup/hisparse_backup.cuh",
    .sources = kernel_sources,
    .params = kRowCopyParams,
    .check_together = check_row_copy_values};

void enqueue(Runtime& runtime, const HisparseBackupArgs& args, jitney_stream stream) {
  const RowFormat format(args.layout, args.item_size_bytes, args.pool_page_size);
  check_value(kHotBufferSizeParam, args.hot_buffer_size);
  check_value(kQueriesParam, args.queries);
  const kernels::Indices state_rows = indices_of(args.req_pool_indices, 0);
  const int64_t requests = args.req_pool_indices.size(0);

  const OpLauncher launcher(runtime, kHisparseBackup, args.gpu, stream);
  Params params{
      .state_rows = state_rows,
      .lengths = indices_of(args.seq_lens, requests),
      .accepted = args.accepted ? indices_of(*args.accepted, requests) : kernels::Indices{},
      .real_requests = scalar_of(args.num_real_reqs),
      .device_rows = table_of(args.device_buffer_locs, 0, args.hot_buffer_size + args.queries),
      .host_rows = table_of(args.host_cache_locs, 0, 0),
      .device_pools = pool_table_of(args.device_ptrs, args.device_strides, format, "device_rows",
                                    args.device_rows),
      .host_pools =
          pool_table_of(args.host_ptrs, args.host_strides, format, "host_rows", args.host_rows),
      .lost = flag_of(args.lost),
      .state_row_count = std::min(args.device_buffer_locs.size(0), args.host_cache_locs.size(0)),
      .host_rows_width = args.host_cache_locs.size(1),
      .slots = static_cast<int32_t>(args.hot_buffer_size),
      .queries = static_cast<uint32_t>(args.queries)};
  expect_same_length(args.host_ptrs, args.device_ptrs);
  const int64_t layers = args.device_ptrs.size(0);
  if (layers > 0 && requests > kernels::kMaxI32 / args.queries / layers) {
    args.req_pool_indices.refuse("fewer than 2^31 new rows over all layers");
  }
  params.layers = static_cast<uint32_t>(layers);
  params.tasks = static_cast<uint32_t>(requests * args.queries * layers);

  const unsigned blocks =
      std::min(kernels::ceil_div<unsigned>(params.tasks, Params::kThreads / kernels::kWarpSize),
               launcher.at_most_blocks(args.num_blocks));
  launcher.launch({format.bytes, args.layout}, {.grid = {blocks}, .block = {Params::kThreads}},
                  params);
}

}  // namespace jitney::core
