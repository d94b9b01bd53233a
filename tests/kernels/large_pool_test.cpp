// Every op that addresses a pool, at rows that lie past 4 GiB.
#include "tests/kernels/load_scene.hpp"
#include "tools/reference/fp8_rows.hpp"
#include "tools/reference/numbers.hpp"

namespace jitney::testing {
namespace {

using reference::GpuArray;

constexpr int64_t kPoolBytes = (int64_t{4} << 30) + (1 << 20);

class LargePool : public LargeOpTest {
 protected:
  static int64_t pages(const PoolLayout& layout) { return kPoolBytes / layout.page_stride; }
  static int64_t last_row(const PoolLayout& layout) {
    return pages(layout) * layout.page_tokens - 1;
  }

  static Tensor whole(const GpuArray<uint8_t>& pool, const PoolLayout& layout) {
    return pool.tensor({pages(layout), layout.page_stride});
  }

  static Bytes read_last_row(const GpuArray<uint8_t>& pool, const PoolLayout& layout) {
    return layout.read(pool.read((pages(layout) - 1) * layout.page_stride, layout.page_stride),
                       layout.page_tokens - 1);
  }
};

TEST_F(LargePool, StoreAndGatherReachTheLastIndexPage) {
  const PoolLayout layout = PoolLayout::index_cache(64);
  const GpuArray<uint8_t> pool(kPoolBytes, placement());
  const Mirrored key(Random(1).activations(128), placement());
  const IndexVector location({last_row(layout)}, true, placement());
  store_index_k(runtime(), {0, key.tensor(), whole(pool, layout), location}, stream());

  std::vector<float> values(128);
  std::ranges::transform(key.expected, values.begin(), reference::float_from_bf16);
  const Bytes row = reference::index_key_row(values);
  EXPECT_EQ(read_last_row(pool, layout), row);

  const GpuArray<int32_t> table(
      std::vector<int32_t>{static_cast<int32_t>(pages(layout) - 1), 0, 64}, placement());
  const GpuArray<uint8_t> out(64 * 144, placement());
  gather_index_k(runtime(),
                 {0, whole(pool, layout), table.tensor({1, 1}), table.tensor({2}, {}, 1),
                  out.tensor({64, 128}, {144, 1}), out.tensor({64, 4}, {144, 1}, 128)},
                 stream());
  EXPECT_EQ(out.read(63 * 144, 132), row);
}

TEST_F(LargePool, AKvRowGoesToTheHostAndBackThroughTheLastRows) {
  const GpuArray<uint8_t> device(kPoolBytes, placement());
  const GpuArray<uint8_t> host(kPoolBytes, placement().on_host());
  const GpuArray<uint64_t> pools(
      {core::cuda::address_of(device.data()), core::cuda::address_of(host.data())}, placement());
  for (const int32_t kind : {JITNEY_LAYOUT_LINEAR, JITNEY_LAYOUT_DSV4}) {
    const PoolLayout layout = PoolLayout::kv(kind, 656);
    const int64_t latent = kind == JITNEY_LAYOUT_DSV4 ? 448 : 512;
    const Mirrored values(Random(kind).activations(latent + 64), placement());
    const std::span<const uint16_t> parts = values.expected;
    const Bytes row =
        reference::mla_row(parts.first(latent), parts.last(64), kind, JITNEY_SCALE_FP32);
    const IndexVector last({last_row(layout)}, true, placement());

    store_mla_fp8(runtime(),
                  {0, values.tensor({1, latent}), values.tensor({1, 64}, {}, latent),
                   whole(device, layout), last, kind},
                  stream());
    hisparse_transfer(runtime(),
                      {0, pools.tensor({1}), pools.tensor({1}, {}, 1), last, last, 656, 0, 0, kind},
                      stream());
    EXPECT_EQ(read_last_row(host, layout), row);

    LoadScene scene(runtime(), placement(),
                    {.top_k = 128, .slots = 256, .row_bytes = layout.row_bytes(), .layout = kind});
    scene.host_rows(0)[0] = last_row(layout);
    scene.device_rows(0)[0] = static_cast<int32_t>(last_row(layout));
    scene.upload();
    device.bytes().fill(0);
    const Tensor host_view = whole(host, layout);
    const Tensor device_view = whole(device, layout);
    scene.launch({{0, 1000, std::vector<int32_t>(128)}}, {}, [&](jitney_hisparse_load_args& args) {
      args.host_cache = host_view;
      args.device_buffer = device_view;
    });
    EXPECT_EQ(read_last_row(device, layout), row);

    const GpuArray<int64_t> source(std::vector{last_row(layout)}, placement());
    const GpuArray<int32_t> destination_and_count(
        std::vector{static_cast<int32_t>(last_row(layout)), 1}, placement());
    device.bytes().fill(0);
    hisparse_copy(runtime(),
                  {.miss_src = source.tensor({1, 1}),
                   .miss_dst = destination_and_count.tensor({1, 1}),
                   .miss_count = destination_and_count.tensor({1}, {}, 1),
                   .host_cache = host_view,
                   .device_buffer = device_view,
                   .item_size_bytes = 656,
                   .layout = kind},
                  stream());
    EXPECT_EQ(read_last_row(device, layout), row);
  }
}

}  // namespace
}  // namespace jitney::testing
