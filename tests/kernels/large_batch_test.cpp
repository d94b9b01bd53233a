// Every op at ten times the usual batch (64) and context (32,768, and a model's longest 163,840).
#include "tests/kernels/load_scene.hpp"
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

  void make_prefill() {
    values_.emplace(random_.activations(kLongestContext * kRowStep + 512), placement());
  }

  /// The reference is too slow for all tokens, so it gets the last and every 997th before it.
  static std::vector<int64_t> sampled_tokens() {
    std::vector<int64_t> tokens;
    for (int64_t token = kLongestContext - 1; token >= 0; token -= 997) tokens.push_back(token);
    return tokens;
  }

  void decode(int64_t requests, int64_t context) {
    LoadScene scene(runtime(), placement(),
                    {.top_k = 2048,
                     .slots = 4096,
                     .row_bytes = kRowBytes,
                     .state_rows = requests,
                     .context = context});
    std::vector<BatchRow> batch;
    for (const int32_t row : random_.permutation(requests)) {
      batch.push_back({row, context - 3, std::vector<int32_t>(2048, -1)});
    }
    for (int step = 0; step < 3; ++step) {
      for (BatchRow& row : batch) reference::drift(random_, row.tokens, ++row.length, 274);
      ASSERT_TRUE(scene.step(batch)) << "at step " << step;
    }
    EXPECT_GT(scene.counters.expected[JITNEY_COUNTER_HITS], 3000 * requests);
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

  std::vector<float> key(128);
  for (const int64_t token : sampled_tokens()) {
    std::ranges::transform(row_of(token, 128), key.begin(), reference::float_from_bf16);
    ASSERT_EQ(out.read(token * 144, 132), reference::index_key_row(key)) << "token " << token;
  }
  EXPECT_TRUE(cache.bytes().guards_intact() && out.bytes().guards_intact());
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

TEST_F(LargeBatch, RequestsAreAdmitted) {
  constexpr int64_t kSlots = 4096;
  Mirrored tags(std::vector<int32_t>(kBatch * kSlots, 9), placement());
  Mirrored lru(std::vector<int16_t>(kBatch * kSlots, 9), placement());
  std::vector<int64_t> lengths(kBatch);
  for (int64_t row = 0; row < kBatch; ++row) {
    lengths[row] = random_.one_in(2) ? kSlots : kLongestContext;
    reference::admit({std::span(tags.expected).subspan(row * kSlots, kSlots),
                      std::span(lru.expected).subspan(row * kSlots, kSlots)},
                     lengths[row]);
  }
  const IndexVector rows(counting<int64_t>(kBatch), false, placement());
  const IndexVector seq_lens(lengths, true, placement());
  hisparse_reset(runtime(),
                 {0, rows, seq_lens, tags.tensor({kBatch, kSlots}), lru.tensor({kBatch, kSlots})},
                 stream());
  EXPECT_TRUE(tags.matches());
  EXPECT_TRUE(lru.matches());
}

TEST_F(LargeBatch, ManyLongRequestsDecode) {
  decode(kBatch, kContext);
}

TEST_F(LargeBatch, TheLongestRequestsDecode) {
  decode(8, kLongestContext);
}

}  // namespace
}  // namespace jitney::testing
