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

  Params params{
      .state_rows = indices_of(args.req_pool_indices, 0),
      .tags = table_of(args.device_buffer_tokens, 0, slots),
      .lru = table_of(args.lru_slots, 0, slots),
      .state_row_count = std::min(args.device_buffer_tokens.size(0), args.lru_slots.size(0)),
      .slots = static_cast<int32_t>(slots)};
  const int64_t requests = args.req_pool_indices.size(0);
  if (args.seq_lens) params.lengths = indices_of(*args.seq_lens, requests);

  const unsigned blocks = blocks_for(requests, 1, args.req_pool_indices.name());
  OpLauncher(args.gpu).launch(runtime, kHisparseReset, {},
                              {.grid = {blocks}, .block = {Params::kThreads}}, params, stream);
}

}  // namespace jitney::core
