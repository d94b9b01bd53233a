// The KV cache's kernels, which only runtime/kv_cache launches.
#pragma once

#include "kernels/hisparse_load/load_launch.hpp"

namespace jitney::core {

/// An FP8 row and its bf16 one, with RoPE and then without.
inline constexpr std::array<int64_t, 4> kLinearRowBytes{
    kernels::kMlaRowBytes, kernels::kMlaLatentBytes + kernels::kRopeBytes,
    kernels::kMlaRowBytesWithoutRope, kernels::kMlaLatentBytes};

extern const Op kKvBegin, kKvLocate, kKvLoad, kKvEnd, kKvMove, kKvRead, kKvWrite, kKvResize,
    kKvSettle, kKvMeet;

inline bool is_of_kv_cache(const Op& op) {
  return op.header.starts_with("kernels/kv_cache/");
}

/// What the resolver of kv_load needs.
ResolverSizes kv_resolver_sizes(int64_t top_k, int64_t queries);

}  // namespace jitney::core
