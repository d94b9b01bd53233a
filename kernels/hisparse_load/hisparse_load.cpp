#include <algorithm>
#include <bit>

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

constexpr std::array kParams{OpParam{.name = "top_k",
                                     .summary = "tokens that a query selects",
                                     .min = 1,
                                     .max = kHotBufferSizeParam.max},
                             kHotBufferSizeParam, kItemSizeParam, kLayoutParam,
                             OpParam{.name = "queries",
                                     .summary = "queries in a request",
                                     .min = 1,
                                     .max = 64,
                                     .defaults = kDefaults<1>}};

// Refuses a size that needs more than `shared_bytes`, and says which would fit.
kernels::LoadGeometry geometry_within(OpValues values, int shared_bytes, std::string_view gpu) {
  const auto [top_k, slots, queries] = std::array{values[0], values[1], values[4]};
  const auto fits = [&](const kernels::LoadGeometry& geometry) {
    return geometry.other_shared_bytes + geometry.misses_bytes <= shared_bytes;
  };
  kernels::LoadGeometry geometry(static_cast<int>(queries * top_k), static_cast<int>(slots));
  if (fits(geometry)) return geometry;
  while (geometry.padded_columns > 0 && !fits(geometry)) {
    geometry = {geometry.padded_columns - geometry.threads, static_cast<int>(slots)};
  }
  refuse_argument(
      "top_k",
      "expected at most {} over all queries, which is what the shared memory of {} holds "
      "beside {} slots, got {} x {}",
      geometry.padded_columns, gpu, slots, queries, top_k);
}

void check_together(OpValues values) {
  const auto [top_k, slots, item_size_bytes, layout] =
      std::array{values[0], values[1], values[2], values[3]};
  if (top_k > slots) {
    refuse_argument("top_k", "expected at most hot_buffer_size, which is {}, got {}", slots, top_k);
  }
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
  if (!tensor.dense_from(2)) tensor.refuse("a last stride of 1");
  if constexpr (!std::is_const_v<T>) {
    // Either requests or queries may be the outer axis in memory.
    const int inner = std::abs(tensor.stride(1)) <= std::abs(tensor.stride(0)) ? 1 : 0;
    expect_no_overlap(tensor, inner, shape.top_k);
    expect_no_overlap(tensor, 1 - inner,
                      (tensor.size(inner) - 1) * std::abs(tensor.stride(inner)) + shape.top_k);
  }
  return {tensor.template data<T>(), tensor.stride(0), tensor.stride(1)};
}

kernels::MissPlan plan_of(const HisparseLoadArgs& args, BatchShape shape) {
  if (!args.miss_src && !args.miss_dst && !args.miss_count) return {};
  const int64_t columns = shape.queries * shape.top_k;
  return {table_of(*args.miss_src, shape.requests, columns),
          table_of(*args.miss_dst, shape.requests, columns),
          vector_of(*args.miss_count, shape.requests)};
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

}  // namespace

constinit const Op kHisparseLoad{
    .name = "hisparse_load",
    .summary = "make selected tokens resident in each request's LRU buffer",
    .header = "kernels/hisparse_load/hisparse_load.cuh",
    .sources = kernel_sources,
    .params = kParams,
    .check_together = check_together};

void enqueue(Runtime& runtime, const HisparseLoadArgs& args, jitney_stream stream) {
  const BatchShape batch = batch_shape_of(args.top_k_tokens, args.num_top_k);
  const int64_t slots = size_or_last_axis(args.hot_buffer_size, args.lru_slots);
  const RowFormat format = row_format_of(args.layout, args.item_size_bytes);
  const std::array<int64_t, 5> values{batch.top_k, slots, format.bytes, args.layout, batch.queries};
  check_values(kHisparseLoad, values);

  const OpLauncher launcher(args.gpu);
  const cuda::Device& device = launcher.device();
  const kernels::LoadGeometry geometry =
      geometry_within(values, device.max_shared_bytes, device.name);
  const int table_bits = table_bits_for(geometry, device);

  Params params{.tokens = selections_of(args.top_k_tokens, batch),
                .results = selections_of(args.top_k_device_locs, batch),
                .state_rows = indices_of(args.req_pool_indices, batch.requests),
                .lengths = indices_of(args.seq_lens, batch.requests),
                .real_requests = scalar_of(args.num_real_reqs),
                .table_bits = table_bits,
                .translation_bound = batch.requests > kLinkBoundRequests,
                .pools = swap_pools_of(args, format),
                .plan = plan_of(args, batch),
                .counters = counters_of(args.counters)};
  add_state(params, args, slots, batch.queries);
  if (args.skip_io) params.pools.pairs = 0;

  const auto threads = static_cast<unsigned>(geometry.threads);
  const unsigned shared_bytes =
      geometry.other_shared_bytes + std::max(1 << table_bits, geometry.misses_bytes);
  const unsigned requests = blocks_for(batch.requests, 1, args.top_k_tokens.name());
  if (requests == 0) return;
  const cuda::Function& kernel = runtime.op_function(kHisparseLoad, values, device);
  unsigned cluster = cluster_blocks_for(requests, device);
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

}  // namespace jitney::core
