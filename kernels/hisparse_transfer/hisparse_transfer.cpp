#include <algorithm>

#include "kernels/hisparse_transfer/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {

using Params = kernels::HisparseTransferParams;

constinit const Op kHisparseTransfer{
    .name = "hisparse_transfer",
    .summary = "copy the same rows in every layer, to the host or from it",
    .header = "kernels/hisparse_transfer/hisparse_transfer.cuh",
    .sources = kernel_sources,
    .params = kRowCopyParams,
    .check_together = check_row_copy_values};

void enqueue(Runtime& runtime, const HisparseTransferArgs& args, jitney_stream stream) {
  const RowFormat format(args.layout, args.item_size_bytes, args.pool_page_size);
  const Params params{.source_pools = pool_table_of(args.src_ptrs, args.src_strides, format,
                                                    "src_rows", args.src_rows),
                      .destination_pools = pool_table_of(args.dst_ptrs, args.dst_strides, format,
                                                         "dst_rows", args.dst_rows),
                      .source_rows = indices_of(args.src_indices, 0),
                      .destination_rows = indices_of(args.dst_indices, 0),
                      .layers = args.src_ptrs.size(0),
                      .tokens = args.src_indices.size(0)};
  expect_same_length(args.dst_ptrs, args.src_ptrs);
  expect_same_length(args.dst_indices, args.src_indices);

  // A block for each SM is more than the link can feed, and leaves most of each SM to other work.
  const OpLauncher launcher(args.gpu);
  const unsigned blocks =
      std::min(blocks_for(params.layers * params.tokens, Params::kThreads / kernels::kWarpSize,
                          args.src_indices.name()),
               launcher.at_most_blocks(args.num_blocks));
  launcher.launch(runtime, kHisparseTransfer, {format.bytes, args.layout},
                  {.grid = {blocks}, .block = {Params::kThreads}}, params, stream);
}

}  // namespace jitney::core
