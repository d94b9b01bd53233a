// hisparse_load for the KV cache, whose requests gain and lose slots while its graphs stay the
// same.
#pragma once

#include "kernels/hisparse_load/miss_copier.cuh"
#include "kernels/hisparse_load/resolver.cuh"
#include "kernels/kv_cache/ledger_rows.cuh"
#include "kernels/kv_cache/window_policy.cuh"

namespace jitney::kernels {
namespace kv {

/// The resolver's slots are the window's. Both policies use the memory of priorities.
template <int kTopK, int kQueries>
using Sizes = load::Sizes<kTopK, window_for(kTopK, kQueries), kQueries, Policy::frequency>;

/// A request of L < K tokens has no use for the columns from L on, and a top-k may leave anything
/// there. They count only if a -1 among the first L shows that the tokens are spread out.
template <class S>
JITNEY_DEVICE void drop_unfilled_columns(i32 length, load::Shared<S>& shared,
                                         i32 (&tokens)[S::kColumnsPerThread]) {
  using Selection = load::TokenSelection<S>;
  u32 holes = 0;
  JITNEY_UNROLL
  for (int i = 0; i < S::kColumnsPerThread; ++i)
    holes += S::has_column(i) && tokens[i] == kPadding && Selection::is_due(i, length) ? 1 : 0;
  if (block_prefix_sum(holes, shared.warp_sums).total != 0) return;
  JITNEY_UNROLL
  for (int i = 0; i < S::kColumnsPerThread; ++i) {
    if (!Selection::is_filled(i, length)) tokens[i] = kPadding;
  }
}

/// Padding counts as a whole request of length 0.
template <class S>
JITNEY_DEVICE void serve_whole_request(const LoadParams& p, const load::Request& request,
                                       const StepRow& row,
                                       const i32 (&tokens)[S::kColumnsPerThread]) {
  if (!request.warp_writes()) return;
  JITNEY_UNROLL
  for (int i = 0; i < S::kColumnsPerThread; ++i) {
    if (!S::has_column(i)) continue;
    const bool present = in_range(tokens[i], row.length);
    S::at(p.results, request.index, i) =
        present ? p.ledger.slot_row(row.request, tokens[i]) : kPadding;
    if (!present && !load::TokenSelection<S>::is_padding(i, tokens[i], row.length))
      p.faults.record(Fault::token);
  }
  if (thread_index() == 0) p.plan.counts[request.index] = 0;
}

template <class S, Policy kPolicy, class Copier>
JITNEY_DEVICE void serve_tagged_request(const LoadParams& p, const load::Request& request,
                                        const StepRow& row, load::Shared<S>& shared,
                                        const i32 (&tokens)[S::kColumnsPerThread]) {
  LedgerRows<S> rows(p, row, request.index);
  WindowPolicy<S, kPolicy> policy(p, row, shared);
  load::Resolver<S, WindowPolicy<S, kPolicy>, LedgerRows<S>> resolver(rows, policy, p.pools,
                                                                      p.table_bits, shared, tokens);
  resolver.classify_tokens();
  policy.fetch_state();  // only now, since it waits for the table of pages
  sync_block();          // every column has claimed its entry, and its token can be compared
  resolver.finish_table();
  sync_block();  // the table is complete
  resolver.find_hits();
  policy.search_other_slots([&](i32 tag, int slot) { return resolver.find_hit(tag, slot); });
  resolver.place_misses();

  if (request.warp_writes()) resolver.write_results_and_state();
  load::copy_misses<S, Copier>(p, request, rows, shared, resolver.placed_misses());
}

}  // namespace kv

template <int kTopK, int kQueries, Policy kPolicy, int kRowBytes, Layout kLayout>
JITNEY_KERNEL((kv::Sizes<kTopK, kQueries>::kThreads), 1)
kv_load(const __grid_constant__ kv::LoadParams p) {
  using S = kv::Sizes<kTopK, kQueries>;
  auto& shared = shared_memory<load::Shared<S>>();
  const int blocks = 1 << p.cluster_bits;
  const load::Request request{.index = block_index() >> p.cluster_bits,
                              .rank = block_index() & (blocks - 1),
                              .blocks = blocks};

  // All that needs no global memory is done while the previous kernel may still be running.
  const i32* own_entries =
      computed_once(load::TokenSelection<S>::own_entries(p.tokens, request.index));
  load::TokenTable<S>(shared, p.table_bits).clear();
  kv::WindowPolicy<S, kPolicy>::clear(shared);
  sync_block();  // the table and the policy's memory are clear
  wait_for_previous_kernel();

  i32 tokens[S::kColumnsPerThread];
  load::TokenSelection<S>::read(p.tokens, request.index, own_entries, tokens);
  kv::StepRow row = p.rows[request.index];
  if (row.adds_nothing() && !p.masked) row = {};  // the step's end reports it
  if (row.length < kTopK) kv::drop_unfilled_columns<S>(row.length, shared, tokens);
  if (row.whole) {
    kv::serve_whole_request<S>(p, request, row, tokens);
  } else {
    kv::serve_tagged_request<S, kPolicy, RowCopier<kLayout, kRowBytes>>(p, request, row, shared,
                                                                        tokens);
  }
}

}  // namespace jitney::kernels
