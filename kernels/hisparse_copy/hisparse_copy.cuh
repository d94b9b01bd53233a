// Replays a miss plan on a few SMs. The warps go from request to request together, each taking one
// entry, because address translation keeps up only while the reads in flight lie close together.
#pragma once

#include "kernels/device/row_copy.cuh"
#include "kernels/hisparse_copy/params.cuh"

namespace jitney::kernels {
namespace planned {

/// Each lane brings one plan entry, or none, and the warp copies them one after another.
template <class PoolRows>
JITNEY_DEVICE void copy_entries(const SwapPools& pools, i64 source, i32 destination) {
  u32 pending =
      ballot(in_range(source, i64{pools.host_rows}) && in_range(destination, pools.device_rows));
  for (; pending != 0; pending &= pending - 1) {
    const i32 from = from_lane(static_cast<i32>(source), lowest_bit(pending));
    const i32 to = from_lane(destination, lowest_bit(pending));
    for (int pair = 0; pair < pools.pairs; ++pair) {
      PoolRows::copy(pools.host[pair], from, pools.device[pair], to);
    }
  }
}

}  // namespace planned

template <int kRowBytes, Layout kLayout>
JITNEY_KERNEL(HisparseCopyParams::kThreads)
hisparse_copy(const __grid_constant__ HisparseCopyParams p) {
  const u32 warps = block_count() * (HisparseCopyParams::kThreads / kWarpSize);
  const u32 warp = warp_index() * block_count() + block_index();

  wait_for_previous_kernel();  // a next kernel that started early would only hold more SMs
  const i64 requests =
      p.real_requests != nullptr ? smaller<i64>(*p.real_requests, p.requests) : p.requests;

  // A lane reads the plan of one request, so 32 copies cost one wait for their plan entries.
  for (i64 first = 0; first < requests; first += kWarpSize) {
    const i64 request = first + lane_index();
    const u32 count = request < requests ? larger(smaller(p.counts[request], p.plan_width), 0) : 0;
    // Entries are dealt to the warps in turn, and each request goes on where the last one ended.
    const u32 dealt = warp_prefix_sum(count) % warps;
    for (u32 entry = (warp + warps - dealt) % warps; ballot(entry < count) != 0; entry += warps) {
      const bool present = entry < count;
      planned::copy_entries<Rows<kLayout, kRowBytes>>(
          p.pools, present ? p.sources[request][entry] : -1,
          present ? p.destinations[request][entry] : -1);
    }
  }
}

}  // namespace jitney::kernels
