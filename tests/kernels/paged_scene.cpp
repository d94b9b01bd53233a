#include "tests/kernels/paged_scene.hpp"

#include <deque>
#include <numeric>

namespace jitney::testing {
namespace {

constexpr int kUnwritten = -77;

// Each row is followed by an element that is no part of the table.
template <class T>
std::vector<T> table(int64_t rows, int64_t width) {
  return std::vector<T>(rows * (width + 1), kUnwritten);
}

}  // namespace

PagedScene::PagedScene(Runtime& runtime, const Placement& placement, const PagedSizes& sizes)
    : sizes(sizes),
      pool_rows{.host = (sizes.requests * sizes.pages + 1) * sizes.page_size,
                .device = (sizes.requests * sizes.slot_blocks() + 9) * sizes.page_size},
      state_rows(Random(sizes.slots).permutation(sizes.requests), placement),
      tags(table<int32_t>(sizes.requests, sizes.slots), placement),
      lru(table<int16_t>(sizes.requests, sizes.slots), placement),
      host_blocks(table<int32_t>(sizes.requests, sizes.pages), placement),
      resident_blocks(table<int32_t>(sizes.requests, sizes.pages), placement),
      slot_blocks(table<int32_t>(sizes.requests, sizes.slot_blocks()), placement),
      results(table<int32_t>(sizes.most_rows(), sizes.top_k), placement),
      counters({0, 0}, placement),
      overflows({0}, placement.on_host()),
      runtime_(runtime),
      placement_(placement),
      host_pool_(Random(sizes.top_k).bytes(pool_rows.host * sizes.row_bytes), placement.on_host()),
      device_pool_(Bytes(strided(pool_rows.device) * sizes.row_bytes), placement),
      strided_results_(results.expected, placement),
      valid_counts_(table<int32_t>(sizes.most_rows(), 0), placement),
      plan_sources_(results.expected, placement),
      plan_destinations_(results.expected, placement),
      plan_counts_(valid_counts_.expected, placement) {
  Random random(sizes.pages);
  std::vector<int32_t> free_host = random.permutation(sizes.requests * sizes.pages);
  std::vector<int32_t> free_device = random.permutation(pool_rows.device / sizes.page_size);
  const auto take = [](std::vector<int32_t>& free) {
    const int32_t block = free.back();
    free.pop_back();
    return block;
  };
  for (int64_t index = 0; index < sizes.requests; ++index) {
    std::ranges::fill(row(tags, index), -1);
    std::iota(row(lru, index).begin(), row(lru, index).end(), int16_t{0});
    std::ranges::fill(row(resident_blocks, index), 0);
    for (int32_t& block : row(host_blocks, index)) block = 1 + take(free_host);
    for (int32_t& block : row(slot_blocks, index)) block = take(free_device);
  }
}

int64_t PagedScene::strided(int64_t device_row) const {
  if (device_row < 0) return -1;
  return device_row / sizes.page_size * sizes.page_stride() + device_row % sizes.page_size;
}

void PagedScene::launch(const std::vector<QueryRow>& batch, const PagedOptions& options,
                        const std::function<void(jitney_hisparse_load_paged_args&)>& change) {
  for (const auto* table : {&state_rows, &tags, &host_blocks, &resident_blocks, &slot_blocks})
    table->upload();
  lru.upload();
  std::vector<int32_t> tokens;
  std::vector<int64_t> requests;
  for (const QueryRow& query : batch) {
    tokens.insert(tokens.end(), query.tokens.begin(), query.tokens.end());
    requests.push_back(query.request);
  }
  const int64_t rows = std::ssize(batch);
  const Mirrored token_array(tokens, placement_);
  const Mirrored<int32_t> real_queries({options.real_queries.value_or(0)}, placement_);
  const IndexVector request_vector(requests, false, placement_);

  std::deque<Tensor> views;
  const auto keep = [&](const Tensor& view, bool present = true) {
    return present ? views.emplace_back(view).get() : nullptr;
  };
  const auto by_request = [&](const auto& array) {
    const int64_t stride = array.size() / sizes.requests;
    return array.tensor({sizes.requests, stride - 1}, {stride, 1});
  };
  const auto by_query = [&](const auto& array) {
    return array.tensor({rows, sizes.top_k}, {sizes.top_k + 1, 1});
  };
  jitney_hisparse_load_paged_args args{
      .top_k_tokens = keep(token_array.tensor({rows, sizes.top_k})),
      .top_k_device_locs = keep(by_query(results)),
      .request_ids = request_vector,
      .req_pool_indices = keep(state_rows.tensor()),
      .device_buffer_tags = keep(by_request(tags)),
      .lru_slots = keep(by_request(lru)),
      .host_block_table = keep(by_request(host_blocks)),
      .slot_block_table = keep(by_request(slot_blocks)),
      .host_cache = keep(host_pool_.tensor()),
      .device_buffer = keep(device_pool_.tensor(
          {pool_rows.device / sizes.page_size, sizes.page_size, sizes.row_bytes},
          {sizes.page_stride() * sizes.row_bytes, sizes.row_bytes, 1})),
      .resident_block_table = keep(by_request(resident_blocks), options.resident),
      .num_real_queries = keep(real_queries.tensor(), options.real_queries.has_value()),
      .strided_locs = keep(by_query(strided_results_), options.record),
      .valid_counts = keep(valid_counts_.tensor(), options.record),
      .miss_src = keep(by_query(plan_sources_), options.record),
      .miss_dst = keep(by_query(plan_destinations_), options.record),
      .miss_count = keep(plan_counts_.tensor(), options.record),
      .counters = keep(counters.tensor(), options.record),
      .overflows = keep(overflows.tensor(), options.record),
      .item_size_bytes = sizes.row_bytes,
      .queries = sizes.queries,
      .page_size = sizes.page_size,
      .page_stride = sizes.page_stride()};
  if (change) change(args);
  hisparse_load_paged(runtime_, args, placement_.stream);
  core::cuda::driver().StreamSynchronize(placement_.stream);
}

reference::PagedResolution PagedScene::resolve(int32_t request, std::span<const int32_t> tokens,
                                               int64_t slots, const PagedOptions& options) {
  const int32_t state_row = state_rows.expected[request];
  return reference::resolve_paged(
      {.tags = row(tags, state_row).first(slots),
       .lru = row(lru, state_row).first(slots),
       .host_blocks = row(host_blocks, request),
       .resident_blocks = row(resident_blocks, state_row).first(options.resident ? sizes.pages : 0),
       .slot_blocks = row(slot_blocks, request),
       .page_size = sizes.page_size},
      tokens, sizes.top_k, pool_rows);
}

void PagedScene::expect(int64_t first_row, const reference::PagedResolution& resolution,
                        bool record) {
  const auto at = [&](int64_t column) {
    return (first_row + column / sizes.top_k) * (sizes.top_k + 1) + column % sizes.top_k;
  };
  for (int64_t column = 0; column < std::ssize(resolution.results); ++column) {
    results.expected[at(column)] = resolution.results[column];
    if (record)
      strided_results_.expected[at(column)] =
          static_cast<int32_t>(strided(resolution.results[column]));
  }
  for (const auto [from, to] : resolution.copies) {
    if (from < 0) continue;
    std::copy_n(&host_pool_.expected[from * sizes.row_bytes], sizes.row_bytes,
                &device_pool_.expected[strided(to) * sizes.row_bytes]);
  }

  if (!record) return;
  std::ranges::copy(resolution.valid_counts, &valid_counts_.expected[first_row]);
  std::fill_n(&plan_counts_.expected[first_row], resolution.valid_counts.size(), 0);
  for (int64_t miss = 0; miss < std::ssize(resolution.copies); ++miss) {
    plan_sources_.expected[at(miss)] = static_cast<int32_t>(resolution.copies[miss].host_row);
    plan_destinations_.expected[at(miss)] = resolution.copies[miss].device_row;
    ++plan_counts_.expected[first_row + miss / sizes.top_k];
  }
  counters.expected[0] += resolution.hits;
  counters.expected[1] += std::ssize(resolution.copies);
  overflows.expected[0] += resolution.overflows;
}

::testing::AssertionResult PagedScene::step(const std::vector<QueryRow>& batch,
                                            const PagedOptions& options) {
  launch(batch, options);
  const auto is_index = [&](int64_t index) { return 0 <= index && index < sizes.requests; };
  const int64_t real =
      std::min<int64_t>(options.real_queries.value_or(INT32_MAX), std::ssize(batch));
  for (int64_t first = 0, end = 0; first < std::ssize(batch); first = end) {
    const int32_t request = batch[end++].request;
    const bool padded =
        first >= real || !is_index(request) || !is_index(state_rows.expected[request]);
    if (padded) {
      expect(first, {.results = std::vector(sizes.top_k, -1), .valid_counts = {0}}, options.record);
      continue;
    }
    if (first > 0 && batch[first - 1].request == request) {
      expect(first, resolve(request, batch[first].tokens, 0, options), options.record);
      continue;
    }
    std::vector<int32_t> tokens = batch[first].tokens;
    for (; end < std::min(real, first + sizes.queries) && batch[end].request == request; ++end)
      tokens.insert(tokens.end(), batch[end].tokens.begin(), batch[end].tokens.end());
    expect(first, resolve(request, tokens, sizes.slots, options), options.record);
  }

  ::testing::AssertionResult outcome = ::testing::AssertionSuccess();
  for_each_array([&](const char* name, const auto& array) {
    if (outcome) outcome = array.matches() << " in " << name;
  });
  return outcome;
}

template <class Visit>
void PagedScene::for_each_array(Visit visit) const {
  visit("top_k_device_locs", results);
  visit("strided_locs", strided_results_);
  visit("valid_counts", valid_counts_);
  visit("device_buffer_tags", tags);
  visit("lru_slots", lru);
  visit("miss_count", plan_counts_);
  visit("miss_src", plan_sources_);
  visit("miss_dst", plan_destinations_);
  visit("counters", counters);
  visit("overflows", overflows);
  visit("device_buffer", device_pool_);
}

bool PagedScene::guards_intact() const {
  bool intact = true;
  for_each_array(
      [&](const char* /*name*/, const auto& array) { intact &= array.bytes().guards_intact(); });
  return intact;
}

}  // namespace jitney::testing
