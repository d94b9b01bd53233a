// Makes each request's selected tokens resident in its LRU buffer.
//
// One SM cannot fill the link, so in a small batch a cluster of blocks serves each request. They
// all resolve it, which takes no longer than one would, and then share the writes and the copies.
#pragma once

#include "kernels/hisparse_load/miss_copier.cuh"
#include "kernels/hisparse_load/resolver.cuh"

namespace jitney::kernels {
namespace load {

/// A request that fits its buffer keeps token t in slot t. A padded row counts as one of length 0.
template <class S>
JITNEY_DEVICE void serve_short_request(const HisparseLoadParams& p, const Request& request,
                                       const i32 (&tokens)[S::kColumnsPerThread]) {
  if (!request.warp_writes()) return;
  const i32 length = static_cast<i32>(larger<i64>(request.length, 0));
  JITNEY_UNROLL
  for (int i = 0; i < S::kColumnsPerThread; ++i) {
    if (!S::has_column(i)) continue;
    const bool present = S::column(i) % S::kColumnsPerQuery < length && in_range(tokens[i], length);
    S::at(p.results, request.index, i) = present ? p.device_rows[request.state_row][tokens[i]] : -1;
  }
  if (thread_index() == 0 && p.plan.counts.data != nullptr) p.plan.counts[request.index] = 0;
}

template <class S, class PoolRows>
JITNEY_DEVICE void serve_long_request(const HisparseLoadParams& p, const Request& request,
                                      Shared<S>& shared,
                                      const i32 (&tokens)[S::kColumnsPerThread]) {
  Resolver<S> resolver(p, request, shared, tokens);
  resolver.fetch_state();
  resolver.publish_tokens();
  sync_block();  // the table is clear, and any column's token can be compared
  resolver.hash_tokens();
  sync_block();  // the table is complete
  resolver.find_hits();
  sync_block();  // every hit is marked, and the table's memory is free for the misses
  resolver.rank_misses_and_spares();
  cluster_arrive();  // this block has used all that it read of the tags and the LRU order
  resolver.pair_misses_with_spares();
  sync_block();    // every miss has its slot and its host row
  cluster_wait();  // no block still reads the state that is now overwritten

  if (request.warp_writes()) {
    resolver.write_lru();
    resolver.write_columns();
    if (thread_index() == 0) resolver.write_totals();
  }
  MissCopier<S, PoolRows>(p, request, shared, resolver.placed_misses()).run();
}

}  // namespace load

template <int kTopK, int kSlots, int kRowBytes, Layout kLayout, int kQueries>
JITNEY_KERNEL((load::Sizes<kTopK, kSlots, kQueries>::kThreads))
hisparse_load(const __grid_constant__ HisparseLoadParams p) {
  using S = load::Sizes<kTopK, kSlots, kQueries>;
  static_assert(sizeof(load::Shared<S>) <= LoadGeometry{S::kColumns, kSlots}.shared_bytes());
  auto& shared = shared_memory<load::Shared<S>>();
  const int blocks = 1 << p.cluster_bits;
  const int index = block_index() >> p.cluster_bits;

  load::TokenTable<S>{shared}.clear();
  follow_previous_kernel();

  // All of the batch row is read before any of it is used, to pay for one trip to memory.
  const i64 state_row = p.state_rows[index];
  const i64 length = p.lengths[index];
  const i32 real_requests = p.real_requests != nullptr ? *p.real_requests : index + 1;
  i32 tokens[S::kColumnsPerThread];
  JITNEY_UNROLL
  for (int i = 0; i < S::kColumnsPerThread; ++i) {
    tokens[i] = S::has_column(i) ? S::at(p.tokens, index, i) : -1;
  }

  const bool padded = index >= real_requests || !in_range(state_row, p.state_row_count);
  const load::Request request{.index = index,
                              .rank = block_index() & (blocks - 1),
                              .blocks = blocks,
                              .state_row = state_row,
                              .length = padded ? 0 : length};
  if (request.length <= kSlots) {
    load::serve_short_request<S>(p, request, tokens);
  } else {
    load::serve_long_request<S, Rows<kLayout, kRowBytes>>(p, request, shared, tokens);
  }
}

}  // namespace jitney::kernels
