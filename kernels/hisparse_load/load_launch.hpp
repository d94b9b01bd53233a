// How the ops that are built on the resolver size and launch their kernels.
#pragma once

#include <bit>

#include "kernels/hisparse_load/params.cuh"
#include "kernels/host/launch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/pools.hpp"

namespace jitney::core {

inline constexpr OpParam kTopKParam{.name = "top_k",
                                    .summary = "tokens that a query selects",
                                    .min = 1,
                                    .max = kHotBufferSizeParam.max};

struct ResolverSizes {
  int64_t top_k;
  int64_t slots;
  int64_t queries;
  kernels::Policy policy = kernels::Policy::lru;
  int own_shared_bytes = 0;  // that the kernel puts before the resolver's
};

/// Refuses sizes that no GPU could serve.
void check_resolver_sizes(const ResolverSizes& sizes);

/// Refuses sizes that need more shared memory than `device` has, and says which would fit.
kernels::LoadGeometry geometry_on(const cuda::Device& device, const ResolverSizes& sizes);

/// How a batch's misses are best copied.
struct CopySchedule {
  bool translation_bound;   // if the load copies them
  int ordered_copy_blocks;  // unless 0, a planned copy on this many SMs is faster
};

CopySchedule copy_schedule_for(const kernels::SwapPools& pools, const RowFormat& format,
                               int64_t requests);

struct LoadShape {
  cuda::LaunchShape launch;
  int table_bits;
};

LoadShape load_shape_for(const cuda::Function& kernel, const kernels::LoadGeometry& geometry,
                         unsigned clusters, CUstream stream);

/// Fills in `table_bits` and `cluster_bits`.
template <class Params>
void launch_load(const cuda::Function& kernel, const kernels::LoadGeometry& geometry,
                 unsigned clusters, Params params, CUstream stream) {
  const LoadShape shape = load_shape_for(kernel, geometry, clusters, stream);
  params.table_bits = shape.table_bits;
  params.cluster_bits = std::countr_zero(shape.launch.cluster.x);
  OpLauncher::launch(kernel, shape.launch, params, stream);
}

}  // namespace jitney::core
