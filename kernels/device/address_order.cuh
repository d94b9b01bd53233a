// Scattered reads of the host's memory are bound by address translation, not by the link. When all
// blocks sweep a pool in the same direction, rows that lie close share their translations.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/device/pools.cuh"

namespace jitney::kernels {

/// A finer order gains nothing.
inline constexpr u64 kOrderGranuleBytes = 2 << 20;

/// The block fills `order` with 0 to `count` - 1, by where `row_of(item)` lies in `pool`. It is a
/// counting sort on the low bits of the granule's number, and begins and ends with a barrier.
template <int kThreads, class RowOf>
JITNEY_DEVICE void order_by_address(const Pool<const u8>& pool, int count, RowOf row_of, u16* order,
                                    u32 (&counts)[kThreads], u32 (&scratch)[kThreads / kWarpSize]) {
  const auto count_for = [&](int item) -> u32& {
    return counts[static_cast<u64>((row_of(item) >> pool.page_bits) * pool.page_stride) /
                  kOrderGranuleBytes % kThreads];
  };

  counts[thread_index()] = 0;
  sync_block();  // the counts are clear, and the rows can be read
  for (int item = thread_index(); item < count; item += kThreads) atomic_add(&count_for(item), 1);
  sync_block();  // the counts are complete
  counts[thread_index()] = block_prefix_sum(counts[thread_index()], scratch).before;
  sync_block();  // each count has become its granule's first position
  for (int item = thread_index(); item < count; item += kThreads) {
    order[atomic_add(&count_for(item), 1)] = static_cast<u16>(item);
  }
  sync_block();  // the order is complete
}

}  // namespace jitney::kernels
