#include "kernels/hisparse_load/load_launch.hpp"

#include <algorithm>

namespace jitney::core {
namespace {

constexpr int kMostSharedBytes = 227 << 10;  // that a block can have on any GPU

kernels::LoadGeometry geometry_within(const ResolverSizes& sizes, int shared_bytes,
                                      std::string_view gpu) {
  const auto geometry_for = [&](int64_t columns) {
    kernels::LoadGeometry geometry(static_cast<int>(columns), static_cast<int>(sizes.slots),
                                   sizes.policy);
    geometry.other_shared_bytes += sizes.own_shared_bytes;
    return geometry;
  };
  const auto fits = [&](const kernels::LoadGeometry& geometry) {
    return geometry.other_shared_bytes + geometry.misses_bytes <= shared_bytes;
  };
  kernels::LoadGeometry geometry = geometry_for(sizes.queries * sizes.top_k);
  if (fits(geometry)) return geometry;
  while (geometry.padded_columns > 0 && !fits(geometry)) {
    geometry = geometry_for(geometry.padded_columns - geometry.threads);
  }
  refuse_argument(
      "top_k",
      "expected at most {} over all queries, which is what the shared memory of {} holds "
      "beside {} slots, got {} x {}",
      geometry.padded_columns, gpu, sizes.slots, sizes.queries, sizes.top_k);
}

// A cluster has to fit in one GPC, so large ones cannot count on more than half of the SMs.
unsigned cluster_blocks_for(int64_t clusters, const cuda::Device& device) {
  if (!device.has_clusters() || 2 * clusters > device.sm_count) return 1;
  unsigned blocks = cuda::kPortableClusterBlocks;
  while (blocks > 2 && clusters > device.sm_count / 2 / blocks) blocks /= 2;
  return blocks;
}

// A warp probes for as long as its unluckiest lane, so the table is as sparse as there is room for.
int table_bits_for(const kernels::LoadGeometry& geometry, const cuda::Device& device) {
  const int room = device.max_shared_bytes - geometry.other_shared_bytes;
  return std::bit_width(static_cast<unsigned>(std::min(8 * geometry.misses_bytes, room))) - 1;
}

}  // namespace

void check_resolver_sizes(const ResolverSizes& sizes) {
  if (sizes.top_k > sizes.slots) {
    refuse_argument("top_k", "expected at most hot_buffer_size, which is {}, got {}", sizes.slots,
                    sizes.top_k);
  }
  geometry_within(sizes, kMostSharedBytes, "any GPU");
}

kernels::LoadGeometry geometry_on(const cuda::Device& device, const ResolverSizes& sizes) {
  return geometry_within(sizes, device.max_shared_bytes, device.name);
}

LoadShape load_shape_for(const cuda::Function& kernel, const kernels::LoadGeometry& geometry,
                         unsigned clusters, CUstream stream) {
  const int table_bits = table_bits_for(geometry, kernel.device());
  const auto threads = static_cast<unsigned>(geometry.threads);
  const unsigned shared_bytes =
      geometry.other_shared_bytes + std::max(1 << table_bits, geometry.misses_bytes);
  unsigned cluster = cluster_blocks_for(clusters, kernel.device());
  if (cluster > 1) {
    cluster =
        std::min(cluster, std::bit_floor(kernel.largest_cluster(threads, shared_bytes, stream)));
  }
  return {{.grid = {clusters * cluster},
           .block = {threads},
           .cluster = {cluster},
           .shared_bytes = shared_bytes},
          table_bits};
}

}  // namespace jitney::core
