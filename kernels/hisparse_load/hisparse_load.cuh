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
    S::at(p.results, request.index, i) = present ? request.device_rows[tokens[i]] : -1;
  }
  if (thread_index() == 0 && p.plan.counts.data != nullptr) p.plan.counts[request.index] = 0;
}

template <class S, class PoolRows>
JITNEY_DEVICE void serve_long_request(const HisparseLoadParams& p, const Request& request,
                                      Shared<S>& shared,
                                      const i32 (&tokens)[S::kColumnsPerThread]) {
  Resolver<S> resolver(p, request, shared, tokens);
  resolver.fetch_state();
  resolver.classify_tokens();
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

  if (request.warp_writes()) resolver.write_results_and_state();
  MissCopier<S, PoolRows>(p, request, shared, resolver.placed_misses()).run();
}

}  // namespace load

template <int kTopK, int kSlots, int kRowBytes, Layout kLayout, int kQueries>
JITNEY_KERNEL((load::Sizes<kTopK, kSlots, kQueries>::kThreads), 1)
hisparse_load(const __grid_constant__ HisparseLoadParams p) {
  using S = load::Sizes<kTopK, kSlots, kQueries>;
  static_assert(sizeof(load::Shared<S>) <= LoadGeometry{S::kColumns, kSlots}.shared_bytes());
  auto& shared = shared_memory<load::Shared<S>>();
  const int blocks = 1 << p.cluster_bits;
  const int index = block_index() >> p.cluster_bits;

  // The batch row costs one trip to memory: its addresses are ready when the wait ends, and the
  // table is cleared while its loads are under way.
  const void* own_state_row = settled(p.state_rows.address_of(index));
  const void* own_length = settled(p.lengths.address_of(index));
  const i32* own_tokens[S::kColumnsPerThread];
  JITNEY_UNROLL
  for (int i = 0; i < S::kColumnsPerThread; ++i)
    own_tokens[i] = settled(&S::at(p.tokens, index, i));
  follow_previous_kernel();
  const i64 state_row = p.state_rows.read(own_state_row);
  const i64 length = p.lengths.read(own_length);
  const i32 real_requests = p.real_requests != nullptr ? *p.real_requests : index + 1;
  i32 tokens[S::kColumnsPerThread];
  JITNEY_UNROLL
  for (int i = 0; i < S::kColumnsPerThread; ++i) tokens[i] = S::has_column(i) ? *own_tokens[i] : -1;
  load::TokenTable<S>{shared}.clear();

  const bool padded = index >= real_requests || !in_range(state_row, i64{p.state_row_count});
  const u32 row = static_cast<u32>(state_row);
  const load::Request request{.index = index,
                              .rank = block_index() & (blocks - 1),
                              .blocks = blocks,
                              .length = padded ? 0 : length,
                              .tags = settled(p.tags[row]),
                              .lru = settled(p.lru[row]),
                              .device_rows = settled(p.device_rows[row]),
                              .host_rows = settled(p.host_rows[row])};
  if (request.length <= kSlots) {
    load::serve_short_request<S>(p, request, tokens);
  } else {
    load::serve_long_request<S, Rows<kLayout, kRowBytes>>(p, request, shared, tokens);
  }
}

}  // namespace jitney::kernels
