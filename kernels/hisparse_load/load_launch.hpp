// How the loads size and launch their kernels, and who makes their copies.
#pragma once

#include <bit>

#include "kernels/hisparse_copy/planned_copy.hpp"
#include "kernels/hisparse_load/load_batch.hpp"
#include "kernels/host/op_params.hpp"
#include "kernels/host/pools.hpp"

namespace jitney::core {

inline constexpr OpParam kTopKParam{.name = "top_k",
                                    .summary = "tokens that a query selects",
                                    .min = 1,
                                    .max = kHotBufferSizeParam.max};

inline constexpr std::array kPolicies{OpChoice{"lru", "jitney::kernels::Policy::lru"},
                                      OpChoice{"frequency", "jitney::kernels::Policy::frequency"}};
inline constexpr OpParam kPolicyParam{.name = "policy",
                                      .summary = "which slots the misses take",
                                      .choices = kPolicies,
                                      .defaults = kDefaults<0>};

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

// From so many requests on, ordering the whole batch's copies gains more than a second launch
// costs.
inline constexpr int64_t kRequestsWorthOrdering = 12;
inline constexpr int64_t kDraftRequestsWorthOrdering = 8;  // which miss more
inline constexpr int kOrderedCopyBlocks = 4;          // more rows in flight would lie too far apart
inline constexpr int64_t kLinkBoundReadBytes = 2048;  // such reads fill the link in any order
inline constexpr int64_t kLinkBoundRequests =
    16;  // up to here, a load's own ordering only delays it

struct LoadShape {
  cuda::LaunchShape launch;
  int table_bits;
};

LoadShape load_shape_for(const cuda::Function& kernel, const kernels::LoadGeometry& geometry,
                         unsigned clusters, CUstream stream);

/// Launches a load that leaves its copies to the planned copy, and then that.
template <class Params>
void launch_load_and_copy(const OpLauncher& launcher, const cuda::Function& kernel,
                          const cuda::LaunchShape& shape, Params params, BatchShape batch,
                          const RowFormat& format) {
  const PlannedCopy copy(launcher, format);
  const kernels::SwapPools pools = params.pools;
  params.pools.passes = 0;
  launcher.launch(kernel, shape, params);
  copy.launch(params.plan, batch.requests, batch.columns(), pools,
              launcher.at_most_blocks(kOrderedCopyBlocks));
}

/// Launches a load that is built on the resolver, with a cluster for each row of `batch`. Unless
/// `room` has no data, a large batch records a plan there, and is copied in the order of the host's
/// addresses.
template <class Params, class Plan>
void launch_load(const OpLauncher& launcher, const cuda::Function& kernel,
                 const kernels::LoadGeometry& geometry, Params params, BatchShape batch,
                 int64_t requests, const Plan& room, const RowFormat& format) {
  const LoadShape shape =
      load_shape_for(kernel, geometry, static_cast<unsigned>(batch.requests), launcher.stream());
  params.table_bits = shape.table_bits;
  params.cluster_bits = std::countr_zero(shape.launch.cluster.x);
  const bool copies = params.pools.passes != 0;
  if (copies && room.counts.data != nullptr && requests >= kRequestsWorthOrdering &&
      params.pools.layers_in_a_pass * format.bytes < kLinkBoundReadBytes) {
    params.plan = room;
    launch_load_and_copy(launcher, kernel, shape.launch, params, batch, format);
  } else {
    params.translation_bound = copies && requests > kLinkBoundRequests;
    launcher.launch(kernel, shape.launch, params);
  }
}

}  // namespace jitney::core
