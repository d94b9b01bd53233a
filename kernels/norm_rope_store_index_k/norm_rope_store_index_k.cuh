// Normalises an indexer key, rotates it, and stores it. A warp serves a token, and a lane has four
// adjacent values. description.py fixes the order of the floating-point operations.
#pragma once

#include "kernels/device/encodings.cuh"
#include "kernels/device/rope.cuh"
#include "kernels/norm_rope_store_index_k/params.cuh"

namespace jitney::kernels {
namespace indexer {

using Key = TileSlice<kIndexKeyValues, kWarpSize>;

inline constexpr int kAngles = kRopeValues / 2;
inline constexpr int kRopeLanes = kRopeValues / Key::kCount;

JITNEY_DEVICE void layer_norm(Key& key, const Key& weight, const Key& bias, float eps) {
  float sum = 0.0F;
  JITNEY_UNROLL
  for (const float value : key.at) sum += value;
  const float mean = fold_lanes<kWarpSize / 2>(sum) / kIndexKeyValues;

  float squares = 0.0F;
  JITNEY_UNROLL
  for (float& value : key.at) {
    value -= mean;
    squares = multiply_add(value, value, squares);
  }
  const float factor =
      inverse_square_root(fold_lanes<kWarpSize / 2>(squares) / kIndexKeyValues + eps);
  JITNEY_UNROLL
  for (int i = 0; i < Key::kCount; ++i) {
    key.at[i] = multiply_add(key.at[i] * factor, weight.at[i], bias.at[i]);
  }
}

/// The angles of a lane's values. Lanes without RoPE values load those of another, and ignore them.
template <RopePairs kPairs>
class Rope {
 public:
  JITNEY_DEVICE explicit Rope(const u8* angles)
      : cos_(Angles::template load<Scalar::fp32>(angles)),
        sin_(Angles::template load<Scalar::fp32>(angles + kAngles * sizeof(float))) {}

  JITNEY_DEVICE void apply(Key& key) const {
    Key turned = key;
    JITNEY_UNROLL
    for (int i = 0; i < Angles::kCount; ++i) {
      if constexpr (kPairs == RopePairs::adjacent) {
        rotate(turned.at[2 * i], turned.at[2 * i + 1], cos_.at[i], sin_.at[i]);
      } else {
        const float cross = from_lane(key.at[i], lane_index() ^ kLanes) * sin_.at[i];
        turned.at[i] = multiply_add(key.at[i], cos_.at[i], lane_index() < kLanes ? -cross : cross);
      }
    }
    if (lane_index() < kRopeLanes) key = turned;
  }

 private:
  static constexpr int kLanes = kPairs == RopePairs::adjacent ? kRopeLanes : kRopeLanes / 2;
  using Angles = TileSlice<kAngles, kLanes>;

  Angles cos_;
  Angles sin_;
};

JITNEY_DEVICE void hadamard(Key& key) {
  JITNEY_UNROLL
  for (int distance = 1; distance < Key::kCount; distance *= 2) {
    const Key old = key;
    JITNEY_UNROLL
    for (int i = 0; i < Key::kCount; ++i) {
      key.at[i] = old.at[i ^ distance] + ((i & distance) == 0 ? old.at[i] : -old.at[i]);
    }
  }
  JITNEY_UNROLL
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const float sign = (lane_index() & distance) == 0 ? 1.0F : -1.0F;
    JITNEY_UNROLL
    for (float& value : key.at) {
      value = multiply_add(value, sign, from_lane(value, lane_index() ^ distance));
    }
  }
  JITNEY_UNROLL
  for (float& value : key.at) value *= 0x1.6A09E6p-4F;  // 128^-0.5
}

}  // namespace indexer

template <int kPageSize, RopePairs kPairs, bool kHadamard>
JITNEY_KERNEL(kStoreThreads)
norm_rope_store_index_k(const __grid_constant__ NormRopeStoreIndexKParams p) {
  using indexer::Key;
  const Prologue& prologue = p.prologue;
  const auto task = TileTask::in_batch_of<IndexGrid, kWarpSize>(p.tokens);
  const u8* values = computed_once(p.keys[task.token]);
  TokenIndex position(prologue.positions, task.token);
  TokenIndex location(p.route.locations, task.token);

  follow_previous_kernel();
  position.load();
  location.load();
  const Key weight = Key::load<Scalar::fp32>(prologue.weight);
  const Key bias = Key::load<Scalar::fp32>(p.bias);
  Key key = Key::load<Scalar::bf16>(values);
  const indexer::Rope<kPairs> rope(prologue.angles_at(position.value()));
  if (task.spare || !prologue.stores(location.value(), p.route.rows, position.value(), p.faults))
    return;

  indexer::layer_norm(key, weight, bias, prologue.eps);
  rope.apply(key);
  if constexpr (kHadamard) indexer::hadamard(key);
  key.round_to_bf16();
  IndexEncoding<kPageSize>{.saturate_nan = true}.store(key, p.pages, location.value());
}

}  // namespace jitney::kernels
