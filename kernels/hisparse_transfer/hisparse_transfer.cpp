#include <algorithm>
#include <limits>

#include "kernels/hisparse_transfer/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/pools.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {
namespace {

using Params = kernels::HisparseTransferParams;

kernels::Strided<const uint64_t> pointers_of(const TensorArg& tensor) {
  expect_vector(tensor, 0);
  return {tensor.data<const uint64_t>(), tensor.stride(0)};
}

void expect_same_length(const TensorArg& tensor, const TensorArg& other) {
  if (tensor.size(0) != other.size(0)) {
    tensor.refuse(formatted("the shape [{}], as {} has", other.size(0), other.name()));
  }
}

int64_t row_limit_of(std::string_view name, int64_t rows) {
  if (rows < 0) refuse_argument(name, "expected a number of rows, or 0 for no limit, got {}", rows);
  return rows != 0 ? rows : std::numeric_limits<int64_t>::max();
}

}  // namespace

constinit const Op kHisparseTransfer{
    .name = "hisparse_transfer",
    .summary = "copy the same rows in every layer, to the host or from it",
    .header = "kernels/hisparse_transfer/hisparse_transfer.cuh",
    .sources = kernel_sources,
    .params = kRowCopyParams,
    .check_together = check_row_copy_values};

void enqueue(Runtime& runtime, const HisparseTransferArgs& args, jitney_stream stream) {
  const RowFormat format = row_format_of(args.layout, args.item_size_bytes);
  const Params params{.source_pools = pointers_of(args.src_ptrs),
                      .destination_pools = pointers_of(args.dst_ptrs),
                      .source_rows = indices_of(args.src_indices, 0),
                      .destination_rows = indices_of(args.dst_indices, 0),
                      .source_limit = row_limit_of("src_rows", args.src_rows),
                      .destination_limit = row_limit_of("dst_rows", args.dst_rows),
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
