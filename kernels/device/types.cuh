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

inline constexpr i32 kMaxI32 = 0x7FFFFFFF;
inline constexpr int kWarpSize = 32;

template <bool kFirst, class First, class Second>
struct Chosen {
  using Type = First;
};
template <class First, class Second>
struct Chosen<false, First, Second> {
  using Type = Second;
};
/// std::conditional_t.
template <bool kFirst, class First, class Second>
using Either = typename Chosen<kFirst, First, Second>::Type;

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

JITNEY_HOST_DEVICE constexpr int power_of_two_at_least(int value) {
  int power = 1;
  while (power < value) power *= 2;
  return power;
}

/// The widest access, of at most 16 bytes, that tiles any multiple of `bytes`.
JITNEY_HOST_DEVICE constexpr int word_bytes_for(i64 bytes) {
  return static_cast<int>(smaller<i64>(bytes & -bytes, 16));
}

/// Values that move as a whole, in accesses of `kAlignment` bytes.
template <class T, int kCount, int kAlignment = word_bytes_for(kCount * sizeof(T))>
struct alignas(kAlignment) Vector {
  T at[kCount];
};

/// One access of 1, 2, 4, 8 or 16 bytes.
template <int kBytes>
struct Word : Vector<u32, kBytes / 4> {};
template <>
struct Word<2> : Vector<u16, 1> {};
template <>
struct Word<1> : Vector<u8, 1> {};

/// Whether 0 <= index < size, in one comparison. `size` must not be negative.
JITNEY_HOST_DEVICE constexpr bool in_range(i32 index, i32 size) {
  return static_cast<u32>(index) < static_cast<u32>(size);
}

JITNEY_HOST_DEVICE constexpr bool in_range(i64 index, i64 size) {
  return static_cast<u64>(index) < static_cast<u64>(size);
}

}  // namespace jitney::kernels
