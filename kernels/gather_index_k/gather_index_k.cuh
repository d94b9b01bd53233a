// Copies sequences out of the indexer's paged cache into dense rows. Each lane finds one token, and
// then the warp moves all 32 together, which keeps 4 KiB of loads in flight for each warp.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/gather_index_k/params.cuh"

namespace jitney::kernels {
namespace gather {

inline constexpr i64 kBadPage = -1;     // the row becomes zeros
inline constexpr i64 kNoSequence = -2;  // the row is left alone

/// The place in the cache of the token for output row `row`.
template <int kPageSize>
JITNEY_DEVICE i64 locate(const GatherIndexKParams& p, i64 row) {
  if (row >= p.tokens || row >= p.cu_seq_lens[p.sequences]) return kNoSequence;

  i32 sequence = 0;  // the last one that starts at or before the row
  for (i32 left = p.sequences; left > 1; left -= left / 2) {
    if (p.cu_seq_lens[sequence + left / 2] <= row) sequence += left / 2;
  }
  const i64 position = row - p.cu_seq_lens[sequence];
  if (position < 0) return kNoSequence;
  if (position / kPageSize >= p.table_width) return kBadPage;
  const i64 page = p.block_table[sequence][position / kPageSize];
  return in_range(page, p.page_count) ? page * kPageSize + position % kPageSize : kBadPage;
}

}  // namespace gather

template <int kPageSize>
JITNEY_KERNEL(GatherIndexKParams::kThreads)
gather_index_k(const __grid_constant__ GatherIndexKParams p) {
  using Pages = IndexPages<kPageSize>;
  constexpr int kWord = word_bytes_for(kPageSize * kIndexTokenBytes);
  constexpr int kLanesPerKey = kIndexKeyValues / kWord;
  constexpr int kKeysPerRound = kWarpSize / kLanesPerKey;
  constexpr int kRounds = kWarpSize / kKeysPerRound;

  const i64 first_row =
      i64{block_index()} * GatherIndexKParams::kThreads + warp_index() * kWarpSize;
  const int offset = lane_index() % kLanesPerKey * kWord;
  const auto key_in = [](int round) { return round * kKeysPerRound + lane_index() / kLanesPerKey; };

  wait_for_previous_kernel();
  const i64 location = gather::locate<kPageSize>(p, first_row + lane_index());
  const u32 wanted = ballot(location != gather::kNoSequence);
  if (location == gather::kBadPage) p.faults.record(Fault::page);
  if (first_row == 0 && p.cu_seq_lens[p.sequences] > p.tokens) p.faults.record(Fault::count);

  Word<kWord> words[kRounds] = {};
  JITNEY_UNROLL
  for (int round = 0; round < kRounds; ++round) {
    const i64 source = from_lane(location, key_in(round));
    if (source < 0) continue;
    words[round] =
        load_once<kWord>(p.pages.data + Pages::values_at(source, p.pages.stride) + offset);
  }
  Word<4> scale = {};
  if (location >= 0)
    scale = load_once<4>(p.pages.data + Pages::scales_at(location, p.pages.stride));

  JITNEY_UNROLL
  for (int round = 0; round < kRounds; ++round) {
    if ((wanted >> key_in(round) & 1) == 0) continue;
    *reinterpret_cast<Word<kWord>*>(p.keys[first_row + key_in(round)] + offset) = words[round];
  }
  if (location != gather::kNoSequence) {
    *reinterpret_cast<Word<4>*>(p.scales[first_row + lane_index()]) = scale;
  }
}

}  // namespace jitney::kernels
