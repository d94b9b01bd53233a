// Finds a tagged request's rows in the ledger, and writes its outputs.
#pragma once

#include "kernels/hisparse_load/selections.cuh"
#include "kernels/hisparse_load/totals.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels::kv {

template <class S>
class LedgerRows {
 public:
  JITNEY_DEVICE LedgerRows(const LoadParams& p, const StepRow& row, int index)
      : p_(p), row_(row), index_(index) {
    if (thread_index() == 0) prefetch(p.ledger.extents[row.request]);
  }

  [[nodiscard]] JITNEY_DEVICE bool is_valid(i32 token) const {
    return in_range(token, row_.length);
  }
  [[nodiscard]] JITNEY_DEVICE bool is_tagged(i32 token) const {
    return in_range(token, row_.first_new);
  }
  /// The new tokens' rows count as slots past all others.
  [[nodiscard]] JITNEY_DEVICE load::Place place_of_untagged(i32 token) const {
    return is_valid(token) ? kMostSlots + (token - row_.first_new) : load::kNowhere;
  }

  [[nodiscard]] JITNEY_DEVICE i64 host_row(i32 token) const {
    return p_.ledger.host_row(row_.request, token);
  }
  [[nodiscard]] JITNEY_DEVICE i32 device_row(i32 slot) const {
    return slot < kMostSlots ? p_.ledger.slot_row(row_.request, slot)
                             : p_.ledger.newest_row(row_.request, slot - kMostSlots);
  }

  JITNEY_DEVICE void write_result(int i, i32 /*token*/, i32 row) const {
    S::at(p_.results, index_, i) = row;
  }

  JITNEY_DEVICE void report(int i, i32 token, Fault fault, bool /*dropped*/) const {
    if (!load::TokenSelection<S>::is_padding(i, token, row_.length)) p_.faults.record(fault);
  }

  JITNEY_DEVICE void write_plan_entry(int miss, i32 host_row, i32 device_row) const {
    p_.plan.sources[index_][miss] = host_row;
    p_.plan.destinations[index_][miss] = device_row;
  }

  JITNEY_DEVICE void write_totals(const load::Ranks& ranks, u32 invalid) const {
    if (thread_index() == 0) p_.plan.counts[index_] = ranks.placed();
    load::add_totals(p_.counters[p_.group], row_.slots, ranks, invalid);
    load::add_totals(p_.counters[p_.ledger.groups], row_.slots, ranks, invalid);
  }

 private:
  const LoadParams& p_;
  const StepRow& row_;
  int index_;
};

}  // namespace jitney::kernels::kv
