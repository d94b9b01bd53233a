// hisparse_load for a cache that is addressed by block tables. As there, the blocks of a cluster
// all resolve one request, and then share the writes and the copies.
#pragma once

#include "kernels/hisparse_load/lru_policy.cuh"
#include "kernels/hisparse_load/miss_copier.cuh"
#include "kernels/hisparse_load/resolver.cuh"
#include "kernels/hisparse_load_paged/paged_rows.cuh"

namespace jitney::kernels {
namespace paged {

template <class S>
struct Shared {
  PagedTally tally;
  load::Shared<S> resolver;  // last, since its hash table fills the rest of the memory
};

template <class S, class Copier>
JITNEY_DEVICE void serve_request(const HisparseLoadPagedParams& p, Queries queries,
                                 const load::Request& request, Shared<S>& shared,
                                 i32 (&tokens)[S::kColumnsPerThread]) {
  PagedRows<S> rows(p, queries, shared.tally);
  load::LruPolicy<S> policy(request, shared.resolver);
  load::Resolver<S, load::LruPolicy<S>, PagedRows<S>> resolver(rows, policy, p.pools, p.table_bits,
                                                               shared.resolver, tokens);
  if (queries.get_slots) {
    policy.fetch_state();
    rows.prefetch_slot_blocks();
  }
  rows.look_up_pages(tokens, request.warp_writes());
  resolver.classify_tokens();
  sync_block();  // every column is in the tally, has claimed its entry, and can be compared
  if (request.warp_writes()) rows.write_valid_counts();
  // While the GPU has room for every page, this is the usual end.
  if (shared.tally.on_host == 0 || !queries.get_slots) {
    if (request.warp_writes()) rows.finish_without_slots(tokens);
    return;
  }
  resolver.finish_table();
  sync_block();  // the table is complete
  resolver.find_hits();
  resolver.place_misses();

  if (request.warp_writes()) resolver.write_results_and_state();
  load::copy_misses<S, Copier>(p, request, rows, shared.resolver, resolver.placed_misses());
}

}  // namespace paged

template <int kTopK, int kSlots, int kRowBytes, int kQueries>
JITNEY_KERNEL((load::Sizes<kTopK, kSlots, kQueries, Policy::lru>::kThreads), 1)
hisparse_load_paged(const __grid_constant__ HisparseLoadPagedParams p) {
  using S = load::Sizes<kTopK, kSlots, kQueries, Policy::lru>;
  static_assert(kQueries <= PagedTally::kMostQueries && PagedTally::kMostQueries <= S::kThreads);
  auto& shared = shared_memory<paged::Shared<S>>();
  const int blocks = 1 << p.cluster_bits;
  const int row = block_index() >> p.cluster_bits;

  // All that needs no global memory is done while the previous kernel may still be running.
  const i32* own_entries = computed_once(load::TokenSelection<S>::own_entries(p.tokens, row));
  load::TokenTable<S>(shared.resolver, p.table_bits).clear();
  if (thread_index() < kQueries) shared.tally.absent[thread_index()] = 0;
  if (thread_index() == 0) shared.tally.on_host = 0;
  sync_block();  // the table and the tally are clear
  wait_for_previous_kernel();

  i32 tokens[S::kColumnsPerThread];
  paged::read_rows<S>(p, row, own_entries, tokens);
  const paged::Queries queries = paged::queries_from<S>(p, row);
  if (queries.count == 0) return;
  const load::Request request{.index = row,
                              .rank = block_index() & (blocks - 1),
                              .blocks = blocks,
                              .tags = computed_once(p.tags[queries.state_row]),
                              .lru = computed_once(p.lru[queries.state_row])};
  paged::serve_request<S, RowCopier<Layout::linear, kRowBytes>>(p, queries, request, shared,
                                                                tokens);
}

}  // namespace jitney::kernels
