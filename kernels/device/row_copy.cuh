// The one routine that moves KV rows, for every layout and in either direction.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/device/pools.cuh"

namespace jitney::kernels {

/// A row to swap in. It is skipped if `host` is negative, or `device` outside its pool.
struct Swap {
  i32 host;
  i32 device;
};

/// Copies rows with teams of neighbouring lanes. Half a warp serves a short row, so that an SM
/// still has enough bytes in flight.
template <Layout kLayout, int kRowBytes, int kLanes = kRowBytes <= 256 ? kWarpSize / 2 : kWarpSize>
class RowCopier {
 public:
  static constexpr int kTeamLanes = kLanes;

  /// Copies a row. Its accesses line up with the destination, which suits writes to the host.
  JITNEY_DEVICE static void copy(const Pool<u8>& from, i64 from_row, const Pool<u8>& to,
                                 i64 to_row) {
    copy_row(from, from_row, to, to_row, to[to_row], true);
  }

  /// Team `team` of `teams` makes its share of the swaps `swap_at(0)` to `swap_at(count - 1)`, in
  /// every pass. A host read does not wait for its swap's device row, which may still be loading.
  template <class SwapAt>
  JITNEY_DEVICE static void swap_in(const SwapPools& pools, int count, int team, int teams,
                                    SwapAt swap_at) {
    if (kLayout == Layout::dsv4 || pools.layers_in_a_pass == 1) {
      for_each_swap(pools.passes, count, team, teams, swap_at, [&](u32 pass, u32 from, u32 to) {
        const u32 pair = pass & (pools.pairs - 1);
        const u32 layer = pass >> (pools.pairs - 1);
        const Pool<const u8> host = pools.host[pair][layer];
        copy_row(host, from, pools.device[pair][layer], to, host[from],
                 in_range(static_cast<i32>(to), pools.device_rows));
      });
      return;
    }
    for_each_swap(pools.passes, count, team, teams, swap_at, [&](u32 pair, u32 from, u32 to) {
      const u8* const rows = pools.host[pair].first[from];
      const PoolStack<u8>& device = pools.device[pair];
      copy_bytes<kMostLoads>(rows, pools.layers_in_a_pass * kRowBytes, rows,
                             in_range(static_cast<i32>(to), pools.device_rows), [&](u32 offset) {
                               return device[offset / kRowBytes][to] + offset % kRowBytes;
                             });
    });
  }

 private:
  static constexpr int kBytes = kLayout == Layout::dsv4 ? kDsv4ValueBytes : kRowBytes;
  static constexpr int kWord = word_bytes_for(kBytes);
  static constexpr int kLine = 128;
  static constexpr int kRound = kTeamLanes * kWord;
  static constexpr int kMostLoads = 6;

  JITNEY_DEVICE static int team_lane() { return thread_index() & (kTeamLanes - 1); }

  template <class SwapAt, class Copy>
  JITNEY_DEVICE static void for_each_swap(int passes, int count, int team, int teams,
                                          SwapAt swap_at, Copy copy) {
    // A pass goes on with the team at which the one before it ended.
    for (int pass = 0, item = team; pass < passes; ++pass, item -= count) {
      for (; item < count; item += teams) {
        const Swap swap = swap_at(item);
        if (swap.host >= 0) copy(pass, swap.host, swap.device);
      }
    }
  }

  template <class Byte, class Row>
  JITNEY_DEVICE static void copy_row(const Pool<Byte>& from, Row from_row, const Pool<u8>& to,
                                     Row to_row, const u8* line_up_with, bool store) {
    using Scales = Word<kDsv4ScaleBytes>;
    Scales scales;
    if constexpr (kLayout == Layout::dsv4)
      scales = load_once<sizeof scales>(from.dsv4_scales(from_row));
    constexpr int kLoads = smaller(ceil_div(kBytes + kLine - kWord, kRound), int{kMostLoads});
    copy_bytes<kLoads>(from[from_row], kBytes, line_up_with, store,
                       [&](u32 offset) { return to[to_row] + offset; });
    if constexpr (kLayout == Layout::dsv4) {
      if (store && team_lane() == 0) *reinterpret_cast<Scales*>(to.dsv4_scales(to_row)) = scales;
    }
  }

  /// A read from the host takes microseconds, so all loads are issued before the first store. Lanes
  /// line up with the 128-byte lines of one side, so that no line crosses the link in two requests.
  template <int kLoads, class Destination>
  JITNEY_DEVICE static void copy_bytes(const u8* from, int bytes, const u8* line_up_with,
                                       bool store, Destination destination) {
    const int lead = static_cast<int>(reinterpret_cast<u64>(line_up_with) % kLine);
    for (int start = 0; start < bytes + kLine - kWord; start += kLoads * kRound) {
      const int first = start + team_lane() * kWord - lead;
      Word<kWord> words[kLoads];
      JITNEY_UNROLL
      for (int i = 0; i < kLoads; ++i) {
        const int offset = first + i * kRound;
        if (in_range(offset, bytes)) words[i] = load_once<kWord>(from + offset);
      }
      JITNEY_UNROLL
      for (int i = 0; i < kLoads; ++i) {
        const int offset = first + i * kRound;
        if (store && in_range(offset, bytes))
          *reinterpret_cast<Word<kWord>*>(destination(offset)) = words[i];
      }
    }
  }
};

/// For a kernel that leaves most SMs to its neighbours. With 64 rows in flight on each, four SMs
/// fill the link.
template <Layout kLayout, int kRowBytes>
using FewSmsCopier = RowCopier<kLayout, kRowBytes, kWarpSize / 2>;

}  // namespace jitney::kernels
