#include <algorithm>

#include "kernels/hisparse_load/load_launch.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {
namespace {

using Params = kernels::HisparseLoadParams;

constexpr int64_t kWorkspaceBytesPerColumn = 16;
// So many neighbouring rows share their address translations without any ordering.
constexpr int64_t kSelfOrderingBlockSize = 4;

constexpr OpParam kBlockSizeParam{.name = "sparse_block_size",
                                  .summary = "tokens in a selected block; 0 for single tokens",
                                  .max = kHotBufferSizeParam.max,
                                  .defaults = kDefaults<0>};
constexpr std::array kParams{kTopKParam,    kHotBufferSizeParam, kItemSizeParam, kLayoutParam,
                             kQueriesParam, kPolicyParam,        kBlockSizeParam};

ResolverSizes sizes_of(OpValues values) {
  return {.top_k = values[0],
          .slots = values[1],
          .queries = values[4],
          .policy = static_cast<kernels::Policy>(values[5])};
}

void check_blocks(int64_t top_k, int64_t queries, int64_t block_size) {
  if (block_size == 0) return;
  if (queries != 1)
    refuse_argument("queries", "expected 1 with sparse_block_size, got {}", queries);
  if (top_k % block_size != 0) {
    refuse_argument("top_k", "expected the tokens of whole blocks of {}, got {}", block_size,
                    top_k);
  }
}

void check_together(OpValues values) {
  check_resolver_sizes(sizes_of(values));
  check_item_size_fits_layout(values[2], values[3]);
  check_blocks(values[0], values[4], values[6]);
}

BatchShape batch_shape_of(const TensorArg& tokens, int64_t num_top_k) {
  if (tokens.rank() != 2 && tokens.rank() != 3) tokens.refuse("the shape [B, K] or [B, Q, K]");
  return {tokens.size(0), tokens.rank() == 3 ? tokens.size(1) : 1,
          size_or_last_axis(num_top_k, tokens)};
}

// The columns that the entries of top_k_tokens stand for.
BatchShape in_tokens(BatchShape entries, int64_t block_size) {
  check_value(kBlockSizeParam, block_size);
  if (block_size != 0)
    entries.top_k = clamped_to_int32(std::max<int64_t>(entries.top_k, 0)) * block_size;
  return entries;
}

// A plan of the load's own, for a caller who records none.
kernels::MissPlan<int64_t> plan_in(const TensorOf<uint8_t>& workspace, BatchShape shape) {
  const int64_t columns = shape.columns();
  const int64_t entries = int64_t{clamped_to_int32(shape.requests)} * columns;
  expect_vector(workspace, kWorkspaceBytesPerColumn * entries);
  if (!workspace.dense_from(0)) workspace.refuse("a stride of 1");
  expect_aligned(workspace, 0, alignof(int64_t));
  auto* const sources = workspace.data<int64_t>();
  auto* const destinations = reinterpret_cast<int32_t*>(sources + entries);
  return {{sources, columns}, {destinations, columns}, {destinations + entries, 1}};
}

kernels::LoadCounters* counters_of(const OptionalTensorOf<int64_t>& counters) {
  if (!counters) return nullptr;
  constexpr int64_t kCount = sizeof(kernels::LoadCounters) / sizeof(int64_t);
  if (vector_of(*counters, 0).stride != 1 || counters->size(0) != kCount) {
    counters->refuse(formatted("{} adjacent elements", kCount));
  }
  return counters->data<kernels::LoadCounters>();
}

void add_state(Params& params, const HisparseLoadArgs& args, int64_t slots, int64_t queries) {
  params.tags = table_of(args.device_buffer_tokens, 0, slots);
  params.lru = table_of(args.lru_slots, 0, slots);
  params.device_rows = table_of(args.device_buffer_locs, 0, slots + queries);
  params.host_rows = table_of(args.host_cache_locs, 0, 0);
  params.state_row_count =
      clamped_to_int32(std::min({args.device_buffer_tokens.size(0), args.lru_slots.size(0),
                                 args.device_buffer_locs.size(0), args.host_cache_locs.size(0)}));
  params.host_rows_width = clamped_to_int32(args.host_cache_locs.size(1));
}

}  // namespace

constinit const Op kHisparseLoad{
    .name = "hisparse_load",
    .summary = "make selected tokens resident in each request's buffer",
    .header = "kernels/hisparse_load/hisparse_load.cuh",
    .sources = kernel_sources,
    .params = kParams,
    .check_together = check_together};

void enqueue(Runtime& runtime, const HisparseLoadArgs& args, jitney_stream stream) {
  const BatchShape entries = batch_shape_of(args.top_k_tokens, args.num_top_k);
  const BatchShape batch = in_tokens(entries, args.sparse_block_size);
  const int64_t slots = size_or_last_axis(args.hot_buffer_size, args.lru_slots);
  const RowFormat format(args.layout, args.item_size_bytes, args.pool_page_size);
  const std::array<int64_t, kParams.size()> values{
      batch.top_k,   slots,       format.bytes,          args.layout,
      batch.queries, args.policy, args.sparse_block_size};
  check_values(kHisparseLoad, values);

  const OpLauncher launcher(runtime, kHisparseLoad, args.gpu, stream);
  const cuda::Device& device = launcher.device();
  const kernels::LoadGeometry geometry = geometry_on(device, sizes_of(values));
  Params params{.tokens = selections_of(args.top_k_tokens, entries),
                .results = selections_of(args.top_k_device_locs, batch),
                .state_rows = indices_of(args.req_pool_indices, batch.requests),
                .lengths = indices_of(args.seq_lens, batch.requests),
                .real_requests = scalar_of(args.num_real_reqs),
                .pools = swap_pools_of(args, format),
                .plan = optional_plan_of(args, batch),
                .counters = counters_of(args.counters),
                .counts_instead = args.counters && !args.always_report};
  add_state(params, args, slots, batch.queries);
  if (args.skip_io) params.pools.passes = 0;
  kernels::MissPlan<int64_t> room{};
  if (args.workspace) room = plan_in(*args.workspace, batch);
  if (args.workspace && args.miss_count) room = params.plan;
  if (args.sparse_block_size >= kSelfOrderingBlockSize) room = {};

  if (blocks_for(batch.requests, 1, args.top_k_tokens.name()) == 0) return;
  launch_load(launcher, launcher.kernel(kHisparseLoad, values), geometry, params, batch,
              batch.requests, room, format);
}

}  // namespace jitney::core
