#include "kernels/hisparse_invalidate/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {

constinit const Op kHisparseInvalidate{
    .name = "hisparse_invalidate",
    .summary = "empty the slots that hold rows of stale host blocks",
    .header = "kernels/hisparse_invalidate/hisparse_invalidate.cuh",
    .sources = kernel_sources};

void enqueue(Runtime& runtime, const HisparseInvalidateArgs& args, jitney_stream stream) {
  using Params = kernels::HisparseInvalidateParams;
  check_value(kHotBufferSizeParam, args.hot_buffer_size);
  if (args.state_rows < 1)
    refuse_argument("state_rows", "expected at least 1, got {}", args.state_rows);
  if (args.page_size < 1 || args.page_size > kernels::kMaxI32) {
    refuse_argument("page_size", "expected 1 to {}, got {}", kernels::kMaxI32, args.page_size);
  }
  expect_vector(args.tag_ptrs, 0);
  const Params params{
      .tag_tables = {args.tag_ptrs.data<const uint64_t>(), args.tag_ptrs.stride(0)},
      .state_rows = indices_of(args.req_pool_indices, 0),
      .stale_blocks = vector_of(args.stale_blocks, 0),
      .state_row_count = args.state_rows,
      .block_count = static_cast<uint32_t>(clamped_to_int32(args.stale_blocks.size(0))),
      .page_size = static_cast<uint32_t>(args.page_size),
      .layers = clamped_to_int32(args.tag_ptrs.size(0)),
      .slots = static_cast<int32_t>(args.hot_buffer_size)};

  const std::string_view name = args.req_pool_indices.name();
  const int64_t requests = blocks_for(args.req_pool_indices.size(0), 1, name);
  OpLauncher(runtime, kHisparseInvalidate, args.gpu, stream)
      .launch(
          {},
          {.grid = {blocks_for(requests * params.layers, 1, name)}, .block = {Params::kThreads}},
          params);
}

}  // namespace jitney::core
