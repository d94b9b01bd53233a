// Replays a miss plan on a few SMs. Each block takes an equal share of the whole batch's entries,
// and copies it in the order of the host's addresses.
#pragma once

#include "kernels/device/address_order.cuh"
#include "kernels/device/row_copy.cuh"
#include "kernels/hisparse_copy/params.cuh"

namespace jitney::kernels {
namespace planned {

inline constexpr int kThreads = HisparseCopyParams::kThreads;

/// Consecutive requests, whose entries are numbered through.
struct Requests {
  i64 first;
  int count;
};

/// Returns how many entries the requests have.
JITNEY_DEVICE u32 number_entries(const HisparseCopyParams& p, Requests requests,
                                 PlannedCopies& shared) {
  const auto count_of = [&](int request) {
    return larger(smaller(p.counts[requests.first + request], p.plan_width), 0);
  };
  if (requests.count == 1) return count_of(0);  // which spares a batch of 1 two barriers
  const PrefixSum sum = block_prefix_sum(
      thread_index() < requests.count ? count_of(thread_index()) : 0, shared.warp_sums);
  shared.first_entries[thread_index()] = sum.before;
  sync_block();  // every request's first entry is known
  return sum.total;
}

JITNEY_DEVICE void fetch_entries(const HisparseCopyParams& p, Requests requests, u32 first,
                                 int count, PlannedCopies& shared) {
  for (int item = thread_index(); item < count; item += kThreads) {
    int request = 0;  // the last one that starts at or before the entry
    for (int left = requests.count; left > 1; left -= left / 2) {
      if (shared.first_entries[request + left / 2] <= first + item) request += left / 2;
    }
    const u32 column = first + item - (request > 0 ? shared.first_entries[request] : 0);
    const i64 source = p.sources[requests.first + request][column];
    shared.host_rows[item] =
        in_range(source, i64{p.pools.host_rows}) ? static_cast<i32>(source) : -1;
    shared.device_rows[item] = p.destinations[requests.first + request][column];
  }
}

template <class Copier>
JITNEY_DEVICE void copy_entries(const SwapPools& pools, int count, PlannedCopies& shared) {
  constexpr int kTeams = kThreads / Copier::kTeamLanes;
  const bool ordered = count > 4 * kTeams;  // fewer are done before the order would pay
  if (ordered) {
    order_by_address(
        pools.host[0].first, count, [&](int item) { return shared.host_rows[item]; }, shared.order,
        shared.granule_counts, shared.warp_sums);
  } else {
    sync_block();  // the entries are fetched
  }
  Copier::swap_in(pools, count, thread_index() / Copier::kTeamLanes, kTeams, [&](int position) {
    const int item = ordered ? shared.order[position] : position;
    return Swap{shared.host_rows[item], shared.device_rows[item]};
  });
  sync_block();  // the entries may be overwritten
}

}  // namespace planned

template <int kRowBytes, Layout kLayout>
JITNEY_KERNEL(HisparseCopyParams::kThreads, 1)
hisparse_copy(const __grid_constant__ HisparseCopyParams p) {
  using Copier = RowCopier<kLayout, kRowBytes>;
  auto& shared = shared_memory<PlannedCopies>();

  wait_for_previous_kernel();
  const i64 real =
      p.real_requests != nullptr ? smaller<i64>(*p.real_requests, p.requests) : p.requests;
  for (i64 first = 0; first < real; first += p.requests_at_a_time) {
    const planned::Requests requests{
        first, static_cast<int>(smaller<i64>(real - first, p.requests_at_a_time))};
    const u32 entries = planned::number_entries(p, requests, shared);
    const u32 share = ceil_div<u32>(entries, block_count());
    const u32 end = smaller(entries, (block_index() + 1) * share);
    for (u32 entry = block_index() * share; entry < end; entry += PlannedCopies::kCapacity) {
      const int count = static_cast<int>(smaller<u32>(end - entry, PlannedCopies::kCapacity));
      planned::fetch_entries(p, requests, entry, count, shared);
      planned::copy_entries<Copier>(p.pools, count, shared);
    }
  }
}

}  // namespace jitney::kernels
