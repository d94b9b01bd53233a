#include "tests/kernels/op_fixture.hpp"

namespace jitney::testing {
namespace {

using reference::GpuArray;

constexpr int64_t kPages = 50;
constexpr int64_t kKeyStride = 144;

class GatherIndexK : public OpTest {
 protected:
  void allocate(Random& random, int64_t page_size, int64_t output_rows) {
    layout_ = PoolLayout::index_cache(page_size);
    cache_.emplace(random.bytes(kPages * layout_.page_stride), placement());
    keys_.emplace(random.bytes(output_rows * kKeyStride), placement());
    scales_.emplace(random.bytes(output_rows * 4), placement());
  }

  void gather(const std::vector<int32_t>& table, int64_t width,
              const std::vector<int32_t>& starts) {
    const GpuArray<int32_t> block_table(table, placement());
    const GpuArray<int32_t> cu_seq_lens(starts, placement());
    const int64_t rows = scales_->size() / 4;
    gather_index_k(runtime(),
                   {.index_k_with_scale = cache_->tensor({kPages, layout_.page_stride}),
                    .block_table = block_table.tensor({std::ssize(starts) - 1, width}),
                    .cu_seq_lens = cu_seq_lens.tensor(),
                    .key_out = keys_->tensor({rows, 128}, {kKeyStride, 1}),
                    .scale_out = with_dtype(scales_->tensor({rows}), kFloat32),
                    .page_size = layout_.page_tokens},
                   stream());
    synchronize();
  }

  void expect_sequence(std::span<const int32_t> pages, int64_t start, int64_t end) {
    for (int64_t row = start; row < std::min(end, scales_->size() / 4); ++row) {
      const auto [column, position] = std::div(row - start, layout_.page_tokens);
      const int64_t page = column < std::ssize(pages) ? pages[column] : -1;
      const Bytes bytes =
          page >= 0 && page < kPages
              ? layout_.read(cache_->expected, page * layout_.page_tokens + position)
              : Bytes(132);
      std::copy_n(bytes.begin(), 128, &keys_->expected[row * kKeyStride]);
      std::copy_n(bytes.begin() + 128, 4, &scales_->expected[row * 4]);
    }
  }

  PoolLayout layout_{};
  std::optional<Mirrored<uint8_t>> cache_;
  std::optional<Mirrored<uint8_t>> keys_;
  std::optional<Mirrored<uint8_t>> scales_;
};

// Sequences may be empty, name pages outside the cache, or outrun the table or the outputs.
TEST_F(GatherIndexK, InvertsTheStoresAddressing) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Random random(seed);
    const int64_t page_size = std::array{1, 2, 64}[seed % 3];
    const int64_t width = 128 / page_size;
    std::vector<int32_t> starts{0};
    for (int64_t left = random.below(8); left > 0; --left) {
      starts.push_back(starts.back() + (random.one_in(4) ? 0 : random.below(150)));
    }
    std::vector<int32_t> table((starts.size() - 1) * width);
    for (int32_t& page : table) page = random.between(-2, kPages + 1);

    allocate(random, page_size, std::max<int64_t>(starts.back() + random.between(-20, 40), 1));
    gather(table, width, starts);
    for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
      expect_sequence(std::span(table).subspan(i * width, width), starts[i], starts[i + 1]);
    }
    ASSERT_TRUE(keys_->matches());
    ASSERT_TRUE(scales_->matches());
  }
}

TEST_F(GatherIndexK, RefusesBadArgumentsAndWritesNothing) {
  Random random(1);
  allocate(random, 64, 4);
  const GpuArray<int32_t> integers(std::vector<int32_t>{0, 1, 2, 3}, placement());
  const Tensor cache = cache_->tensor({kPages, layout_.page_stride});
  const Tensor table = integers.tensor({2, 2});
  const Tensor starts = integers.tensor({3});
  const Tensor keys = keys_->tensor({4, 128});
  const Tensor scales = scales_->tensor({4, 4});
  const auto refuses = [&](const jitney_gather_index_k_args& args, std::string_view text) {
    return refused([&] { gather_index_k(runtime(), args, stream()); }, text);
  };

  EXPECT_TRUE(refuses({0, cache, table, integers.tensor({2}), keys, scales},
                      "cu_seq_lens: expected the shape [>= 3]"));
  EXPECT_TRUE(refuses({0, cache, with_dtype(table, kInt16), starts, keys, scales},
                      "block_table: expected int32"));
  EXPECT_TRUE(refuses({0, cache, table, starts, keys_->tensor({4, 128}, {64, 1}), scales},
                      "key_out: expected an output whose"));
  EXPECT_TRUE(refuses({0, cache, table, starts, keys, scales_->tensor({3, 4})},
                      "scale_out: expected 4 scales"));
  EXPECT_TRUE(keys_->matches());
  EXPECT_TRUE(scales_->matches());
}

}  // namespace
}  // namespace jitney::testing
