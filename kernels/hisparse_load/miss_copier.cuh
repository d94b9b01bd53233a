// Copies a block's share of its request's misses from the host.
#pragma once

#include "kernels/device/row_copy.cuh"
#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

template <class S, class PoolRows>
class MissCopier {
 public:
  JITNEY_DEVICE MissCopier(const HisparseLoadParams& p, const Request& request, Shared<S>& shared,
                           int misses)
      : p_(p),
        request_(request),
        shared_(shared),
        share_((misses + request.blocks - 1 - request.rank) >> p.cluster_bits) {}

  JITNEY_DEVICE void run() const {
    const bool sorted = p_.translation_bound && share_ * p_.pools.pairs > S::kWarps;
    if (sorted) sort_by_host_page();

    // The warp after a writing one goes first, so that a few misses never wait for the writes.
    const int turn = (warp_index() - request_.rank - 1) & (S::kWarps - 1);
    for (int task = turn; task < share_ * p_.pools.pairs; task += S::kWarps) {
      const int pair = task < share_ ? 0 : 1;
      const int position = task - pair * share_;
      copy(sorted ? shared_.misses.copy_order[position] : miss_at(position), pair);
    }
  }

 private:
  static constexpr u64 kHostPageBytes = 2 << 20;

  [[nodiscard]] JITNEY_DEVICE int miss_at(int position) const {
    return position * request_.blocks + request_.rank;
  }

  JITNEY_DEVICE void copy(int miss, int pair) const {
    const i32 from = shared_.misses.host_row[miss];
    if (from < 0) return;
    const i32 to = request_.device_rows[shared_.misses.slot[miss]];
    PoolRows::copy(p_.pools.host[pair], from, p_.pools.device[pair], static_cast<u32>(to),
                   in_range(to, p_.pools.device_rows));
  }

  /// A large batch is bound by address translation, not by the link. When every block sweeps the
  /// host's pages in the same order, rows that share a page are read together and translated once.
  /// A counting sort on the page number's low bits is enough for that.
  JITNEY_DEVICE void sort_by_host_page() const {
    u32(&counts)[S::kThreads] = shared_.misses.page_counts;
    const auto count_for = [&](int position) -> u32& {
      const u32 row = shared_.misses.host_row[miss_at(position)];
      return counts[PoolRows::offset(row) / kHostPageBytes % S::kThreads];
    };

    counts[thread_index()] = 0;
    sync_block();  // the counts are clear
    for (int position = thread_index(); position < share_; position += S::kThreads) {
      atomic_add(&count_for(position), 1);
    }
    sync_block();  // the counts are complete
    counts[thread_index()] = block_prefix_sum(counts[thread_index()], shared_.warp_sums).before;
    sync_block();  // each count has become its page's first position
    for (int position = thread_index(); position < share_; position += S::kThreads) {
      shared_.misses.copy_order[atomic_add(&count_for(position), 1)] =
          static_cast<u16>(miss_at(position));
    }
    sync_block();  // the order is complete
  }

  const HisparseLoadParams& p_;
  const Request& request_;
  Shared<S>& shared_;
  int share_;
};

}  // namespace jitney::kernels::load
