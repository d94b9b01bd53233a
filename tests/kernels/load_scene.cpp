#include "tests/kernels/load_scene.hpp"

#include <deque>

#include "tests/kernels/pool_view.hpp"

namespace jitney::testing {
namespace {

namespace cuda = core::cuda;
using reference::GpuArray;

constexpr int kUnwritten = -77;

// Row `row` of a table that has a row for each state row.
template <class T>
std::span<T> row_of(Mirrored<T>& table, const LoadSizes& sizes, int64_t row, int64_t width) {
  return std::span(table.expected).subspan(row * (table.size() / sizes.state_rows), width);
}

template <class T>
std::vector<T> table(const LoadSizes& sizes, int64_t stride) {
  return std::vector<T>(sizes.state_rows * stride, kUnwritten);
}

int64_t whole_pages(int64_t rows) {
  return (rows + 63) / 64 * 64;
}

}  // namespace

LoadScene::LoadScene(Runtime& runtime, const Placement& placement, const LoadSizes& sizes)
    : sizes(sizes),
      layout(sizes.pool_page_size != 0 ? PoolLayout::dsv4(sizes.pool_page_size)
                                       : PoolLayout::kv(sizes.layout, sizes.row_bytes)),
      pool_rows{.host = whole_pages(4 * sizes.slots),
                .device = whole_pages(sizes.state_rows * (sizes.slots + sizes.queries))},
      counters(std::vector<int64_t>(4), placement),
      runtime_(runtime),
      placement_(placement),
      tags_(table<int32_t>(sizes, sizes.slots + 3), placement),
      lru_(table<int16_t>(sizes, sizes.slots + 1), placement),
      device_rows_(table<int32_t>(sizes, sizes.slots + sizes.queries + 1), placement),
      host_rows_(table<int64_t>(sizes, sizes.context + 5), placement),
      results_(table<int32_t>(sizes, sizes.queries * (sizes.top_k + 1)), placement),
      plan_sources_(table<int64_t>(sizes, sizes.columns() + 2), placement),
      plan_destinations_(table<int32_t>(sizes, sizes.columns() + 7), placement),
      plan_counts_(table<int32_t>(sizes, 1), placement),
      workspace_(table<uint8_t>(sizes, 16 * sizes.columns()), placement) {
  Random random(sizes.slots);
  const int64_t layers = std::max<int64_t>(sizes.layers, 1);
  for (int pair = 0; pair < sizes.pairs; ++pair) {
    host_pools.emplace_back(random.bytes(layers * layout.pool_bytes(pool_rows.host)),
                            placement.on_host());
    device_pools.emplace_back(Bytes(layers * layout.pool_bytes(pool_rows.device)), placement);
  }
  const std::vector<int32_t> free_rows = random.permutation(pool_rows.device);
  for (int64_t row = 0; row < sizes.state_rows; ++row) {
    const std::span<int32_t> own = device_rows(row);
    std::copy_n(&free_rows[row * own.size()], own.size(), own.begin());
    for (int64_t& host_row : host_rows(row)) host_row = random.below(pool_rows.host);
    reference::release(state(row));
  }
  upload();
}

reference::StateRow LoadScene::state(int64_t row) {
  return {row_of(tags_, sizes, row, sizes.slots), row_of(lru_, sizes, row, sizes.slots),
          device_rows(row), host_rows(row)};
}

std::span<int32_t> LoadScene::device_rows(int64_t row) {
  return row_of(device_rows_, sizes, row, sizes.slots + sizes.queries);
}

std::span<int64_t> LoadScene::host_rows(int64_t row) {
  return row_of(host_rows_, sizes, row, sizes.context);
}

void LoadScene::upload() const {
  tags_.upload();
  lru_.upload();
  device_rows_.upload();
  host_rows_.upload();
}

Tensor LoadScene::pool_view(const Mirrored<uint8_t>& pool, bool side_by_side) const {
  if (sizes.layers == 0) return pages_of(pool, layout);
  const int64_t page = layout.page_stride;
  const int64_t pages = pool.size() / sizes.layers / page;
  return side_by_side ? pool.tensor({sizes.layers, pages, page}, {page, sizes.layers * page, 1})
                      : pool.tensor({sizes.layers, pages, page});
}

void LoadScene::copy_row(int64_t from, int64_t to) {
  for (int64_t layer = 0; layer < std::max<int64_t>(sizes.layers, 1); ++layer) {
    const PoolLayout host = sizes.side_by_side ? layout.beside(sizes.layers, layer)
                                               : layout.after(pool_rows.host, layer);
    for (int pair = 0; pair < sizes.pairs; ++pair) {
      layout.after(pool_rows.device, layer)
          .write(device_pools[pair].expected, to, host.read(host_pools[pair].expected, from));
    }
  }
}

void LoadScene::launch(const std::vector<BatchRow>& batch, const StepOptions& options,
                       const std::function<void(jitney_hisparse_load_args&)>& change) {
  std::vector<int32_t> tokens;
  std::vector<int64_t> state_rows;
  std::vector<int64_t> lengths;
  for (const BatchRow& row : batch) {
    tokens.insert(tokens.end(), row.tokens.begin(), row.tokens.end());
    state_rows.push_back(row.state_row);
    lengths.push_back(row.length);
  }
  const int64_t requests = std::ssize(batch);
  const GpuArray<int32_t> token_array(tokens, placement_);
  const GpuArray<int32_t> real_requests(std::vector{options.real_requests.value_or(0)}, placement_);
  const IndexVector row_vector(state_rows, options.wide_indices, placement_);
  const IndexVector length_vector(lengths, !options.wide_indices, placement_);

  std::deque<Tensor> views;
  const auto keep = [&](const Tensor& view, bool present = true) {
    return present ? views.emplace_back(view).get() : nullptr;
  };
  const auto view = [&](const auto& array, int64_t width) {
    return array.tensor({sizes.state_rows, width}, {array.size() / sizes.state_rows, 1});
  };
  const int64_t query_stride = sizes.top_k + 1;
  jitney_hisparse_load_args args{
      .top_k_tokens =
          keep(sizes.queries == 1 ? token_array.tensor({requests, sizes.entries()})
                                  : token_array.tensor({requests, sizes.queries, sizes.top_k})),
      .top_k_device_locs = keep(
          sizes.queries == 1 ? view(results_, sizes.top_k)
                             : results_.tensor({requests, sizes.queries, sizes.top_k},
                                               {sizes.queries * query_stride, query_stride, 1})),
      .req_pool_indices = row_vector,
      .seq_lens = length_vector,
      .device_buffer_tokens = keep(view(tags_, sizes.slots + 1)),
      .device_buffer_locs = keep(view(device_rows_, sizes.slots + sizes.queries)),
      .lru_slots = keep(view(lru_, sizes.slots)),
      .host_cache_locs = keep(view(host_rows_, sizes.context)),
      .host_cache = keep(pool_view(host_pools.front(), sizes.side_by_side)),
      .device_buffer = keep(pool_view(device_pools.front(), false)),
      .num_real_reqs = keep(real_requests.tensor(), options.real_requests.has_value()),
      .host_cache_v = keep(pool_view(host_pools.back(), sizes.side_by_side), sizes.pairs == 2),
      .device_buffer_v = keep(pool_view(device_pools.back(), false), sizes.pairs == 2),
      .miss_src = keep(view(plan_sources_, sizes.columns()), options.record),
      .miss_dst = keep(view(plan_destinations_, sizes.columns()), options.record),
      .miss_count = keep(plan_counts_.tensor(), options.record),
      .counters = keep(counters.tensor(), options.record),
      .item_size_bytes = sizes.row_bytes,
      .layout = sizes.layout,
      .skip_io = options.skip_io ? 1 : 0,
      .pool_page_size = sizes.pool_page_size,
      .num_layers = sizes.layers,
      .workspace = keep(workspace_.tensor(), options.workspace),
      .policy = sizes.policy,
      .sparse_block_size = sizes.block_size};
  if (change) change(args);

  const auto enqueue = [&] { hisparse_load(runtime_, args, placement_.stream); };
  if (options.in_graph) {
    const cuda::GraphExec graph =
        cuda::instantiate(cuda::capture(placement_.stream, enqueue).get());
    cuda::driver().GraphLaunch(graph.get(), placement_.stream);
  } else {
    enqueue();
  }
  cuda::driver().StreamSynchronize(placement_.stream);
}

void LoadScene::apply_reference(const BatchRow& row, int64_t request, const StepOptions& options) {
  const bool padded = request >= options.real_requests.value_or(INT32_MAX) || row.state_row < 0 ||
                      row.state_row >= sizes.state_rows;
  const reference::Resolution resolution =
      padded ? reference::Resolution{.results = std::vector<int32_t>(sizes.columns(), -1)}
      : sizes.block_size != 0
          ? reference::resolve_blocks(state(row.state_row), row.tokens, sizes.block_size,
                                      row.length, pool_rows, sizes.policy)
          : reference::resolve(state(row.state_row), row.tokens, sizes.queries, row.length,
                               pool_rows, sizes.policy);
  for (int64_t query = 0; query < sizes.queries; ++query) {
    std::copy_n(&resolution.results[query * sizes.top_k], sizes.top_k,
                &results_.expected[(request * sizes.queries + query) * (sizes.top_k + 1)]);
  }
  for (const auto [from, to] : resolution.copies) {
    if (!options.skip_io && from >= 0) copy_row(from, to);
  }

  if (!options.record) return;
  for (std::size_t miss = 0; miss < resolution.copies.size(); ++miss) {
    row_of(plan_sources_, sizes, request, sizes.columns())[miss] = resolution.copies[miss].host_row;
    row_of(plan_destinations_, sizes, request, sizes.columns())[miss] =
        resolution.copies[miss].device_row;
  }
  plan_counts_.expected[request] = static_cast<int32_t>(resolution.copies.size());
  for (std::size_t i = 0; i < resolution.counters.size(); ++i)
    counters.expected[i] += resolution.counters[i];
}

::testing::AssertionResult LoadScene::step(const std::vector<BatchRow>& batch,
                                           const StepOptions& options) {
  launch(batch, options);
  for (int64_t request = 0; request < std::ssize(batch); ++request)
    apply_reference(batch[request], request, options);
  return matches();
}

template <class Visit>
void LoadScene::for_each_array(Visit visit) const {
  visit("top_k_device_locs", results_);
  visit("device_buffer_tokens", tags_);
  visit("lru_slots", lru_);
  visit("device_buffer_locs", device_rows_);
  visit("miss_count", plan_counts_);
  visit("miss_src", plan_sources_);
  visit("miss_dst", plan_destinations_);
  visit("counters", counters);
  for (const Mirrored<uint8_t>& pool : device_pools) visit("device_buffer", pool);
}

::testing::AssertionResult LoadScene::matches() const {
  ::testing::AssertionResult first = ::testing::AssertionSuccess();
  for_each_array([&](const char* name, const auto& array) {
    if (first) first = array.matches() << " in " << name;
  });
  return first;
}

bool LoadScene::state_matches(int64_t row) {
  const auto same = [&](auto& table) {
    const int64_t stride = table.size() / sizes.state_rows;
    return std::ranges::equal(table.read(row * stride, stride), row_of(table, sizes, row, stride));
  };
  return same(tags_) && same(lru_);
}

bool LoadScene::guards_intact() const {
  bool intact = workspace_.bytes().guards_intact();
  for_each_array(
      [&](const char* /*name*/, const auto& array) { intact &= array.bytes().guards_intact(); });
  return intact;
}

std::vector<int32_t> LoadScene::results(int64_t request) const {
  std::vector<int32_t> all;
  for (int64_t query = 0; query < sizes.queries; ++query) {
    const auto part =
        results_.read((request * sizes.queries + query) * (sizes.top_k + 1), sizes.top_k);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

}  // namespace jitney::testing
