// Makes each request's selected tokens resident in its buffer.
//
// One SM cannot fill the link, so in a small batch a cluster of blocks serves each request. They
// all resolve it, which takes no longer than one would, and then share the writes and the copies.
#pragma once

#include "kernels/hisparse_load/frequency_policy.cuh"
#include "kernels/hisparse_load/lru_policy.cuh"
#include "kernels/hisparse_load/miss_copier.cuh"
#include "kernels/hisparse_load/resolver.cuh"
#include "kernels/hisparse_load/selections.cuh"
#include "kernels/hisparse_load/token_rows.cuh"

namespace jitney::kernels {
namespace load {

template <class S>
using PolicyOf = Either<S::kPolicy == Policy::lru, LruPolicy<S>, FrequencyPolicy<S>>;

/// A request that fits its buffer keeps token t in slot t. A padded row counts as one of length 0.
template <class S, class Selection>
JITNEY_DEVICE void serve_short_request(const HisparseLoadParams& p, const Request& request,
                                       const i32 (&tokens)[S::kColumnsPerThread]) {
  if (!request.warp_writes()) return;
  JITNEY_UNROLL
  for (int i = 0; i < S::kColumnsPerThread; ++i) {
    if (!S::has_column(i)) continue;
    const bool present =
        Selection::is_filled(i, request.length) && in_range(tokens[i], request.length);
    const i32 row = present ? request.device_rows[tokens[i]] : -1;
    S::at(p.results, request.index, i) = row;
    if (in_range(row, p.pools.device_rows)) continue;
    if (present || !Selection::is_padding(i, tokens[i], request.length))
      p.faults.record(present ? Fault::device_row : Fault::token);
  }
  if (thread_index() == 0 && p.plan.counts.data != nullptr) p.plan.counts[request.index] = 0;
}

template <class S, class Selection, class Copier>
JITNEY_DEVICE void serve_long_request(const HisparseLoadParams& p, const Request& request,
                                      Shared<S>& shared,
                                      const i32 (&tokens)[S::kColumnsPerThread]) {
  using Rows = TokenRows<S, Selection>;
  Rows rows(p, request);
  PolicyOf<S> policy(request, shared);
  Resolver<S, PolicyOf<S>, Rows> resolver(rows, policy, p.pools, p.table_bits, shared, tokens);
  policy.fetch_state();
  resolver.classify_tokens();
  sync_block();  // every column has claimed its entry, and its token can be compared
  resolver.finish_table();
  sync_block();  // the table is complete
  resolver.find_hits();
  resolver.place_misses();

  if (request.warp_writes()) resolver.write_results_and_state();
  copy_misses<S, Copier>(p, request, rows, shared, resolver.placed_misses());
}

}  // namespace load

template <int kTopK, int kSlots, int kRowBytes, Layout kLayout, int kQueries, Policy kPolicy,
          int kBlock>
JITNEY_KERNEL((load::Sizes<kTopK, kSlots, kQueries, kPolicy>::kThreads), 1)
hisparse_load(const __grid_constant__ HisparseLoadParams p) {
  using S = load::Sizes<kTopK, kSlots, kQueries, kPolicy>;
  using Selection = Either<kBlock == 0, load::TokenSelection<S>, load::BlockSelection<S, kBlock>>;
  static_assert(sizeof(load::Misses<S>) <= S::kGeometry.misses_bytes);
  static_assert(sizeof(load::Shared<S>) - sizeof(load::Misses<S>) <=
                S::kGeometry.other_shared_bytes);
  auto& shared = shared_memory<load::Shared<S>>();
  const int blocks = 1 << p.cluster_bits;
  const int index = block_index() >> p.cluster_bits;

  // All that needs no global memory is done while the previous kernel may still be running.
  const void* own_state_row = computed_once(p.state_rows.address_of(index));
  const void* own_length = computed_once(p.lengths.address_of(index));
  const i32* own_entries = computed_once(Selection::own_entries(p.tokens, index));
  load::TokenTable<S>(shared, p.table_bits).clear();
  load::PolicyOf<S>::clear(shared);
  sync_block();  // the table and the policy's memory are clear
  wait_for_previous_kernel();

  i32 tokens[S::kColumnsPerThread];
  Selection::read(p.tokens, index, own_entries, tokens);
  const i64 state_row = p.state_rows.read(own_state_row);
  const i64 length = p.lengths.read(own_length);
  const i32 real_requests = p.real_requests != nullptr ? *p.real_requests : index + 1;

  const bool padded =
      index >= real_requests || !p.faults.check(state_row, i64{p.state_row_count}, Fault::request);
  if (!padded && length < kPadding) p.faults.record(Fault::length);
  const u32 row = static_cast<u32>(state_row);
  const load::Request request{
      .index = index,
      .rank = block_index() & (blocks - 1),
      .blocks = blocks,
      .length = padded ? 0 : static_cast<i32>(smaller<i64>(larger<i64>(length, 0), kMaxI32)),
      .tags = computed_once(p.tags[row]),
      .lru = computed_once(p.lru[row]),
      .device_rows = computed_once(p.device_rows[row]),
      .host_rows = computed_once(p.host_rows[row])};
  if (request.length <= kSlots) {
    load::serve_short_request<S, Selection>(p, request, tokens);
  } else {
    load::serve_long_request<S, Selection, RowCopier<kLayout, kRowBytes>>(p, request, shared,
                                                                          tokens);
  }
}

}  // namespace jitney::kernels
