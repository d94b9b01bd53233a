// The tables and pools of a sparse cache, and calls of its ops that are kept to be enqueued at
// once. Each kernel then follows the last as closely as it would in a graph.
#pragma once

#include <optional>

#include "tests/kernels/op_fixture.hpp"
#include "tests/kernels/pool_view.hpp"
#include "tests/kernels/reference/lru.hpp"

namespace jitney::testing {

using Ints = std::vector<int32_t>;

struct LifeModel {
  const char* name;
  int64_t policy;
  PoolLayout layout;
  int64_t layers;
  int64_t block_size = 0;  // 0: single tokens are selected

  friend std::ostream& operator<<(std::ostream& out, const LifeModel& model) {
    return out << model.name;
  }
};

/// The model's layers side by side, full of random bytes.
struct LayerPools {
  LayerPools(const LifeModel& model, int64_t rows, const Placement& where)
      : layout(model.layout.beside(model.layers, 0)),
        memory(Random(rows).bytes(layout.pool_bytes(rows)), where),
        view(view_of(memory, layout, rows, model.layers, model.layout.page_stride)),
        addresses(model.layers, {where.stream}) {
    for (int64_t layer = 0; layer < model.layers; ++layer) {
      const uint8_t* const first = memory.data() + layer * model.layout.page_stride;
      addresses.write(std::array<uint64_t, 1>{core::cuda::address_of(first)}, layer);
    }
  }

  PoolLayout layout;
  Mirrored<uint8_t> memory;
  Tensor view;
  reference::GpuArray<uint64_t> addresses;
};

class LifeScene {
 public:
  static constexpr int64_t kRequests = 16;  // enough for the copies to get a launch of their own
  static constexpr int64_t kContext = 256;

  LifeScene(Runtime& runtime, const Placement& placement, const LifeModel& model, int64_t slots)
      : model(model),
        host(model, kRequests * kContext, placement.on_host()),
        device(model, kRequests * (slots + 1), placement),
        counters(std::vector<int64_t>(4), placement),
        runtime_(runtime),
        stream_(placement.stream),
        slots_(slots),
        tags_(Ints(kRequests * slots, 9), placement),
        lru_(std::vector<int16_t>(kRequests * slots, 9), placement),
        device_rows_(Random(1).permutation(kRequests * (slots + 1)), placement),
        host_rows_(shuffled(kRequests * kContext), placement),
        workspace_(16 * kRequests * slots, placement),
        strides_(std::vector{host.layout.page_stride, host.layout.row_stride}, placement),
        integers_(1 << 20, placement) {}

  /// The reference's copy. Only the ops write the GPU's.
  reference::StateRow state(int64_t row) {
    return {std::span(tags_.expected).subspan(row * slots_, slots_),
            std::span(lru_.expected).subspan(row * slots_, slots_),
            std::span(device_rows_.expected).subspan(row * (slots_ + 1), slots_ + 1),
            std::span(host_rows_.expected).subspan(row * kContext, kContext)};
  }

  /// Where `values` will be when the calls run.
  Tensor input(const Ints& values, std::initializer_list<int64_t> shape) {
    const Tensor place = integers_.tensor(shape, {}, std::ssize(before_));
    for (Ints* all : {&before_, &after_}) all->insert(all->end(), values.begin(), values.end());
    return place;
  }
  Tensor input(const Ints& values) { return input(values, {std::ssize(values)}); }

  /// Where a call has to put `values`.
  Tensor output(const Ints& values) {
    const Tensor place = input(values);
    std::fill(before_.end() - std::ssize(values), before_.end(), -77);
    return place;
  }

  void reset(const Tensor& row, const std::optional<Tensor>& length) {
    calls_.emplace_back([=, this] {
      hisparse_reset(
          runtime_, {0, row, length ? length->get() : nullptr, by_request(tags_), by_request(lru_)},
          stream_);
    });
  }

