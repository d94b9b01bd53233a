// Reads rows into a dense tensor, as they are or as bf16. A warp serves a row. One that is not
// there reads as zeros.
#pragma once

#include "kernels/device/fp8.cuh"
#include "kernels/device/pools.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels {
namespace kv {

JITNEY_DEVICE i32 row_to_read(const ReadParams& p, i64 position) {
  const i64 index = p.indices.data != nullptr ? p.indices[position] : p.first + position;
  if (p.request == kPadding)
    return p.faults.check(index, i64{p.limit}, Fault::source_row) ? static_cast<i32>(index)
                                                                  : kPadding;
  const RequestState& state = p.ledger.requests[p.request];
  const bool broken = state.phase == Phase::broken;
  const i64 stored = broken ? 0 : larger(state.length, p.limit);
  return p.faults.check(index, stored, broken ? Fault::broken_request : Fault::unstored_token)
             ? p.ledger.host_row(p.request, static_cast<i32>(index))
             : kPadding;
}

/// The warp copies `bytes` bytes, or with no source clears them.
template <int kWord>
JITNEY_DEVICE void copy_or_clear(const u8* from, u8* to, int bytes) {
  for (int at = lane_index() * kWord; at < bytes; at += kWarpSize * kWord) {
    *reinterpret_cast<Word<kWord>*>(to + at) =
        from != nullptr ? load_once<kWord>(from + at) : Word<kWord>{};
  }
}

/// Each lane takes 16 values, which share a scale.
template <Layout kLayout>
JITNEY_DEVICE void dequantise(const Pool<u8>& pool, i32 row, int latent_values, u8* to) {
  const int first = 16 * lane_index();
  if (first >= latent_values) return;
  const Word<16> bytes = load_once<16>(pool[row] + first);
  const float scale =
      kLayout == Layout::dsv4
          ? float_from_bits(u32{pool.dsv4_scales(row)[first / Dsv4Grid::kTileValues]} << 23)
          : reinterpret_cast<const float*>(pool[row] + latent_values)[first / MlaGrid::kTileValues];
  Vector<u32, 8> pairs;
  JITNEY_UNROLL
  for (int i = 0; i < 8; ++i) {
    const u32 two = bytes.at[i / 2] >> i % 2 * 16;
    pairs.at[i] = bf16_pair(float_from_e4m3(two) * scale, float_from_e4m3(two >> 8) * scale);
  }
  *reinterpret_cast<Vector<u32, 8>*>(to + first * kBf16Bytes) = pairs;
}

template <int kRowBytes, Layout kLayout>
JITNEY_DEVICE void read_row(const Pool<u8>& pool, i32 row, bool as_bf16, u8* to) {
  constexpr bool kIsDsv4 = kLayout == Layout::dsv4;
  constexpr bool kIsFp8 = kRowBytes < kMlaLatentValues * kBf16Bytes;
  constexpr int kLatent = kIsDsv4 ? kDsv4LatentValues : kMlaLatentValues;
  constexpr int kRopeAt = kIsDsv4 ? kLatent : kLatent + MlaGrid::kTiles * int{sizeof(float)};
  constexpr int kValueBytes = kIsDsv4 ? kDsv4ValueBytes : kRowBytes;
  const bool present = row != kPadding;

  if (!as_bf16 || !kIsFp8) {
    copy_or_clear<word_bytes_for(kRowBytes)>(present ? pool[row] : nullptr, to, kValueBytes);
    if constexpr (kIsDsv4)
      copy_or_clear<8>(present ? pool.dsv4_scales(row) : nullptr, to + kValueBytes, 8);
  } else if (present) {
    dequantise<kLayout>(pool, row, kLatent, to);
    copy_or_clear<16>(pool[row] + kRopeAt, to + kLatent * kBf16Bytes, kValueBytes - kRopeAt);
  } else {
    copy_or_clear<16>(nullptr, to, kLatent * kBf16Bytes + kValueBytes - kRopeAt);
  }
}

}  // namespace kv

template <int kRowBytes, Layout kLayout>
JITNEY_KERNEL(kv::kFewThreads)
kv_read(const __grid_constant__ kv::ReadParams p) {
  const i64 position = i64{block_index()} * (kv::kFewThreads / kWarpSize) + warp_index();
  wait_for_previous_kernel();
  if (position >= p.count) return;
  kv::read_row<kRowBytes, kLayout>(*p.pool, kv::row_to_read(p, position), p.as_bf16,
                                   p.out[position]);
}

}  // namespace jitney::kernels
