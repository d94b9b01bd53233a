// How the lanes of a store hold a token's values.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/device/formats.cuh"
#include "kernels/device/store_grid.cuh"

namespace jitney::kernels {

/// One lane's part of a tile that `kLanes` lanes share, in runs of up to 8 values. Neighbouring
/// lanes have neighbouring runs, so they read and write neighbouring bytes.
template <int kValues, int kLanes>
struct TileSlice {
  static constexpr int kCount = kValues / kLanes;
  static constexpr int kRunValues = smaller(int{kCount}, 8);
  static constexpr int kRuns = kCount / kRunValues;

  JITNEY_DEVICE static int run_start(int run) {
    return (run * kLanes + lane_index() % kLanes) * kRunValues;
  }

  JITNEY_DEVICE static bool leads_tile() { return lane_index() % kLanes == 0; }

  template <Scalar kScalar>
  JITNEY_DEVICE static TileSlice load(const u8* tile) {
    constexpr int kScalarBytes = kScalar == Scalar::fp32 ? 4 : 2;
    constexpr int kWordBytes = smaller(kRunValues * kScalarBytes, 16);
    constexpr int kWordValues = kWordBytes / kScalarBytes;
    TileSlice slice;
    JITNEY_UNROLL
    for (int first = 0; first < kCount; first += kWordValues) {
      const int offset = run_start(first / kRunValues) + first % kRunValues;
      const Word<kWordBytes> word = load_in_order<kWordBytes>(tile + offset * kScalarBytes);
      JITNEY_UNROLL
      for (int i = 0; i < kWordValues; ++i) slice.at[first + i] = value_in<kScalar>(word.at, i);
    }
    return slice;
  }

  JITNEY_DEVICE void round_to_bf16() {
    JITNEY_UNROLL
    for (int i = 0; i < kCount; i += 2) {
      const u32 pair = bf16_pair(at[i], at[i + 1]);
      at[i] = value_in<Scalar::bf16>(&pair, 0);
      at[i + 1] = value_in<Scalar::bf16>(&pair, 1);
    }
  }

  /// Stores each value's upper half, so those that were bf16 keep every bit.
  JITNEY_DEVICE void store_bf16(u8* tile) const {
    using Run = Word<kRunValues * kBf16Bytes>;
    JITNEY_UNROLL
    for (int run = 0; run < kRuns; ++run) {
      const float* values = at + run * kRunValues;
      Run pairs;
      JITNEY_UNROLL
      for (int i = 0; i < kRunValues; i += 2) {
        pairs.at[i / 2] = bits_of(values[i]) >> 16 | (bits_of(values[i + 1]) & 0xFFFF0000);
      }
      *reinterpret_cast<Run*>(tile + run_start(run) * kBf16Bytes) = pairs;
    }
  }

  float at[kCount];

 private:
  template <Scalar kScalar>
  JITNEY_DEVICE static float value_in(const u32* words, int i) {
    if constexpr (kScalar == Scalar::fp32) {
      return float_from_bits(words[i]);
    } else if constexpr (kScalar == Scalar::bf16) {
      return float_from_bits(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xFFFF0000);
    } else {
      return float_from_half(static_cast<u16>(words[i / 2] >> i % 2 * 16));
    }
  }
};

/// The tile that this lane helps to store.
struct TileTask {
  i64 token;
  int tile;
  bool spare;  // past the batch. It repeats the last token, because reductions need whole warps

  template <class Grid, int kLanes>
  JITNEY_DEVICE static TileTask in_batch_of(i64 tokens) {
    const u64 thread = u64{kStoreThreads} * static_cast<u32>(block_index()) + thread_index();
    const auto token = static_cast<i64>(thread / kLanes / Grid::kTiles);
    return {smaller(token, tokens - 1), static_cast<int>(thread / kLanes % Grid::kTiles),
            token >= tokens};
  }
};

/// A token's entry in a vector of indices, read in three steps so that nothing waits for it early.
class TokenIndex {
 public:
  /// May precede the wait for the previous kernel.
  JITNEY_DEVICE TokenIndex(const Indices& indices, i64 token)
      : low_at_(computed_once(static_cast<const u32*>(indices.address_of(token)))),
        high_at_(computed_once(low_at_ + (indices.wide ? 1 : 0))),
        sign_shift_(indices.wide ? 0 : 31) {
    prefetch_to_l2(low_at_);
  }

  JITNEY_DEVICE void load() {
    low_ = load_in_order<4>(low_at_).at[0];
    high_ = static_cast<i32>(load_in_order<4>(high_at_).at[0]);
  }

  [[nodiscard]] JITNEY_DEVICE i64 value() const { return i64{high_ >> sign_shift_} << 32 | low_; }

 private:
  const u32* low_at_;
  const u32* high_at_;  // an int32 is read twice, the second time for its sign
  int sign_shift_;
  u32 low_ = 0;
  i32 high_ = 0;
};

}  // namespace jitney::kernels