  void transfer(const LayerPools& from, const Tensor& from_rows, const LayerPools& to,
                const Tensor& to_rows) {
    calls_.emplace_back([=, this, &from, &to] {
      hisparse_transfer(runtime_,
                        {.src_ptrs = from.addresses.tensor(),
                         .dst_ptrs = to.addresses.tensor(),
                         .src_indices = from_rows,
                         .dst_indices = to_rows,
                         .item_size_bytes = model.layout.row_bytes(),
                         .layout = kind_of(model.layout),
                         .src_strides = strides(),
                         .dst_strides = strides(),
                         .pool_page_size = model.layout.page_tokens},
                        stream_);
    });
  }

  /// `results` is a vector.
  void load(const Tensor& rows, const Tensor& lengths, const Tensor& selections,
            const Tensor& results) {
    calls_.emplace_back([=, this] {
      const int64_t requests = rows->shape[0];
      hisparse_load(runtime_,
                    {.top_k_tokens = selections,
                     .top_k_device_locs = Tensor(results->data, results->device, kInt32,
                                                 {requests, results->shape[0] / requests}),
                     .req_pool_indices = rows,
                     .seq_lens = lengths,
                     .device_buffer_tokens = by_request(tags_),
                     .device_buffer_locs = by_request(device_rows_),
                     .lru_slots = by_request(lru_),
                     .host_cache_locs = by_request(host_rows_),
                     .host_cache = host.view,
                     .device_buffer = device.view,
                     .counters = counters.tensor(),
                     .item_size_bytes = model.layout.row_bytes(),
                     .layout = kind_of(model.layout),
                     .pool_page_size = page_size_of(model.layout),
                     .num_layers = model.layers,
                     .workspace = workspace_.tensor(),
                     .policy = model.policy,
                     .sparse_block_size = model.block_size},
                    stream_);
    });
  }

  void back_up(const Tensor& rows, const Tensor& lengths) {
    calls_.emplace_back([=, this] {
      hisparse_backup(runtime_,
                      {.req_pool_indices = rows,
                       .seq_lens = lengths,
                       .device_buffer_locs = by_request(device_rows_),
                       .host_cache_locs = by_request(host_rows_),
                       .device_ptrs = device.addresses.tensor(),
                       .host_ptrs = host.addresses.tensor(),
                       .device_strides = strides(),
                       .host_strides = strides(),
                       .item_size_bytes = model.layout.row_bytes(),
                       .hot_buffer_size = slots_,
                       .pool_page_size = model.layout.page_tokens,
                       .layout = kind_of(model.layout)},
                      stream_);
    });
  }

  /// Makes the calls so far, and expects their outputs and the state to match.
  void run() {
    integers_.write(before_);
    for (const std::function<void()>& call : calls_) call();
    EXPECT_EQ(integers_.read(0, std::ssize(after_)), after_);
    EXPECT_TRUE(tags_.matches());
    EXPECT_TRUE(lru_.matches());
    EXPECT_TRUE(counters.matches());
    calls_.clear();
    before_.clear();
    after_.clear();
  }

  const LifeModel model;
  const LayerPools host;
  const LayerPools device;
  Mirrored<int64_t> counters;

 private:
  static std::vector<int64_t> shuffled(int64_t rows) {
    const Ints order = Random(2).permutation(rows);
    return {order.begin(), order.end()};
  }

  template <class T>
  static Tensor by_request(const Mirrored<T>& table) {
    return table.tensor({kRequests, table.size() / kRequests});
  }

  [[nodiscard]] Tensor strides() const { return strides_.tensor({model.layers, 2}, {0, 1}); }

  Runtime& runtime_;
  CUstream stream_;
  int64_t slots_;
  Mirrored<int32_t> tags_;
  Mirrored<int16_t> lru_;
  Mirrored<int32_t> device_rows_;
  Mirrored<int64_t> host_rows_;
  reference::GpuArray<uint8_t> workspace_;
  reference::GpuArray<int64_t> strides_;
  reference::GpuArray<int32_t> integers_;  // the inputs and outputs of the kept calls
  Ints before_;
  Ints after_;
  std::vector<std::function<void()>> calls_;
};

}  // namespace jitney::testing
