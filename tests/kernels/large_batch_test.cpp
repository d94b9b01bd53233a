// Every op at ten times the usual batch (64) and context (32,768, and a model's longest 163,840).
#include "tests/kernels/drafts_scene.hpp"
#include "tests/kernels/load_scene.hpp"
#include "tests/kernels/pool_view.hpp"
#include "tests/kernels/reference/fused_rows.hpp"
#include "tools/reference/fp8_rows.hpp"
#include "tools/reference/numbers.hpp"

namespace jitney::testing {
namespace {

using reference::counting;
using reference::GpuArray;

constexpr int64_t kBatch = 640;
constexpr int64_t kContext = 327'680;
constexpr int64_t kLongestContext = 1'638'400;
constexpr int64_t kRowBytes = 656;
constexpr LoadSizes kTokens{.top_k = 2048, .slots = 4096, .row_bytes = kRowBytes};
constexpr LoadSizes kBlocks{
    .top_k = 2048, .slots = 4096, .row_bytes = 16, .pairs = 2, .block_size = 16};
constexpr LoadSizes kGroupByFrequency{.top_k = 2048,
                                      .slots = 4096,
                                      .row_bytes = 16,
                                      .policy = JITNEY_POLICY_FREQUENCY,
                                      .layers = 3,
                                      .side_by_side = true};

class LargeBatch : public LargeOpTest {
 protected:
  /// The rows of a prefill of the longest context overlap: each starts 8 values after the last.
  /// Their results then differ, and the input stays small.
  static constexpr int64_t kRowStep = 8;

  Tensor rows_of(int64_t width) const {
    return values_->tensor({kLongestContext, width}, {kRowStep, 1});
  }

  std::span<const uint16_t> row_of(int64_t token, int64_t width) const {
    return std::span(values_->expected).subspan(token * kRowStep, width);
  }

  std::vector<float> floats_of(int64_t token, int64_t width) const {
    std::vector<float> floats(width);
    std::ranges::transform(row_of(token, width), floats.begin(), reference::float_from_bf16);
    return floats;
  }

  void make_prefill() {
    values_.emplace(random_.activations(kLongestContext * kRowStep + 512), placement());
  }

  /// The reference is too slow for all tokens, so it gets the last and every 997th before it.
  static std::vector<int64_t> sampled_tokens() {
    std::vector<int64_t> tokens;
    for (int64_t token = kLongestContext - 1; token >= 0; token -= 997) tokens.push_back(token);
    return tokens;
  }

  /// `store` puts token t in row t. That must be `row_of(t, error)`, for one of the errors that a
  /// GPU's inverse square root may have.
  void expect_stored(const PoolLayout& layout, const std::function<void(const Tensor&)>& store,
                     const std::function<Bytes(int64_t, int)>& row_of) {
    const GpuArray<uint8_t> cache(layout.pool_bytes(kLongestContext), placement());
    cache.bytes().fill(0);
    store(view_of(cache, layout, kLongestContext));
    for (const int64_t token : sampled_tokens()) {
      const auto [page, position] = std::div(token, layout.page_tokens);
      const Bytes row =
          layout.read(cache.read(page * layout.page_stride, layout.page_stride), position);
      ASSERT_TRUE(std::ranges::any_of(std::array{0, 1, -1, 2, -2},
                                      [&](int error) { return row == row_of(token, error); }))
          << "token " << token << ", in rows of " << layout.row_bytes() << " bytes";
    }
    EXPECT_TRUE(cache.bytes().guards_intact());
  }

  void decode(LoadSizes sizes, int64_t requests, int64_t context, const StepOptions& options = {}) {
    sizes.state_rows = requests;
    sizes.context = context;
    LoadScene scene(runtime(), placement(), sizes);
    const int64_t block = sizes.top_k / sizes.entries();
    std::vector<BatchRow> batch;
    for (const int32_t row : random_.permutation(requests)) {
      batch.push_back({row, context - 3, std::vector<int32_t>(sizes.entries(), -1)});
    }
    for (int step = 0; step < 3; ++step) {
      for (BatchRow& row : batch)
        reference::drift(random_, row.tokens, ++row.length / block, 274 / block);
      ASSERT_TRUE(scene.step(batch, options)) << "at step " << step;
    }
    EXPECT_GT(scene.counters.expected[JITNEY_COUNTER_HITS], 3000 * requests);
  }

