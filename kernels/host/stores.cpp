#include "kernels/host/stores.hpp"

namespace jitney::core {
namespace {

bool has_width(const TensorArg& tensor, int64_t width) {
  return tensor.rank() > 0 && tensor.size(tensor.rank() - 1) == width;
}

}  // namespace

FlatRows value_rows_of(const TensorArg& tensor, int64_t width) {
  if (!has_width(tensor, width)) tensor.refuse(formatted("the shape [N, {}]", width));
  return flat_rows_of(tensor, width, 16);
}

kernels::Table<const kernels::u8> ropes_of(const TensorArg& k_rope, int64_t tokens) {
  const FlatRows ropes = value_rows_of(k_rope, kernels::kRopeValues);
  if (ropes.count != tokens) k_rope.refuse(formatted("{} rows, as k_nope has", tokens));
  return ropes;
}

kernels::Table<const kernels::u8> optional_ropes_of(const TensorArg& k_rope, int64_t tokens) {
  return has_width(k_rope, 0) ? kernels::Table<const kernels::u8>{} : ropes_of(k_rope, tokens);
}

CheckedPool written_pool_of(const TensorArg& cache, const RowFormat& format) {
  if (!format.is_dsv4() &&
      size_or_last_axis(0, cache) * cache.element_bytes() % format.bytes != 0) {
    cache.refuse(formatted("a last axis of whole {}-byte rows", format.bytes));
  }
  return pool_of(cache, format, PoolUse::write);
}

cuda::LaunchShape store_shape(std::string_view input, int64_t tokens, int lanes) {
  constexpr int kThreads = kernels::kStoreThreads;
  const unsigned groups = blocks_for(tokens, std::max(kThreads / lanes, 1), input);
  return {.grid = {groups * std::max(lanes / kThreads, 1)}, .block = {kThreads}};
}

}  // namespace jitney::core
