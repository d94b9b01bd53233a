// Stands in for the kernels' intrinsics.cuh, which documents these, when they are built for the
// CPU.
#pragma once

#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>

#include "kernels/device/types.cuh"
#include "tests/emulator/machine.hpp"
#include "tools/reference/numbers.hpp"

#define JITNEY_DEVICE inline
#define JITNEY_KERNEL(...) __attribute__((visibility("default"))) void
#define JITNEY_UNROLL
#define JITNEY_NO_UNROLL
#define __grid_constant__

namespace jitney::kernels {

using emulator::block_count;
using emulator::block_index;
using emulator::cluster_arrive;
using emulator::cluster_wait;
using emulator::let_next_kernel_start;
using emulator::sync_block;
using emulator::thread_index;
using emulator::wait_for_previous_kernel;

inline u32 ballot(bool vote) {
  const emulator::LaneValues& votes = emulator::exchange_in_warp(vote ? 1 : 0);
  u32 lanes = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) lanes |= static_cast<u32>(votes[lane] << lane);
  return lanes;
}

template <class T>
T from_lane(T value, int lane) {
  u64 bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  std::memcpy(&value, &emulator::exchange_in_warp(bits).at(lane), sizeof value);
  return value;
}

inline u32 add_from_below(u32 value, int distance) {
  const emulator::LaneValues& values = emulator::exchange_in_warp(value);
  const int below = thread_index() % kWarpSize - distance;
  return below >= 0 ? value + static_cast<u32>(values[below]) : value;
}

inline u32 warp_sum(u32 value) {
  u32 sum = 0;
  for (const u64 term : emulator::exchange_in_warp(value)) sum += static_cast<u32>(term);
  return sum;
}

inline u32 warp_max(u32 value) {
  for (const u64 other : emulator::exchange_in_warp(value)) value = larger<u32>(value, other);
  return value;
}

template <class Layout>
Layout& shared_memory() {
  return *static_cast<Layout*>(emulator::shared_memory(sizeof(Layout)));
}

// Only one thread runs at a time, so any update is atomic. Others get a turn before each.
template <class T, class Update>
T atomically(T* address, Update update) {
  emulator::yield();
  const T old = *address;
  *address = update(old);
  return old;
}

inline u32 atomic_compare_swap(u32* address, u32 expected, u32 desired) {
  return atomically(address, [=](u32 old) { return old == expected ? desired : old; });
}
inline void atomic_min(u32* address, u32 value) {
  atomically(address, [=](u32 old) { return smaller(old, value); });
}
inline u32 atomic_or(u32* address, u32 bits) {
  return atomically(address, [=](u32 old) { return old | bits; });
}
inline u32 atomic_add(u32* address, u32 value) {
  return atomically(address, [=](u32 old) { return old + value; });
}
inline void atomic_add(i64* address, i64 value) {
  atomically(address, [=](i64 old) { return old + value; });
}

inline void fence_in_gpu() {}
inline void fence_in_system() {
  std::atomic_signal_fence(std::memory_order_seq_cst);  // x86 keeps the order itself
}

inline u64 nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}
inline void pause_briefly() {
  emulator::yield();
}

template <class T>
T* computed_once(T* address) {
  return address;
}

inline void issue_pending_loads() {}

inline void prefetch(const void* address) {
  emulator::expect_previous_kernel_awaited();
  (void)*static_cast<const volatile u8*>(address);  // so that AddressSanitizer checks it
}
inline void prefetch_to_l2(const void*) {}

template <int kBytes>
Word<kBytes> load_once(const void* address) {
  emulator::expect_previous_kernel_awaited();
  return *static_cast<const Word<kBytes>*>(address);
}

template <int kBytes>
Word<kBytes> load_in_order(const void* address) {
  return load_once<kBytes>(address);
}

inline int lowest_bit(u32 bits) {
  return std::countr_zero(bits);
}
inline int count_bits(u32 bits) {
  return std::popcount(bits);
}
inline u32 bits_of(float value) {
  return std::bit_cast<u32>(value);
}
inline float float_from_bits(u32 bits) {
  return std::bit_cast<float>(bits);
}
inline float float_from_half(u16 bits) {
  return reference::float_from_fp16(bits);
}
inline float max_magnitude(float largest, float value) {
  return std::abs(value) > largest ? std::abs(value) : largest;
}
inline float min_number(float a, float b) {
  return std::isnan(a) || b < a ? b : a;
}
inline float multiply_add(float a, float b, float c) {
  return std::fma(a, b, c);
}
inline float inverse_square_root(float value) {
  return static_cast<float>(1 / std::sqrt(double{value}));
}
inline float approximate_inverse(float value) {
  return 1 / value;
}
inline u32 bf16_pair(float low, float high) {
  return reference::nearest_bf16(low) | u32{reference::nearest_bf16(high)} << 16;
}

}  // namespace jitney::kernels
