#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/reference/backup.hpp"

namespace jitney::testing {
namespace {

using reference::GpuArray;

constexpr int64_t kLayers = 3;
constexpr int64_t kRequests = 10;
constexpr int64_t kSlots = 6;
constexpr int64_t kContext = 12;
constexpr int64_t kRows = 128;

// The host keeps the layers side by side, and the device one after another.
class HisparseBackup : public OpTest, public ::testing::WithParamInterface<int> {
 protected:
  [[nodiscard]] PoolLayout host_layout(int64_t layer) const { return kv_.beside(kLayers, layer); }
  [[nodiscard]] PoolLayout device_layout(int64_t layer) const { return kv_.after(kRows, layer); }

  Random random_{static_cast<uint64_t>(GetParam())};
  int32_t layout_ = GetParam() % 2 == 0 ? JITNEY_LAYOUT_LINEAR : JITNEY_LAYOUT_DSV4;
  int64_t queries_ = GetParam() < 2 ? 1 : 4;
  PoolLayout kv_ = PoolLayout::kv(layout_, 656);
};

INSTANTIATE_TEST_SUITE_P(Seed, HisparseBackup, ::testing::Range(0, 4));

TEST_P(HisparseBackup, CopiesTheAcceptedTokensOfRealRequestsAndFlagsALostOne) {
  const Mirrored device(random_.bytes(kLayers * kv_.pool_bytes(kRows)), placement());
  Mirrored host(Bytes(device.size()), placement().on_host());
  std::vector<uint64_t> addresses;
  for (int64_t layer = 0; layer < kLayers; ++layer) {
    addresses.push_back(core::cuda::address_of(device.data()) + device_layout(layer).start);
    addresses.push_back(core::cuda::address_of(host.data()) + host_layout(layer).start);
  }
  const GpuArray pools(addresses, placement());
  const GpuArray strides(std::vector{host_layout(0).page_stride, kv_.row_stride}, placement());
  const Mirrored device_rows(random_.permutation(kRows), placement());
  const Mirrored host_rows(reference::scattered_rows(random_, kRows, 4, kRows), placement());
  const GpuArray real(std::vector<int32_t>{kRequests - 1}, placement());
  const std::vector<int64_t> state_rows{3, 1, 4, -1, 5, 9, 2, 6, 0, 7};
  const std::vector<int64_t> accepted{4, 1, 3, 4, 0, 2, 9, 4, 1, 4};
  const IndexVector row_vector(state_rows, false, placement());
  const IndexVector accepted_vector(accepted, true, placement());
  const int64_t width = kSlots + queries_;

  for (const int64_t longest : {kContext, kContext + queries_}) {
    const std::vector<int64_t> lengths{4, 6, 7, 8, 9, 10, 11, longest, 0, 12};
    const IndexVector length_vector(lengths, true, placement());
    Mirrored lost(std::vector<int32_t>{0}, placement().on_host());
    hisparse_backup(runtime(),
                    {.req_pool_indices = row_vector,
                     .seq_lens = length_vector,
                     .device_buffer_locs = device_rows.tensor({kRequests, width}),
                     .host_cache_locs = host_rows.tensor({kRequests, kContext}),
                     .device_ptrs = pools.tensor({kLayers}, {2}),
                     .host_ptrs = pools.tensor({kLayers}, {2}, 1),
                     .host_strides = strides.tensor({kLayers, 2}, {0, 1}),
                     .accepted = accepted_vector,
                     .num_real_reqs = real.tensor(),
                     .lost = lost.tensor(),
                     .item_size_bytes = 656,
                     .hot_buffer_size = kSlots,
                     .queries = queries_,
                     .layout = layout_,
                     .num_blocks = GetParam()},
                    stream());

    std::vector<int16_t> slots(kSlots);
    for (int64_t request = 0; request < kRequests - 1; ++request) {
      const int64_t row = state_rows[request];
      if (row < 0) continue;
      const reference::StateRow state{
          .lru = slots,
          .device_rows = std::span(device_rows.expected).subspan(row * width, width),
          .host_rows = std::span(host_rows.expected).subspan(row * kContext, kContext)};
      for (const auto [to, from] :
           reference::rows_to_back_up(state, lengths[request], queries_, accepted[request])) {
        for (int64_t layer = 0; layer < kLayers && to >= 0; ++layer) {
          host_layout(layer).write(host.expected, to,
                                   device_layout(layer).read(device.expected, from));
        }
      }
    }
    lost.expected[0] = longest > kContext ? 1 : 0;
    EXPECT_TRUE(host.matches());
    EXPECT_TRUE(lost.matches());
  }
}

}  // namespace
}  // namespace jitney::testing
