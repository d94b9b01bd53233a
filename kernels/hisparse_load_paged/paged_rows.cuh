// Finds a request's rows by block tables, and writes its outputs. The resolver is given host rows
// in place of tokens, and -1 for a column that needs no slot.
#pragma once

#include "kernels/hisparse_load_paged/ragged_queries.cuh"

namespace jitney::kernels::paged {

template <class S>
class PagedRows {
 public:
  JITNEY_DEVICE PagedRows(const HisparseLoadPagedParams& p, Queries queries, PagedTally& tally)
      : p_(p), queries_(queries), tally_(tally) {}

  /// A miss's host read would otherwise wait for its slot's block to come from memory.
  JITNEY_DEVICE void prefetch_slot_blocks() const {
    if (S::has_position(0)) prefetch(&slot_block(S::position(0)));
  }

  /// Replaces each token by its host row, unless its page is resident or it has none. Those columns
  /// are settled, and get their results here if this warp `writes`.
  JITNEY_DEVICE void look_up_pages(i32 (&tokens)[S::kColumnsPerThread], bool writes) const {
    i32 host_blocks[S::kColumnsPerThread];
    i32 resident_blocks[S::kColumnsPerThread];
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (!is_selected(i) || queries_.padded) tokens[i] = -1;
      host_blocks[i] = block_of(p_.host_pages, queries_.request, tokens[i]);
      resident_blocks[i] = block_of(p_.resident_pages, queries_.state_row, tokens[i]);
    }
    u32 on_host = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const i32 resident_row = row_in(resident_blocks[i], tokens[i], p_.pools.device_rows);
      const bool is_padding = tokens[i] == kPadding;
      tokens[i] = resident_row < 0 ? row_in(host_blocks[i], tokens[i], p_.pools.host_rows) : -1;
      // A resident block outside the pool is bad data even where the host's copy stands in.
      if (resident_row < 0 && !is_padding && (tokens[i] < 0 || resident_blocks[i] > 0))
        p_.faults.record(Fault::page);
      on_host += is_tagged(tokens[i]) ? 1 : 0;
      if (is_tagged(tokens[i]) || !is_selected(i)) continue;
      if (resident_row < 0) atomic_add(&tally_.absent[query_of<S>(i)], 1);
      if (writes) write_both_numberings(i, resident_row);
    }
    on_host = warp_sum(on_host);
    if (lane_index() == 0) atomic_add(&tally_.on_host, on_host);
  }

  /// For a thread that writes, once the tally is complete.
  JITNEY_DEVICE void write_valid_counts() const {
    if (p_.valid_counts.data == nullptr || thread_index() >= queries_.count) return;
    p_.valid_counts[queries_.first + thread_index()] =
        S::kColumnsPerQuery - static_cast<i32>(tally_.absent[thread_index()]);
  }

  /// Stands in for the resolver's writes. Each token that needs a slot is an overflow.
  JITNEY_DEVICE void finish_without_slots(const i32 (&host_rows)[S::kColumnsPerThread]) {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) write_result(i, host_rows[i], -1);
    if (overflows_ != 0 && p_.overflows == nullptr) p_.faults.record(Fault::no_slot);
    write_overflows_and_plan_counts(0);
  }

  // What the resolver asks.

  JITNEY_DEVICE static bool is_valid(i32 host_row) { return host_row >= 0; }
  JITNEY_DEVICE static bool is_tagged(i32 host_row) { return host_row >= 0; }
  JITNEY_DEVICE static load::Place place_of_untagged(i32 /*host_row*/) { return load::kNowhere; }
  JITNEY_DEVICE static i64 host_row(u32 host_row) { return host_row; }

  [[nodiscard]] JITNEY_DEVICE i32 device_row(u32 slot) const {
    const i32 block = slot_block(slot);
    return in_range(block, p_.pools.device_rows >> p_.page_bits) ? row_of(block, slot) : -1;
  }

  JITNEY_DEVICE void write_result(int i, i32 host_row, i32 row) {
    if (!is_tagged(host_row)) return;
    write_both_numberings(i, row);
    overflows_ += row < 0 ? 1 : 0;
  }

  JITNEY_DEVICE void report(int /*i*/, i32 /*host_row*/, Fault fault, bool /*dropped*/) const {
    if (p_.overflows == nullptr) p_.faults.record(fault);
  }

  JITNEY_DEVICE void write_plan_entry(u32 miss, i32 host_row, i32 device_row) const {
    if (p_.plan.counts.data == nullptr) return;
    const int row = queries_.first + miss / S::kColumnsPerQuery;
    p_.plan.sources[row][miss % S::kColumnsPerQuery] = host_row;
    p_.plan.destinations[row][miss % S::kColumnsPerQuery] = device_row;
  }

  JITNEY_DEVICE void write_totals(const load::Ranks& ranks, u32 /*invalid*/) const {
    write_overflows_and_plan_counts(ranks.placed());
    if (p_.counters == nullptr || thread_index() != 0) return;
    atomic_add(&p_.counters->hits, tally_.on_host - ranks.misses);
    atomic_add(&p_.counters->misses, ranks.placed());
  }

 private:
  [[nodiscard]] JITNEY_DEVICE bool is_selected(int i) const {
    return S::kQueries == 1 ? S::has_column(i) : query_of<S>(i) < queries_.count;
  }

  [[nodiscard]] JITNEY_DEVICE i32 block_of(const BlockTable& table, u32 row, i32 token) const {
    const i32 page = token >> p_.page_bits;
    return in_range(page, table.pages) ? table.blocks[row][static_cast<u32>(page)] : 0;
  }

  [[nodiscard]] JITNEY_DEVICE const i32& slot_block(u32 slot) const {
    return p_.slot_blocks[queries_.request][slot >> p_.page_bits];
  }

  /// -1 for block 0, which stands for none, and for one outside the pool.
  [[nodiscard]] JITNEY_DEVICE i32 row_in(i32 block, i32 token, i32 pool_rows) const {
    return block > 0 && block < pool_rows >> p_.page_bits ? row_of(block, token) : -1;
  }

  [[nodiscard]] JITNEY_DEVICE i32 row_of(i32 block, u32 position) const {
    return block << p_.page_bits | offset_of(position);
  }
  [[nodiscard]] JITNEY_DEVICE i32 offset_of(u32 position) const {
    return static_cast<i32>(position & ((1U << p_.page_bits) - 1));
  }

  JITNEY_DEVICE void write_overflows_and_plan_counts(int misses) const {
    if (p_.overflows != nullptr && overflows_ != 0) atomic_add(p_.overflows, overflows_);
    if (p_.plan.counts.data == nullptr || thread_index() >= queries_.count) return;
    const int left = misses - thread_index() * S::kColumnsPerQuery;
    p_.plan.counts[queries_.first + thread_index()] =
        larger(smaller(left, int{S::kColumnsPerQuery}), 0);
  }

  JITNEY_DEVICE void write_both_numberings(int i, i32 row) const {
    S::at(p_.results, queries_.first, i) = row;
    if (p_.strided_results.data == nullptr) return;
    S::at(p_.strided_results, queries_.first, i) =
        row < 0 ? -1 : (row >> p_.page_bits) * p_.page_stride + offset_of(row);
  }

  const HisparseLoadPagedParams& p_;
  Queries queries_;
  PagedTally& tally_;
  u32 overflows_ = 0;
};

}  // namespace jitney::kernels::paged
