// Replays a miss plan on a few SMs. In a large batch, each block takes an equal share of all the
// entries, and copies it in the order of the host's addresses.
#pragma once

#include "kernels/device/address_order.cuh"
#include "kernels/device/row_copy.cuh"
#include "kernels/hisparse_copy/params.cuh"

namespace jitney::kernels {
namespace planned {

inline constexpr int kThreads = HisparseCopyParams::kThreads;

JITNEY_DEVICE i64 real_requests(const HisparseCopyParams& p) {
  return p.real_requests != nullptr ? smaller<i64>(*p.real_requests, p.requests) : p.requests;
}

JITNEY_DEVICE int count_of(const HisparseCopyParams& p, i64 request) {
  const i32 count = p.counts[request];
  if (count > p.plan_width || count < kPadding) p.faults.record(Fault::count);
  return larger(smaller(count, p.plan_width), 0);
}

JITNEY_DEVICE Swap entry_of(const HisparseCopyParams& p, i64 request, u32 column) {
  const i64 source = p.sources[request][column];
  const i32 destination = p.destinations[request][column];
  const bool has_source = in_range(source, i64{p.pools.host_rows});
  if (has_source && in_range(destination, p.pools.device_rows))
    return {static_cast<i32>(source), destination};
  if (source != kPadding && destination != kPadding)
    p.faults.record(has_source ? Fault::destination_row : Fault::source_row);
  return {kPadding, kPadding};
}

/// A small batch is bound by latency, so each team reads its own entries, with no barrier.
template <class Copier>
JITNEY_DEVICE void copy_as_listed(const HisparseCopyParams& p) {
  const int teams = block_count() * (kThreads / Copier::kTeamLanes);
  int team = thread_index() / Copier::kTeamLanes * block_count() + block_index();
  prefetch(&p.counts[0]);  // so that the first row waits for one read of the plan, not three
  if (team < p.plan_width) {
    prefetch(p.sources[0].address_of(team));
    prefetch(&p.destinations[0][team]);
  }
  const i64 real = real_requests(p);
  for (int request = 0; request < real; ++request) {
    const int count = count_of(p, request);
    Copier::swap_in(p.pools, count, team, teams,
                    [&](int column) { return entry_of(p, request, column); });
    team = (team + teams - count % teams) % teams;  // the next request starts with the next team
  }
}

/// Consecutive requests, whose entries are numbered through.
struct Requests {
  i64 first;
  int count;
};

/// Returns how many entries the requests have.
JITNEY_DEVICE u32 number_entries(const HisparseCopyParams& p, Requests requests,
                                 PlannedCopies& shared) {
  const int own =
      thread_index() < requests.count ? count_of(p, requests.first + thread_index()) : 0;
  const PrefixSum sum = block_prefix_sum(own, shared.warp_sums);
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
    const Swap entry =
        entry_of(p, requests.first + request, first + item - shared.first_entries[request]);
    shared.host_rows[item] = entry.host;
    shared.device_rows[item] = entry.device;
  }
}

template <class Copier>
JITNEY_DEVICE void copy_entries(const SwapPools& pools, int count, PlannedCopies& shared) {
  constexpr int kTeams = kThreads / Copier::kTeamLanes;
  const bool ordered = count > 2 * kTeams;  // fewer are done before the order would pay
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

template <class Copier>
JITNEY_DEVICE void copy_in_address_order(const HisparseCopyParams& p, PlannedCopies& shared) {
  const i64 real = real_requests(p);
  for (i64 first = 0; first < real; first += p.requests_at_a_time) {
    const Requests requests{first,
                            static_cast<int>(smaller<i64>(real - first, p.requests_at_a_time))};
    const u32 entries = number_entries(p, requests, shared);
    const u32 share = ceil_div<u32>(entries, block_count());
    const u32 end = smaller(entries, (block_index() + 1) * share);
    for (u32 entry = block_index() * share; entry < end; entry += PlannedCopies::kCapacity) {
      const int count = static_cast<int>(smaller<u32>(end - entry, PlannedCopies::kCapacity));
      fetch_entries(p, requests, entry, count, shared);
      copy_entries<Copier>(p.pools, count, shared);
    }
  }
}

}  // namespace planned

template <int kRowBytes, Layout kLayout>
JITNEY_KERNEL(HisparseCopyParams::kThreads, 1)
hisparse_copy(const __grid_constant__ HisparseCopyParams p) {
  using Copier = FewSmsCopier<kLayout, kRowBytes>;
  wait_for_previous_kernel();
  if (p.is_small_batch()) {
    planned::copy_as_listed<Copier>(p);
  } else {
    planned::copy_in_address_order<Copier>(p, shared_memory<PlannedCopies>());
  }
}

}  // namespace jitney::kernels
