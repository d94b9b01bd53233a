#include <algorithm>

#include "kernels/hisparse_reset/params.cuh"
#include "kernels/host/arguments.hpp"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"

namespace jitney::core {

constinit const Op kHisparseReset{.name = "hisparse_reset",
                                  .summary = "set a request's LRU state up, or clear it",
                                  .header = "kernels/hisparse_reset/hisparse_reset.cuh",
                                  .sources = kernel_sources};

void enqueue(Runtime& runtime, const jitney_hisparse_reset_args& args, jitney_stream stream) {
  using Params = kernels::HisparseResetParams;
  const TensorArg state_rows("req_pool_indices", args.req_pool_indices);
  const TensorArg tags("device_buffer_tokens", args.device_buffer_tokens);
  const TensorArg lru("lru_slots", args.lru_slots);
  const int gpu = state_rows.expect_gpu();
  const int64_t slots = size_or_last_axis(args.hot_buffer_size, lru);
  check_value(kHotBufferSizeParam, slots);

  Params params{.state_rows = indices_of(state_rows, gpu, 0),
                .tags = table_of<int32_t>(tags, gpu, 0, slots),
                .lru = table_of<int16_t>(lru, gpu, 0, slots),
                .state_row_count = std::min(tags.size(0), lru.size(0)),
                .slots = static_cast<int32_t>(slots)};
  const int64_t requests = state_rows.size(0);
  if (args.seq_lens != nullptr) {
    params.lengths = indices_of({"seq_lens", args.seq_lens}, gpu, requests);
  }

  OpLauncher(gpu).launch(
      runtime, kHisparseReset, {},
      {.grid = {blocks_for(requests, 1, state_rows.name())}, .block = {Params::kThreads}}, params,
      stream);
}

}  // namespace jitney::core
