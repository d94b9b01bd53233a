#include "kernels/gather_index_k/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"
#include "kernels/host/shapes.hpp"

namespace jitney::core {
namespace {

using Params = kernels::GatherIndexKParams;

constexpr std::array kParams{kPageSizeParam};

FlatRows output_rows_of(const TensorArg& tensor, int64_t row_bytes, int alignment) {
  const FlatRows rows = flat_rows_of(tensor, row_bytes / tensor.element_bytes(), alignment);
  if (rows.count > 1 && std::abs(rows.stride_bytes) < row_bytes) {
    tensor.refuse("an output whose elements do not overlap");
  }
  return rows;
}

}  // namespace

constinit const Op kGatherIndexK{.name = "gather_index_k",
                                 .summary = "copy sequences out of the indexer's paged cache",
                                 .header = "kernels/gather_index_k/gather_index_k.cuh",
                                 .sources = kernel_sources,
                                 .params = kParams};

void enqueue(Runtime& runtime, const GatherIndexKArgs& args, jitney_stream stream) {
  check_value(kPageSizeParam, args.page_size);
  const FlatRows keys = output_rows_of(args.key_out, kernels::kIndexKeyValues, 16);
  const FlatRows scales = output_rows_of(args.scale_out, sizeof(float), sizeof(float));
  if (scales.count != keys.count) {
    args.scale_out.refuse(formatted("{} scales, one for each row of key_out", keys.count));
  }

  const FlatRows pages = index_pages_of(args.index_k_with_scale, args.page_size, 16);
  const auto table = table_of(args.block_table, 0, 0);
  const int64_t sequences = args.block_table.size(0);
  if (sequences >= kernels::kMaxI32) args.block_table.refuse("fewer than 2^31 rows");
  const Params params{.pages = pages,
                      .block_table = table,
                      .cu_seq_lens = vector_of(args.cu_seq_lens, sequences + 1),
                      .keys = keys,
                      .scales = scales,
                      .page_count = pages.count,
                      .table_width = args.block_table.size(1),
                      .tokens = sequences > 0 ? keys.count : 0,
                      .sequences = static_cast<int32_t>(sequences)};

  const unsigned blocks = blocks_for(params.tokens, Params::kThreads, args.key_out.name());
  OpLauncher(runtime, kGatherIndexK, args.gpu, stream)
      .launch({args.page_size}, {.grid = {blocks}, .block = {Params::kThreads}}, params);
}

}  // namespace jitney::core
