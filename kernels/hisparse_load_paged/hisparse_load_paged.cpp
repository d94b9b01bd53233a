#include <algorithm>
#include <bit>

#include "kernels/hisparse_load/load_launch.hpp"
#include "kernels/hisparse_load_paged/params.cuh"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {
namespace {

using Args = HisparseLoadPagedArgs;
using Params = kernels::HisparseLoadPagedParams;

constexpr std::array kParams{kTopKParam, kHotBufferSizeParam, kItemSizeParam, kQueriesParam};
static_assert(kQueriesParam.max <= kernels::PagedTally::kMostQueries);

ResolverSizes sizes_of(OpValues values) {
  return {.top_k = values[0],
          .slots = values[1],
          .queries = values[3],
          .own_shared_bytes = sizeof(kernels::PagedTally)};
}

void check_together(OpValues values) {
  check_resolver_sizes(sizes_of(values));
}

kernels::BlockTable block_table_of(const TensorOf<const int32_t>& tensor) {
  const kernels::Table<const int32_t> blocks = table_of(tensor, 0, 0);
  return {blocks, clamped_to_int32(tensor.size(1))};
}

// Block 0 stands for none, so a pool of pages has more than one.
int64_t page_size_shown(const TensorArg& pool, int64_t row_bytes) {
  if (pool.rank() < 2 || pool.size(0) < 2) return 0;
  const int64_t rows = pool.count_from(1) * pool.element_bytes() / row_bytes;
  return rows > 1 ? rows : 0;
}

int64_t page_size_of(const Args& args, int64_t row_bytes) {
  int64_t page_size = args.page_size;
  for (const TensorArg* pool :
       std::array<const TensorArg*, 2>{&args.device_buffer, &args.host_cache}) {
    const int64_t shown = page_size_shown(*pool, row_bytes);
    if (page_size == 0) page_size = shown;
    if (shown != 0 && shown != page_size) pool->refuse(formatted("pages of {} rows", page_size));
  }
  if (page_size == 0)
    refuse_argument("page_size", "expected one, as neither pool has the shape [pages, rows, ...]");
  check_value(kPageSizeParam, page_size);
  return page_size;
}

void add_tables(Params& params, const Args& args, int64_t slots, int64_t page_size) {
  params.page_bits = std::countr_zero<uint64_t>(page_size);
  params.state_rows = indices_of(args.req_pool_indices, 0);
  params.host_pages = block_table_of(args.host_block_table);
  params.slot_blocks = table_of(args.slot_block_table, 0, kernels::ceil_div(slots, page_size));
  params.request_count =
      clamped_to_int32(std::min({args.req_pool_indices.size(0), args.host_block_table.size(0),
                                 args.slot_block_table.size(0)}));

  params.tags = table_of(args.device_buffer_tags, 0, slots);
  params.lru = table_of(args.lru_slots, 0, slots);
  int64_t state_rows = std::min(args.device_buffer_tags.size(0), args.lru_slots.size(0));
  if (args.resident_block_table) {
    params.resident_pages = block_table_of(*args.resident_block_table);
    state_rows = std::min(state_rows, args.resident_block_table->size(0));
  }
  params.state_row_count = clamped_to_int32(state_rows);
}

// A pool whose view has gaps between its pages must have the tables' pages.
void expect_pages(const TensorArg& pool, int view_page_bits, int64_t rows, int64_t page_size) {
  if (rows % page_size != 0 || (view_page_bits != 0 && int64_t{1} << view_page_bits != page_size))
    pool.refuse(formatted("whole pages of {} rows, which is page_size", page_size));
}

kernels::SwapPools pools_of(const Args& args, const RowFormat& format, int64_t page_size) {
  kernels::SwapPools pools{.host_rows = kernels::kMaxI32, .device_rows = kernels::kMaxI32};
  add_pair(pools, args.host_cache, args.device_buffer, format, 0);
  expect_pages(args.host_cache, pools.host[0].first.page_bits, pools.host_rows, page_size);
  expect_pages(args.device_buffer, pools.device[0].first.page_bits, pools.device_rows, page_size);
  return pools;
}

int32_t page_stride_of(const Args& args, int32_t device_rows, int64_t page_size) {
  const int64_t stride = args.page_stride != 0 ? args.page_stride : page_size;
  const int64_t most = kernels::kMaxI32 / std::max<int64_t>(device_rows / page_size, 1);
  if (stride < page_size || stride > most) {
    refuse_argument("page_stride", "expected {} to {}, so that every row fits int32, got {}",
                    page_size, most, stride);
  }
  return static_cast<int32_t>(stride);
}

void add_optional_outputs(Params& params, const Args& args, BatchShape shape) {
  if (args.strided_locs) params.strided_results = selections_of(*args.strided_locs, shape);
  if (args.valid_counts) params.valid_counts = vector_of(*args.valid_counts, shape.requests);
  params.plan = optional_plan_of(args, shape);
  if (args.counters) {
    if (args.counters->count() != 2 || !args.counters->dense_from(0))
      args.counters->refuse("2 adjacent elements");
    params.counters = args.counters->data<kernels::PagedCounters>();
  }
  if (args.overflows) {
    if (args.overflows->count() != 1) args.overflows->refuse("one element");
    params.overflows = reinterpret_cast<int64_t*>(device_address_of(*args.overflows));
  }
}

}  // namespace

constinit const Op kHisparseLoadPaged{
    .name = "hisparse_load_paged",
    .summary = "make selected tokens resident, by block tables",
    .header = "kernels/hisparse_load_paged/hisparse_load_paged.cuh",
    .sources = kernel_sources,
    .params = kParams,
    .check_together = check_together};

void enqueue(Runtime& runtime, const HisparseLoadPagedArgs& args, jitney_stream stream) {
  if (args.top_k_tokens.rank() != 2) args.top_k_tokens.refuse("the shape [N, K]");
  // Each row counts as a request, since only the GPU knows which belong together.
  const BatchShape batch{args.top_k_tokens.size(0), 1, args.top_k_tokens.size(1)};
  const int64_t slots = size_or_last_axis(args.hot_buffer_size, args.lru_slots);
  const RowFormat format(static_cast<int64_t>(kernels::Layout::linear), args.item_size_bytes, 0);
  const std::array values{batch.top_k, slots, format.bytes, args.queries};
  check_values(kHisparseLoadPaged, values);

  const OpLauncher launcher(runtime, kHisparseLoadPaged, args.gpu, stream);
  const kernels::LoadGeometry geometry = geometry_on(launcher.device(), sizes_of(values));
  const unsigned rows = blocks_for(batch.requests, 1, args.top_k_tokens.name());
  Params params{.tokens = selections_of(args.top_k_tokens, batch),
                .results = selections_of(args.top_k_device_locs, batch),
                .requests = vector_of(args.request_ids, batch.requests),
                .real_queries = scalar_of(args.num_real_queries),
                .query_count = static_cast<int32_t>(rows)};
  const int64_t page_size = page_size_of(args, format.bytes);
  add_tables(params, args, slots, page_size);
  params.pools = pools_of(args, format, page_size);
  params.page_stride = page_stride_of(args, params.pools.device_rows, page_size);
  add_optional_outputs(params, args, batch);
  if (rows == 0) return;

  const cuda::Function& kernel = launcher.kernel(kHisparseLoadPaged, values);
  launch_load(launcher, kernel, geometry, params, batch,
              kernels::ceil_div(batch.requests, args.queries), params.plan, format);
}

}  // namespace jitney::core