  void decode_drafts(int64_t requests, int64_t context) {
    DraftScene scene(runtime(), placement(),
                     {.top_k = 2048,
                      .slots = 4096,
                      .queries = 4,
                      .extra_slots = 64,
                      .context = context,
                      .state_rows = requests});
    std::vector<int32_t> selection(2048, -1);
    for (const int64_t replaced : {1000, 100}) {
      DraftRow row;
      for (int64_t length = context - 3; length <= context; ++length) {
        reference::drift(random_, selection, length, replaced);
        row.lengths.push_back(length);
        row.tokens.insert(row.tokens.end(), selection.begin(), selection.end());
      }
      std::vector batch(requests, row);
      for (int64_t i = 0; i < requests; ++i) batch[i].state_row = requests - 1 - i;
      EXPECT_FALSE(scene.step(batch).back().copies.empty());
    }
  }

  Random random_{10};
  std::optional<Mirrored<uint16_t>> values_;
};

TEST_F(LargeBatch, IndexKeysAreStoredAndGathered) {
  constexpr int64_t kPages = kLongestContext / 64;
  make_prefill();
  const std::vector<int32_t> pages = random_.permutation(kPages);
  std::vector<int64_t> locations(kLongestContext);
  for (int64_t i = 0; i < kLongestContext; ++i) locations[i] = pages[i / 64] * 64 + i % 64;
  std::vector<int32_t> starts = counting<int32_t>(kBatch + 1);
  for (int32_t& start : starts) start *= kLongestContext / kBatch;

  const GpuArray<int64_t> out_cache_loc(locations, placement());
  const GpuArray<int32_t> block_table(pages, placement());
  const GpuArray<int32_t> cu_seq_lens(starts, placement());
  const GpuArray<uint8_t> cache(kLongestContext * 132, placement());
  const GpuArray<uint8_t> out(kLongestContext * 144, placement());
  const Tensor cache_pages = cache.tensor({kPages, 132 * 64});
  store_index_k(runtime(), {0, rows_of(128), cache_pages, out_cache_loc.tensor()}, stream());
  gather_index_k(runtime(),
                 {.index_k_with_scale = cache_pages,
                  .block_table = block_table.tensor({kBatch, kPages / kBatch}),
                  .cu_seq_lens = cu_seq_lens.tensor(),
                  .key_out = out.tensor({kLongestContext, 128}, {144, 1}),
                  .scale_out = out.tensor({kLongestContext, 4}, {144, 1}, 128)},
                 stream());

  for (const int64_t token : sampled_tokens()) {
    ASSERT_EQ(out.read(token * 144, 132), reference::index_key_row(floats_of(token, 128)))
        << "token " << token;
  }
  EXPECT_TRUE(cache.bytes().guards_intact() && out.bytes().guards_intact());
}

TEST_F(LargeBatch, TokensAreStoredThroughAMapAndShards) {
  make_prefill();
  std::vector<int64_t> odd = counting<int64_t>(kLongestContext);
  for (int64_t& location : odd) location = 2 * location + 1;
  const GpuArray tokens(counting<int32_t>(kLongestContext), placement());
  const GpuArray map(odd, placement());
  expect_stored(
      PoolLayout::linear(1024),
      [&](const Tensor& cache) {
        store_mla_bf16(runtime(),
                       {0, rows_of(512), rows_of(0), cache, tokens.tensor(), map.tensor(), 2, 1, 1},
                       stream());
      },
      [&](int64_t token, int /*error*/) {
        const auto* const bytes = reinterpret_cast<const uint8_t*>(row_of(token, 512).data());
        return Bytes(bytes, bytes + 1024);
      });
  expect_stored(
      PoolLayout::dsv4(256).beside(2, 0),
      [&](const Tensor& cache) {
        store_mla_fp8(runtime(),
                      {0, rows_of(448), rows_of(64), cache, tokens.tensor(), JITNEY_LAYOUT_DSV4, 0,
                       256, 0, map.tensor(), 2, 1, 1, 1, 1},
                      stream());
      },
      [&](int64_t token, int /*error*/) {
        return reference::mla_row(row_of(token, 448), row_of(token, 64), JITNEY_LAYOUT_DSV4,
                                  JITNEY_SCALE_FP32, {true, true});
      });
  expect_stored(
      PoolLayout::index_cache(64).beside(2, 0),
      [&](const Tensor& cache) {
        store_index_k(runtime(),
                      {0, rows_of(128), cache, map.tensor(), 0, JITNEY_SCALE_MXFP8, 0, 2, 1, 1},
                      stream());
      },
      [&](int64_t token, int /*error*/) {
        return reference::index_key_row(floats_of(token, 128), JITNEY_SCALE_MXFP8,
                                        JITNEY_ROUNDING_RECIPROCAL, true);
      });
}

// Each token has a position of its own, and the rows of angles overlap as the tokens do.
TEST_F(LargeBatch, TokensAreNormedTurnedAndStored) {
  constexpr float kEps = 1e-6F;
  make_prefill();
  std::vector<float> floats(kLongestContext * kRowStep + 64);
  for (float& value : floats) value = static_cast<float>(random_.between(-128, 128)) / 128;
  const auto angles_of = [&](int64_t token) {
    return std::span(floats).subspan(token * kRowStep, 64);
  };
  const GpuArray on_gpu(floats, placement());
  const GpuArray tokens(counting<int32_t>(kLongestContext), placement());
  expect_stored(
      PoolLayout::index_cache(64),
      [&](const Tensor& cache) {
        norm_rope_store_index_k(
            runtime(),
            {0, rows_of(128), cache, tokens.tensor(), on_gpu.tensor({128}), on_gpu.tensor({128}),
             kEps, on_gpu.tensor({kLongestContext, 64}, {kRowStep, 1}), tokens.tensor(), 0,
             JITNEY_ROPE_PAIRS_HALVES, 1},
            stream());
      },
      [&](int64_t token, int error) {
        return reference::fused_index_key_row(row_of(token, 128), {floats, floats, kEps, error},
                                              angles_of(token), JITNEY_ROPE_PAIRS_HALVES, true);
      });
  expect_stored(
      PoolLayout::dsv4(),
      [&](const Tensor& cache) {
        norm_rope_store_mla(
            runtime(),
            {0, rows_of(512), cache, tokens.tensor(), values_->tensor({512}), kEps,
             on_gpu.tensor({kLongestContext, 32, 2}, {kRowStep, 2, 1}), tokens.tensor()},
            stream());
      },
      [&](int64_t token, int error) {
        return reference::fused_dsv4_row(row_of(token, 512), {floats_of(0, 512), {}, kEps, error},
                                         angles_of(token));
      });
}

TEST_F(LargeBatch, KvRowsAreStoredSentToTheHostAndCopiedBack) {
  make_prefill();
  const std::vector<int32_t> shuffled = random_.permutation(kLongestContext);
  const GpuArray<int32_t> device_rows(shuffled, placement());
  const GpuArray<int64_t> host_rows(counting<int64_t>(kLongestContext), placement());
  const GpuArray<int32_t> counts(std::vector<int32_t>(kBatch, kLongestContext / kBatch),
                                 placement());
  const GpuArray<uint8_t> device(kLongestContext * kRowBytes, placement());
  const GpuArray<uint8_t> host(kLongestContext * kRowBytes, placement().on_host());
  const GpuArray<uint64_t> pools(
      {core::cuda::address_of(device.data()), core::cuda::address_of(host.data())}, placement());

  store_mla_fp8(runtime(), {0, rows_of(512), rows_of(64), device.tensor(), device_rows.tensor()},
                stream());
  hisparse_transfer(runtime(),
                    {.src_ptrs = pools.tensor({1}),
                     .dst_ptrs = pools.tensor({1}, {}, 1),
                     .src_indices = device_rows.tensor(),
                     .dst_indices = host_rows.tensor(),
                     .item_size_bytes = kRowBytes},
                    stream());
  device.bytes().fill(0);
  hisparse_copy(runtime(),
                {.miss_src = host_rows.tensor({kBatch, kLongestContext / kBatch}),
                 .miss_dst = device_rows.tensor({kBatch, kLongestContext / kBatch}),
                 .miss_count = counts.tensor(),
                 .host_cache = host.tensor(),
                 .device_buffer = device.tensor(),
                 .item_size_bytes = kRowBytes,
                 .num_blocks = 64},
                stream());

  for (const int64_t token : sampled_tokens()) {
    const Bytes row = reference::mla_row(row_of(token, 512), row_of(token, 64),
                                         JITNEY_LAYOUT_LINEAR, JITNEY_SCALE_FP32);
    ASSERT_EQ(host.read(token * kRowBytes, kRowBytes), row) << "token " << token;
    ASSERT_EQ(device.read(shuffled[token] * kRowBytes, kRowBytes), row) << "token " << token;
  }
  EXPECT_TRUE(device.bytes().guards_intact() && host.bytes().guards_intact());
}

// The requests' rows of host_cache_locs overlap, so that their newest tokens' entries are adjacent.
TEST_F(LargeBatch, DraftsAreBackedUpInEveryLayer) {
  constexpr int64_t kLayers = 61;
  constexpr int64_t kQueries = 4;
  constexpr int64_t kRows = kBatch * kQueries;
  constexpr int64_t kSlots = 4096;
  const PoolLayout layout = PoolLayout::linear(kLayers * kRowBytes);
  const Mirrored device(random_.bytes(layout.pool_bytes(kRows)), placement());
  Mirrored host(Bytes(device.size()), placement().on_host());
  const std::vector<int32_t> from = random_.permutation(kRows);
  for (int64_t row = 0; row < kRows; ++row)
    layout.write(host.expected, row, layout.read(device.expected, from[row]));

  const GpuArray device_rows(std::vector<int32_t>(kSlots + kRows, -1), placement());
  const GpuArray host_rows(counting(kContext + kRows, kQueries - kContext), placement());
  device_rows.write(from, kSlots);
  std::vector<uint64_t> addresses;
  for (int64_t layer = 0; layer < kLayers; ++layer) {
    for (const uint8_t* pool : {device.data(), host.data()})
      addresses.push_back(core::cuda::address_of(pool + layer * kRowBytes));
  }
  const GpuArray pools(addresses, placement());
  const GpuArray strides(std::vector{layout.page_stride, kRowBytes}, placement());
  hisparse_backup(
      runtime(),
      {.req_pool_indices = IndexVector(counting<int64_t>(kBatch), false, placement()),
       .seq_lens = IndexVector(std::vector(kBatch, kContext), true, placement()),
       .device_buffer_locs = device_rows.tensor({kBatch, kSlots + kQueries}, {kQueries, 1}),
       .host_cache_locs = host_rows.tensor({kBatch, kContext}, {kQueries, 1}),
       .device_ptrs = pools.tensor({kLayers}, {2}),
       .host_ptrs = pools.tensor({kLayers}, {2}, 1),
       .device_strides = strides.tensor({kLayers, 2}, {0, 1}),
       .host_strides = strides.tensor({kLayers, 2}, {0, 1}),
       .item_size_bytes = kRowBytes,
       .hot_buffer_size = kSlots,
       .queries = kQueries},
      stream());
  EXPECT_TRUE(host.matches());
}

TEST_F(LargeBatch, RequestsAreAdmitted) {
  constexpr int64_t kSlots = 4096;
  constexpr int64_t kLayers = 3;
  Mirrored tags(std::vector<int32_t>(kLayers * kBatch * kSlots, 9), placement());
  Mirrored lru(std::vector<int16_t>(kLayers * kBatch * kSlots, 9), placement());
  std::vector<int64_t> lengths(kBatch);
  for (int64_t& length : lengths) length = random_.one_in(2) ? kSlots : kLongestContext;
  for (int64_t row = 0; row < kLayers * kBatch; ++row) {
    reference::admit({std::span(tags.expected).subspan(row * kSlots, kSlots),
                      std::span(lru.expected).subspan(row * kSlots, kSlots)},
                     lengths[row % kBatch]);
  }
  const IndexVector rows(counting<int64_t>(kBatch), false, placement());
  const IndexVector seq_lens(lengths, true, placement());
  hisparse_reset(runtime(),
                 {0, rows, seq_lens, tags.tensor({kLayers, kBatch, kSlots}),
                  lru.tensor({kLayers, kBatch, kSlots})},
                 stream());
  EXPECT_TRUE(tags.matches());
  EXPECT_TRUE(lru.matches());
}

TEST_F(LargeBatch, ManyLongRequestsDecode) {
  decode(kTokens, kBatch, kContext);
}

TEST_F(LargeBatch, ManyLongRequestsDecodeInAGroupByFrequency) {
  decode(kGroupByFrequency, kBatch, kContext, {.workspace = true});
}

TEST_F(LargeBatch, ManyLongRequestsSelectBlocks) {
  decode(kBlocks, kBatch, kContext);
}

TEST_F(LargeBatch, ManyOrLongRequestsDecodeDrafts) {
  decode_drafts(kBatch, kContext / 10);
  decode_drafts(8, kLongestContext);
}

TEST_F(LargeBatch, TheLongestRequestsDecode) {
  for (const LoadSizes& sizes : {kTokens, kGroupByFrequency, kBlocks})
    decode(sizes, 8, kLongestContext);
}

}  // namespace
}  // namespace jitney::testing
