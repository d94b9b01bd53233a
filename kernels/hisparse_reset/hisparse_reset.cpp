#include <algorithm>

#include "kernels/hisparse_reset/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {

constinit const Op kHisparseReset{.name = "hisparse_reset",
                                  .summary = "set a request's LRU state up, or clear it",
                                  .header = "kernels/hisparse_reset/hisparse_reset.cuh",
                                  .sources = kernel_sources};

void enqueue(Runtime& runtime, const HisparseResetArgs& args, jitney_stream stream) {
  using Params = kernels::HisparseResetParams;
  const int64_t slots = size_or_last_axis(args.hot_buffer_size, args.lru_slots);
  check_value(kHotBufferSizeParam, slots);

  const auto tags = table_stack_of(args.device_buffer_tokens, slots);
  const auto lru = table_stack_of(args.lru_slots, slots);
  if (lru.tables != tags.tables) {
    args.lru_slots.refuse(formatted("{} layers, as device_buffer_tokens has", tags.tables));
  }

  Params params{.state_rows = indices_of(args.req_pool_indices, 0),
                .tags = tags.first,
                .lru = lru.first,
                .tags_layer_stride = tags.stride,
                .lru_layer_stride = lru.stride,
                .state_row_count = std::min(tags.rows, lru.rows),
                .layers = clamped_to_int32(tags.tables),
                .slots = static_cast<int32_t>(slots)};
  const int64_t requests = args.req_pool_indices.size(0);
  if (args.seq_lens) params.lengths = indices_of(*args.seq_lens, requests);

  const std::string_view name = args.req_pool_indices.name();
  const unsigned blocks =
      blocks_for(blocks_for(requests, 1, name) * int64_t{params.layers}, 1, name);
  OpLauncher(runtime, kHisparseReset, args.gpu, stream)
      .launch({}, {.grid = {blocks}, .block = {Params::kThreads}}, params);
}

}  // namespace jitney::core
