#include <limits>

#include "kernels/gather_index_k/params.cuh"
#include "kernels/host/arguments.hpp"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/ops.hpp"

namespace jitney::core {
namespace {

using Params = kernels::GatherIndexKParams;

constexpr std::array kParams{kPageSizeParam};

FlatRows output_rows_of(const TensorArg& tensor, int gpu, int64_t row_bytes, int alignment) {
  tensor.expect_gpu(gpu);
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

void enqueue(Runtime& runtime, const jitney_gather_index_k_args& args, jitney_stream stream) {
  const int64_t page_size = args.page_size != 0 ? args.page_size : kDefaultPageSize;
  check_value(kPageSizeParam, page_size);

  const TensorArg key_out("key_out", args.key_out);
  const TensorArg scale_out("scale_out", args.scale_out);
  key_out.expect_dtype({kUInt8, kFloat8E4M3FN});
  scale_out.expect_dtype({kFloat32, kUInt8});
  const int gpu = key_out.expect_gpu();
  const FlatRows keys = output_rows_of(key_out, gpu, kernels::kIndexKeyValues, 16);
  const FlatRows scales = output_rows_of(scale_out, gpu, sizeof(float), sizeof(float));
  if (scales.count != keys.count) {
    scale_out.refuse(formatted("{} scales, one for each row of key_out", keys.count));
  }

  const FlatRows pages = index_pages_of(args.index_k_with_scale, gpu, page_size, 16);
  const TensorArg block_table("block_table", args.block_table);
  const auto table = table_of<const int32_t>(block_table, gpu, 0, 0);
  const int64_t sequences = block_table.size(0);
  if (sequences >= std::numeric_limits<int32_t>::max()) block_table.refuse("fewer than 2^31 rows");
  const Params params{.pages = pages,
                      .block_table = table,
                      .cu_seq_lens = vector_of<const int32_t>({"cu_seq_lens", args.cu_seq_lens},
                                                              gpu, sequences + 1),
                      .keys = keys,
                      .scales = scales,
                      .page_count = pages.count,
                      .table_width = block_table.size(1),
                      .tokens = sequences > 0 ? keys.count : 0,
                      .sequences = static_cast<int32_t>(sequences)};

  OpLauncher(gpu).launch(runtime, kGatherIndexK, {page_size},
                         {.grid = {blocks_for(params.tokens, Params::kThreads, "key_out")},
                          .block = {Params::kThreads}},
                         params, stream);
}

}  // namespace jitney::core
