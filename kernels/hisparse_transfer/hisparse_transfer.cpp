#include <algorithm>

#include "kernels/hisparse_transfer/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {
namespace {

using Params = kernels::HisparseTransferParams;

// One vector serves all layers.
kernels::IndexTable rows_by_layer(const TensorOf<const void>& rows, int64_t layers,
                                  int64_t tokens) {
  const bool is_vector = rows.rank() == 1;
  if (rows.rank() == 0 || rows.size(rows.rank() - 1) != tokens ||
      (!is_vector && rows.size(0) != layers)) {
    rows.refuse(formatted("the shape [{0}] or [{1}, {0}]", tokens, layers));
  }
  return is_vector ? kernels::IndexTable{indices_of(rows, tokens), 0}
                   : index_table_of(rows, layers, tokens);
}

}  // namespace

constinit const Op kHisparseTransfer{.name = "hisparse_transfer",
                                     .summary = "copy rows in every layer, to the host or from it",
                                     .header = "kernels/hisparse_transfer/hisparse_transfer.cuh",
                                     .sources = kernel_sources,
                                     .params = kRowCopyParams,
                                     .check_together = check_row_copy_values};

void enqueue(Runtime& runtime, const HisparseTransferArgs& args, jitney_stream stream) {
  const RowFormat format(args.layout, args.item_size_bytes, args.pool_page_size);
  Params params{.source_pools = pool_table_of(args.src_ptrs, args.src_strides, format, "src_rows",
                                              args.src_rows),
                .destination_pools = pool_table_of(args.dst_ptrs, args.dst_strides, format,
                                                   "dst_rows", args.dst_rows),
                .layers = args.src_ptrs.size(0),
                .tokens = size_or_last_axis(0, args.src_indices)};
  expect_same_length(args.dst_ptrs, args.src_ptrs);
  params.source_rows = rows_by_layer(args.src_indices, params.layers, params.tokens);
  params.destination_rows = rows_by_layer(args.dst_indices, params.layers, params.tokens);

  const OpLauncher launcher(runtime, kHisparseTransfer, args.gpu, stream);
  const unsigned blocks =
      std::min(blocks_for(params.layers * params.tokens, Params::kThreads / kernels::kWarpSize,
                          args.src_indices.name()),
               launcher.at_most_blocks(args.num_blocks));
  launcher.launch({format.bytes, args.layout}, {.grid = {blocks}, .block = {Params::kThreads}},
                  params);
}

}  // namespace jitney::core
