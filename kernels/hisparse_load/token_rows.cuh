// Finds a request's rows in tables with an entry for each token and slot, and writes its outputs.
#pragma once

#include "kernels/hisparse_load/totals.cuh"

namespace jitney::kernels::load {

template <class S, class Selection>
class TokenRows {
 public:
  JITNEY_DEVICE TokenRows(const HisparseLoadParams& p, const Request& request)
      : p_(p),
        request_(request),
        token_limit_(smaller(request.length, p.host_rows_width)),
        first_untagged_(
            smaller(larger(int{S::kSlots}, request.length - S::kQueries), token_limit_)) {}

  [[nodiscard]] JITNEY_DEVICE bool is_valid(i32 token) const {
    return in_range(token, token_limit_);
  }
  [[nodiscard]] JITNEY_DEVICE bool is_tagged(i32 token) const {
    return in_range(token, first_untagged_);
  }
  /// The newest tokens have slots of their own, past the others.
  [[nodiscard]] JITNEY_DEVICE Place place_of_untagged(i32 token) const {
    return is_valid(token) ? S::kSlots + (token - first_untagged_) : kNowhere;
  }

  [[nodiscard]] JITNEY_DEVICE i64 host_row(u32 token) const { return request_.host_rows[token]; }
  [[nodiscard]] JITNEY_DEVICE i32 device_row(u32 slot) const { return request_.device_rows[slot]; }

  JITNEY_DEVICE void write_result(int i, i32 /*token*/, i32 row) const {
    S::at(p_.results, request_.index, i) = row;
  }

  /// `dropped`: the result is -1, and the counters count it.
  JITNEY_DEVICE void report(int i, i32 token, Fault fault, bool dropped) const {
    if (token >= request_.length && Selection::is_padding(i, token, request_.length)) return;
    if (!dropped || !p_.counts_instead) p_.faults.record(fault);
  }

  JITNEY_DEVICE void write_plan_entry(int miss, i32 host_row, i32 device_row) const {
    if (p_.plan.counts.data == nullptr) return;
    p_.plan.sources[request_.index][miss] = host_row;
    p_.plan.destinations[request_.index][miss] = device_row;
  }

  JITNEY_DEVICE void write_totals(const Ranks& ranks, u32 invalid) const {
    if (thread_index() == 0 && p_.plan.counts.data != nullptr)
      p_.plan.counts[request_.index] = ranks.placed();
    if (p_.counters != nullptr) add_totals(*p_.counters, S::kSlots, ranks, invalid);
  }

 private:
  const HisparseLoadParams& p_;
  const Request& request_;
  i32 token_limit_;
  i32 first_untagged_;
};

}  // namespace jitney::kernels::load
