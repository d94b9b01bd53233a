#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/hisparse_load/load_launch.hpp"
#include "kernels/hisparse_load_drafts/params.cuh"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {
namespace {

using Params = kernels::HisparseLoadDraftsParams;

constexpr std::array kParams{OpParam{.name = "top_k",
                                     .summary = "tokens that a query selects",
                                     .min = 1,
                                     .max = Params::kMostColumns},
                             kHotBufferSizeParam,
                             OpParam{.name = "queries",
                                     .summary = "queries in a request",
                                     .min = 1,
                                     .max = Params::kMostQueries},
                             kItemSizeParam};

void check_together(OpValues values) {
  if (values[0] * values[2] > Params::kMostColumns) {
    refuse_argument("top_k", "expected at most {} over all queries, got {} x {}",
                    Params::kMostColumns, values[2], values[0]);
  }
}

BatchShape shape_of(const TensorArg& tokens) {
  if (tokens.rank() != 3) tokens.refuse("the shape [B, Q, K]");
  return {tokens.size(0), tokens.size(1), tokens.size(2)};
}

int64_t slots_of(const TensorArg& ages) {
  if (ages.rank() != 2) ages.refuse("the shape [R, H]");
  return ages.size(1);
}

// The size is exact, so that a longer vector with a length for each request is not taken for it.
kernels::Indices lengths_of(const TensorArg& lengths, BatchShape shape) {
  const int64_t count = shape.requests * shape.queries;
  if (lengths.rank() != 1 || lengths.size(0) != count)
    lengths.refuse(formatted("the shape [{}], a length for each query", count));
  return indices_of(lengths, count);
}

void add_state(Params& params, const HisparseLoadDraftsArgs& args, BatchShape shape,
               int64_t slots) {
  const auto& tags = args.device_buffer_tokens;
  table_of(tags, 0, slots);
  const int64_t width = tags.size(1);
  if (width - slots > Params::kMostExtraSlots) {
    tags.refuse(
        formatted("at most {} slots past the {} of slot_ages", Params::kMostExtraSlots, slots));
  }
  params.tags = table_of(tags, 0, width);
  params.ages = table_of(args.slot_ages, 0, slots);
  params.device_rows = table_of(args.device_buffer_locs, 0, width);
  params.scratch_rows =
      table_of(args.scratch_locs, 0, std::max<int64_t>(shape.columns() - slots, 0));
  params.host_rows = table_of(args.host_cache_locs, 0, 0);
  params.state_row_count = clamped_to_int32(
      std::min({tags.size(0), args.slot_ages.size(0), args.device_buffer_locs.size(0),
                args.scratch_locs.size(0), args.host_cache_locs.size(0)}));
  params.extra_slots = static_cast<int32_t>(width - slots);
  params.host_rows_width = clamped_to_int32(args.host_cache_locs.size(1));
}

// The table needs more entries than there are columns. A sparser one has shorter probes.
int table_bits_for(BatchShape shape, const kernels::DraftGeometry& geometry,
                   const cuda::Device& device) {
  const auto columns = static_cast<unsigned>(shape.columns());
  const int least_table_bytes = 4 << std::bit_width(columns);
  const int least =
      geometry.other_shared_bytes + std::max(least_table_bytes, geometry.misses_bytes);
  if (least > device.max_shared_bytes) {
    refuse_argument("top_k", "{} x {} tokens need {} bytes of shared memory, and {} has {}",
                    shape.queries, shape.top_k, least, device.name, device.max_shared_bytes);
  }
  const unsigned room = device.max_shared_bytes - geometry.other_shared_bytes;
  return std::bit_width(std::min(room, 16 * columns)) - 1;
}

// A cluster for each request if that is the quicker way to make the copies, and else 1.
unsigned cluster_blocks_for(const cuda::Function& kernel, const cuda::LaunchShape& launch,
                            CUstream stream) {
  constexpr unsigned kBlocks = cuda::kPortableClusterBlocks;
  const unsigned requests = launch.grid.x;
  const bool fits = requests < kDraftRequestsWorthOrdering && kernel.device().has_clusters() &&
                    std::cmp_less_equal(requests * kBlocks, kernel.device().sm_count) &&
                    kernel.largest_cluster(launch.block.x, launch.shared_bytes, stream) >= kBlocks;
  return fits ? kBlocks : 1;
}

}  // namespace

constinit const Op kHisparseLoadDrafts{
    .name = "hisparse_load_drafts",
    .summary = "make the selections of a request's draft tokens resident",
    .header = "kernels/hisparse_load_drafts/hisparse_load_drafts.cuh",
    .sources = kernel_sources,
    .params = kParams,
    .check_together = check_together};

void enqueue(Runtime& runtime, const HisparseLoadDraftsArgs& args, jitney_stream stream) {
  const BatchShape shape = shape_of(args.top_k_tokens);
  const int64_t slots = slots_of(args.slot_ages);
  const RowFormat format(static_cast<int64_t>(kernels::Layout::linear), args.item_size_bytes, 0);
  const std::array values{shape.top_k, slots, shape.queries, format.bytes};
  check_values(kHisparseLoadDrafts, values);
  const kernels::DraftGeometry geometry(static_cast<int>(shape.top_k), static_cast<int>(slots),
                                        static_cast<int>(shape.queries));

  const OpLauncher launcher(runtime, kHisparseLoadDrafts, args.gpu, stream);
  const cuda::Device& device = launcher.device();
  kernels::SwapPools pools{.host_rows = kernels::kMaxI32, .device_rows = kernels::kMaxI32};
  add_pair(pools, args.host_cache, args.device_buffer, format, args.num_layers);
  Params params{.tokens = selections_of(args.top_k_tokens, shape),
                .results = selections_of(args.top_k_device_locs, shape),
                .state_rows = indices_of(args.req_pool_indices, shape.requests),
                .lengths = lengths_of(args.seq_lens, shape),
                .real_requests = scalar_of(args.num_real_reqs),
                .table_bits = table_bits_for(shape, geometry, device),
                .pools = pools,
                .plan = plan_of(args.miss_src, args.miss_dst, args.miss_count, shape)};
  add_state(params, args, shape, slots);

  const unsigned requests = blocks_for(shape.requests, 1, args.top_k_tokens.name());
  if (requests == 0) return;
  const cuda::Function& kernel = launcher.kernel(kHisparseLoadDrafts, values);
  cuda::LaunchShape launch{
      .grid = {requests},
      .block = {static_cast<unsigned>(geometry.threads)},
      .shared_bytes = static_cast<unsigned>(
          geometry.other_shared_bytes + std::max(1 << params.table_bits, geometry.misses_bytes))};
  const unsigned cluster = args.skip_io ? 1 : cluster_blocks_for(kernel, launch, stream);
  launch.grid = {requests * cluster};
  launch.cluster = {cluster};
  params.cluster_bits = std::countr_zero(cluster);
  if (args.skip_io) params.pools.passes = 0;
  if (cluster == 1 && !args.skip_io) {
    launch_load_and_copy(launcher, kernel, launch, params, shape, format);
  } else {
    launcher.launch(kernel, launch, params);
  }
}

}  // namespace jitney::core
