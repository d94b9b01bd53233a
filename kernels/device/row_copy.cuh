// The one routine that moves KV rows, for every layout and in either direction.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/device/formats.cuh"

namespace jitney::kernels {

/// The warp copies `kBytes` bytes, or with `store` false only reads them.
///
/// A read from the host takes microseconds, so all loads are issued before the first store. Lanes
/// line up with the source's 128-byte lines, so that no line is asked for in two requests.
template <int kBytes>
JITNEY_DEVICE void copy_bytes(const u8* from, u8* to, bool store) {
  constexpr int kWord = word_bytes_for(kBytes);
  constexpr int kLine = 128;
  constexpr int kRound = kWarpSize * kWord;
  constexpr int kLoads = smaller(ceil_div(kBytes + kLine - kWord, kRound), 5);

  const int lead = static_cast<int>(reinterpret_cast<u64>(from) % kLine);
  for (int pass = 0; pass < kBytes + kLine - kWord; pass += kLoads * kRound) {
    const int first = pass + lane_index() * kWord - lead;
    Word<kWord> words[kLoads];
    JITNEY_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const int offset = first + i * kRound;
      if (in_range(offset, kBytes)) words[i] = load_once<kWord>(from + offset);
    }
    JITNEY_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const int offset = first + i * kRound;
      if (store && in_range(offset, kBytes))
        *reinterpret_cast<Word<kWord>*>(to + offset) = words[i];
    }
  }
}

template <Layout kLayout, int kRowBytes>
struct Rows {
  /// Where a row starts in its pool.
  JITNEY_DEVICE static u64 offset(u64 row) {
    return kLayout == Layout::dsv4 ? Dsv4Pages::values_at(row, kDsv4PageStride) : row * kRowBytes;
  }

  /// The warp copies one row. The read does not depend on `to_row` or `store`, so it is under way
  /// while the caller's lookup of those is.
  JITNEY_DEVICE static void copy(const u8* from_pool, u64 from_row, u8* to_pool, u64 to_row,
                                 bool store = true) {
    if constexpr (kLayout == Layout::linear) {
      copy_bytes<kRowBytes>(from_pool + offset(from_row), to_pool + offset(to_row), store);
    } else {
      using Scales = Word<Dsv4Pages::kScaleBytes>;
      const auto scales_at = [](u64 row) { return Dsv4Pages::scales_at(row, kDsv4PageStride); };
      const Scales scales = load_once<sizeof(Scales)>(from_pool + scales_at(from_row));
      copy_bytes<Dsv4Pages::kValueBytes>(from_pool + offset(from_row), to_pool + offset(to_row),
                                         store);
      if (store && lane_index() == 0)
        *reinterpret_cast<Scales*>(to_pool + scales_at(to_row)) = scales;
    }
  }
};

}  // namespace jitney::kernels
