// The vocabulary that host and device code share. Kernels include no toolkit or standard header,
// which is why they compile in a fraction of a second, and need no include path.
#pragma once

#ifdef __CUDACC__
#define JITNEY_HOST_DEVICE __host__ __device__
#else
#define JITNEY_HOST_DEVICE
#endif

namespace jitney::kernels {

// The same types as <cstdint>'s, on 64-bit Linux.
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
using i16 = short;
using i32 = int;
using i64 = long;

inline constexpr int kWarpSize = 32;

template <class T>
JITNEY_HOST_DEVICE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
JITNEY_HOST_DEVICE constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

template <class Integer>
JITNEY_HOST_DEVICE constexpr Integer ceil_div(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

/// Whether 0 <= index < size, in one comparison. `size` must not be negative.
JITNEY_HOST_DEVICE constexpr bool in_range(i32 index, i32 size) {
  return static_cast<u32>(index) < static_cast<u32>(size);
}

JITNEY_HOST_DEVICE constexpr bool in_range(i64 index, i64 size) {
  return static_cast<u64>(index) < static_cast<u64>(size);
}

}  // namespace jitney::kernels
