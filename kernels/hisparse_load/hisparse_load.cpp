#include <algorithm>
#include <bit>

#include "kernels/hisparse_copy/planned_copy.hpp"
#include "kernels/hisparse_load/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {
namespace {

using Params = kernels::HisparseLoadParams;

constexpr int kMostSharedBytes = 227 << 10;  // that a block can have on any GPU
constexpr int64_t kLinkBoundRequests = 16;   // up to here, ordering the copies only delays them

// From here on, ordering the whole batch's copies gains more than a second launch costs.
constexpr int64_t kRequestsWorthOrdering = 12;
constexpr int64_t kLinkBoundReadBytes = 2048;  // such reads fill the link in any order
constexpr int kOrderedCopyBlocks = 8;          // more rows in flight would lie too far apart
constexpr int64_t kWorkspaceBytesPerColumn = 16;

constexpr std::array kPolicies{OpChoice{"lru", "jitney::kernels::Policy::lru"},
                               OpChoice{"frequency", "jitney::kernels::Policy::frequency"}};
constexpr OpParam kBlockSizeParam{.name = "sparse_block_size",
                                  .summary = "tokens in a selected block; 0 for single tokens",
                                  .max = kHotBufferSizeParam.max,
                                  .defaults = kDefaults<0>};
constexpr std::array kParams{OpParam{.name = "top_k",
                                     .summary = "tokens that a query selects",
                                     .min = 1,
                                     .max = kHotBufferSizeParam.max},
                             kHotBufferSizeParam,
                             kItemSizeParam,
                             kLayoutParam,
                             kQueriesParam,
                             OpParam{.name = "policy",
                                     .summary = "which slots the misses take",
                                     .choices = kPolicies,
                                     .defaults = kDefaults<0>},
                             kBlockSizeParam};

// Refuses a size that needs more than `shared_bytes`, and says which would fit.
kernels::LoadGeometry geometry_within(OpValues values, int shared_bytes, std::string_view gpu) {
  const auto [top_k, slots, queries] = std::array{values[0], values[1], values[4]};
  const auto geometry_for = [&](int64_t columns) {
    return kernels::LoadGeometry(static_cast<int>(columns), static_cast<int>(values[1]),
                                 static_cast<kernels::Policy>(values[5]));
  };
  const auto fits = [&](const kernels::LoadGeometry& geometry) {
    return geometry.other_shared_bytes + geometry.misses_bytes <= shared_bytes;
  };
  kernels::LoadGeometry geometry = geometry_for(queries * top_k);
  if (fits(geometry)) return geometry;
  while (geometry.padded_columns > 0 && !fits(geometry)) {
    geometry = geometry_for(geometry.padded_columns - geometry.threads);
  }
  refuse_argument(
      "top_k",
      "expected at most {} over all queries, which is what the shared memory of {} holds "
      "beside {} slots, got {} x {}",
      geometry.padded_columns, gpu, slots, queries, top_k);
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
  const auto [top_k, slots, item_size_bytes, layout] =
      std::array{values[0], values[1], values[2], values[3]};
  if (top_k > slots) {
    refuse_argument("top_k", "expected at most hot_buffer_size, which is {}, got {}", slots, top_k);
  }
  check_blocks(top_k, values[4], values[6]);
  geometry_within(values, kMostSharedBytes, "any GPU");
  check_item_size_fits_layout(item_size_bytes, layout);
}

struct BatchShape {
  int64_t requests;
  int64_t queries;
  int64_t top_k;
};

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

template <class T>
kernels::Selections<T> selections_of(const TensorOf<T>& tensor, BatchShape shape) {
  if (tensor.rank() != 3 && shape.queries == 1) {
    const kernels::Table<T> table = table_of(tensor, shape.requests, shape.top_k);
    return {table.data, table.stride, 0};
  }
  if (tensor.rank() != 3 || tensor.size(0) < shape.requests || tensor.size(1) != shape.queries ||
      tensor.size(2) < shape.top_k) {
    tensor.refuse(
        formatted("the shape [>= {}, {}, >= {}]", shape.requests, shape.queries, shape.top_k));
  }
  const TableStack<T> stack = table_stack_of(tensor, shape.top_k);
  return {stack.first.data, stack.stride, stack.first.stride};
}

kernels::MissPlan plan_of(const HisparseLoadArgs& args, BatchShape shape) {
  if (!args.miss_src && !args.miss_dst && !args.miss_count) return {};
  const int64_t columns = shape.queries * shape.top_k;
  return {table_of(*args.miss_src, shape.requests, columns),
          table_of(*args.miss_dst, shape.requests, columns),
          vector_of(*args.miss_count, shape.requests)};
}

// A plan of the load's own, for a caller who records none.
kernels::MissPlan plan_in(const TensorOf<uint8_t>& workspace, BatchShape shape) {
  const int64_t columns = shape.queries * shape.top_k;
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

// A cluster has to fit in one GPC, so large ones cannot count on more than half of the SMs.
unsigned cluster_blocks_for(int64_t requests, const cuda::Device& device) {
  if (!device.has_clusters() || 2 * requests > device.sm_count) return 1;
  unsigned blocks = cuda::kPortableClusterBlocks;
  while (blocks > 2 && requests > device.sm_count / 2 / blocks) blocks /= 2;
  return blocks;
}

// A warp probes for as long as its unluckiest lane, so the table is as sparse as there is room for.
int table_bits_for(const kernels::LoadGeometry& geometry, const cuda::Device& device) {
  const int room = device.max_shared_bytes - geometry.other_shared_bytes;
  return std::bit_width(static_cast<unsigned>(std::min(8 * geometry.misses_bytes, room))) - 1;
}

void launch_load(const cuda::Function& kernel, const kernels::LoadGeometry& geometry,
                 unsigned requests, Params params, CUstream stream) {
  params.table_bits = table_bits_for(geometry, kernel.device());
  params.translation_bound = params.pools.passes > 0 && requests > kLinkBoundRequests;
  const auto threads = static_cast<unsigned>(geometry.threads);
  const unsigned shared_bytes =
      geometry.other_shared_bytes + std::max(1 << params.table_bits, geometry.misses_bytes);
  unsigned cluster = cluster_blocks_for(requests, kernel.device());
  if (cluster > 1) {
    cluster =
        std::min(cluster, std::bit_floor(kernel.largest_cluster(threads, shared_bytes, stream)));
  }
  params.cluster_bits = std::countr_zero(cluster);
  OpLauncher::launch(kernel,
                     {.grid = {requests * cluster},
                      .block = {threads},
                      .cluster = {cluster},
                      .shared_bytes = shared_bytes},
                     params, stream);
}

bool is_worth_ordering(const kernels::SwapPools& pools, const RowFormat& format, int64_t requests) {
  return pools.passes > 0 && requests >= kRequestsWorthOrdering &&
         pools.layers_in_a_pass * format.bytes < kLinkBoundReadBytes;
}

// Hands the load's copies over to a planned copy, and returns that one's parameters.
kernels::HisparseCopyParams take_copies(Params& load, BatchShape batch) {
  const auto [sources, destinations, counts] = load.plan;
  const kernels::HisparseCopyParams copy{
      .sources = {sources.data, sources.stride},
      .destinations = {destinations.data, destinations.stride},
      .counts = {counts.data, counts.stride},
      .pools = load.pools,
      .requests = batch.requests,
      .plan_width = static_cast<int32_t>(batch.queries * batch.top_k)};
  load.pools.passes = 0;
  return copy;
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

  const OpLauncher launcher(args.gpu);
  const cuda::Device& device = launcher.device();
  const kernels::LoadGeometry geometry =
      geometry_within(values, device.max_shared_bytes, device.name);
  Params params{.tokens = selections_of(args.top_k_tokens, entries),
                .results = selections_of(args.top_k_device_locs, batch),
                .state_rows = indices_of(args.req_pool_indices, batch.requests),
                .lengths = indices_of(args.seq_lens, batch.requests),
                .real_requests = scalar_of(args.num_real_reqs),
                .pools = swap_pools_of(runtime, args, format),
                .plan = plan_of(args, batch),
                .counters = counters_of(args.counters)};
  add_state(params, args, slots, batch.queries);
  if (args.skip_io) params.pools.passes = 0;
  const kernels::MissPlan own_plan =
      args.workspace ? plan_in(*args.workspace, batch) : kernels::MissPlan{};

  const unsigned requests = blocks_for(batch.requests, 1, args.top_k_tokens.name());
  if (requests == 0) return;
  const cuda::Function& kernel = runtime.op_function(kHisparseLoad, values, device);
  if (!args.workspace || !is_worth_ordering(params.pools, format, requests)) {
    launch_load(kernel, geometry, requests, params, stream);
    return;
  }
  const PlannedCopy copy(runtime, format, device);
  if (!args.miss_count) params.plan = own_plan;
  const kernels::HisparseCopyParams copy_params = take_copies(params, batch);
  launch_load(kernel, geometry, requests, params, stream);
  copy.launch(copy_params, launcher.at_most_blocks(kOrderedCopyBlocks), stream);
}

}  // namespace jitney::core
