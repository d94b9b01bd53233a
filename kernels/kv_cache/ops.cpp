#include "kernels/kv_cache/ops.hpp"

#include "kernels/host/catalog.hpp"
#include "kernels/kv_cache/params.cuh"

namespace jitney::core {
namespace {

constexpr std::array kLoadParams{kTopKParam, kQueriesParam, kPolicyParam, kItemSizeParam,
                                 kLayoutParam};

void check_load_values(OpValues values) {
  check_resolver_sizes(kv_resolver_sizes(values[0], values[1]));
  check_item_size_fits_layout(values[3], values[4]);
}

void check_read_values(OpValues values) {
  check_row_copy_values(values);
  if (static_cast<kernels::Layout>(values[1]) == kernels::Layout::linear &&
      std::ranges::count(kLinearRowBytes, values[0]) == 0)
    refuse_argument("item_size_bytes", "expected {}, got {}",
                    one_of(kLinearRowBytes, std::identity{}), values[0]);
}

constexpr Op kv_op(std::string_view name, std::string_view header, std::string_view summary,
                   std::span<const OpParam> params = {},
                   void (*check)(OpValues) = nullptr) noexcept {
  return {name, summary, header, kernel_sources, params, check};
}

}  // namespace

constinit const Op kKvBegin =
    kv_op("kv_begin", "kernels/kv_cache/begin.cuh", "KV cache: open a step");
constinit const Op kKvLocate =
    kv_op("kv_locate", "kernels/kv_cache/locate.cuh", "KV cache: give or mask a step's locations");
constinit const Op kKvLoad = kv_op("kv_load", "kernels/kv_cache/load.cuh",
                                   "KV cache: swap a selection in", kLoadParams, check_load_values);
constinit const Op kKvEnd =
    kv_op("kv_end", "kernels/kv_cache/end.cuh", "KV cache: back a step's tokens up", kRowCopyParams,
          check_row_copy_values);
constinit const Op kKvMove =
    kv_op("kv_move", "kernels/kv_cache/move.cuh", "KV cache: copy a request's rows", kRowCopyParams,
          check_row_copy_values);
constinit const Op kKvRead =
    kv_op("kv_read", "kernels/kv_cache/read.cuh", "KV cache: read rows into a tensor",
          kRowCopyParams, check_read_values);
constinit const Op kKvWrite =
    kv_op("kv_write", "kernels/kv_cache/write.cuh", "KV cache: write its tables");
constinit const Op kKvResize = kv_op("kv_resize", "kernels/kv_cache/resize.cuh",
                                     "KV cache: change requests' numbers of slots");
constinit const Op kKvSettle = kv_op("kv_settle", "kernels/kv_cache/settle.cuh",
                                     "KV cache: check and enter a request's length");
constinit const Op kKvMeet = kv_op("kv_meet", "kernels/kv_cache/meet.cuh",
                                   "KV cache: wait for the ranks that share the host pool");

ResolverSizes kv_resolver_sizes(int64_t top_k, int64_t queries) {
  return {.top_k = top_k,
          .slots = kernels::kv::window_for(static_cast<int>(top_k), static_cast<int>(queries)),
          .queries = queries,
          .policy = kernels::Policy::frequency};
}

}  // namespace jitney::core
