// The slots past H, where the caller keeps the drafts and the newest tokens. They serve only a
// query's last E tokens, so each query gets a small table by distance from its end.
#pragma once

#include "kernels/hisparse_load_drafts/block_state.cuh"

namespace jitney::kernels::drafts {

template <class S>
JITNEY_DEVICE i32 length_of(const Params& p, int request, int query) {
  const i64 length = p.lengths[i64{request} * S::kQueries + query];
  return static_cast<i32>(smaller<i64>(larger<i64>(length, 0), kMaxI32));
}

template <class S>
class ExtraSlots {
 public:
  JITNEY_DEVICE ExtraSlots(const Params& p, Shared<S>& shared) : p_(p), shared_(shared) {}

  JITNEY_DEVICE void clear() const {
    for (int item = thread_index(); item < S::kQueries * kMost; item += S::kThreads)
      shared_.extra_slots[item / kMost][item % kMost] = kMost;
  }

  JITNEY_DEVICE void index(const Request& request) const {
    for (int item = thread_index(); item < S::kQueries * kMost; item += S::kThreads) {
      const int query = item / kMost;
      const int extra = item % kMost;
      if (extra >= p_.extra_slots) continue;
      const i32 tag = request.tags[S::kSlots + extra];
      const i32 row = request.device_rows[S::kSlots + extra];
      const i32 length = length_of<S>(p_, request.index, query);
      if (query == 0) shared_.extra_rows[extra] = row;
      if (is_recent(tag, length) && in_range(row, p_.device_pool_rows))
        atomic_min(&shared_.extra_slots[query][length - 1 - tag], extra);
    }
  }

  /// The row of the first extra slot that holds a token of this thread's query, or -1.
  [[nodiscard]] JITNEY_DEVICE i32 row_of(i32 token, i32 length) const {
    if (!is_recent(token, length)) return -1;
    const u32 extra = shared_.extra_slots[S::query()][length - 1 - token];
    return extra != kMost ? shared_.extra_rows[extra] : -1;
  }

 private:
  static constexpr int kMost = Params::kMostExtraSlots;

  [[nodiscard]] JITNEY_DEVICE bool is_recent(i32 token, i32 length) const {
    return in_range(token, length) && token >= length - p_.extra_slots;
  }

  const Params& p_;
  Shared<S>& shared_;
};

}  // namespace jitney::kernels::drafts
