// The one routine that moves KV rows, for every layout and in either direction.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/device/pools.cuh"

namespace jitney::kernels {

/// Copies rows with teams of `kLanes` neighbouring lanes. Smaller teams keep more rows in flight.
template <Layout kLayout, int kRowBytes, int kLanes = kWarpSize>
class RowCopier {
 public:
  static constexpr int kTeamLanes = kLanes;

  /// Copies a row. Its accesses line up with the destination, which suits writes to the host.
  JITNEY_DEVICE static void copy(const Pool<u8>& from, i64 from_row, const Pool<u8>& to,
                                 i64 to_row) {
    copy_row(from, from_row, to, to_row, to[to_row], true);
  }

  /// Makes one pass's copies for a miss. The reads do not depend on `to_row`, so they are under
  /// way while the caller's lookup of it is. If it is outside its pool, nothing is stored.
  JITNEY_DEVICE static void swap_in(const SwapPools& pools, int pass, i32 from_row, i32 to_row) {
    const int pair = pass & (pools.pairs - 1);
    const int layer = pass >> (pools.pairs - 1);
    const Pool<const u8> host = pools.host[pair][layer];
    const Pool<u8> device = pools.device[pair][layer];
    const bool store = in_range(to_row, pools.device_rows);
    if (kLayout == Layout::dsv4 || pools.layers_in_a_pass == 1) {
      copy_row(host, from_row, device, to_row, host[from_row], store);
      return;
    }
    u8* const to = device[to_row];
    const i64 gap = pools.device[pair].layer_stride - kRowBytes;
    copy_bytes<kMostLoads>(host[from_row], pools.layers_in_a_pass * kRowBytes, host[from_row],
                           store,
                           [=](u32 offset) { return to + offset + offset / kRowBytes * gap; });
  }

 private:
  static constexpr int kBytes = kLayout == Layout::dsv4 ? kDsv4ValueBytes : kRowBytes;
  static constexpr int kWord = word_bytes_for(kBytes);
  static constexpr int kLine = 128;
  static constexpr int kRound = kLanes * kWord;
  static constexpr int kMostLoads = 6;

  JITNEY_DEVICE static int team_lane() { return thread_index() & (kLanes - 1); }

  template <class Byte>
  JITNEY_DEVICE static void copy_row(const Pool<Byte>& from, i64 from_row, const Pool<u8>& to,
                                     i64 to_row, const u8* line_up_with, bool store) {
    using Scales = Word<kDsv4ScaleBytes>;
    Scales scales;
    if constexpr (kLayout == Layout::dsv4)
      scales = load_once<sizeof scales>(from.dsv4_scales(from_row));
    constexpr int kLoads = smaller(ceil_div(kBytes + kLine - kWord, kRound), int{kMostLoads});
    u8* const values = to[to_row];
    copy_bytes<kLoads>(from[from_row], kBytes, line_up_with, store,
                       [=](u32 offset) { return values + offset; });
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

/// Deals `passes` passes over `count` items to `teams` teams, and runs team `team`'s share.
template <class Work>
JITNEY_DEVICE void for_each_in_passes(int passes, int count, int team, int teams, Work work) {
  int item = team;
  for (int pass = 0; pass < passes; ++pass, item -= count) {
    for (; item < count; item += teams) work(pass, item);
  }
}

}  // namespace jitney::kernels
