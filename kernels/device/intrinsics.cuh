// All that kernels ask of the hardware, and all inline PTX. The tests replace this one file to run
// the kernels on a CPU. Grids and blocks have one dimension, and blocks are whole warps.
#pragma once

#include "kernels/device/types.cuh"

#define JITNEY_DEVICE __device__ __forceinline__
#define JITNEY_KERNEL(...) __global__ void __launch_bounds__(__VA_ARGS__)
#define JITNEY_UNROLL _Pragma("unroll")
#define JITNEY_NO_UNROLL _Pragma("unroll 1")

namespace jitney::kernels {

// Position

JITNEY_DEVICE int thread_index() {
  return static_cast<int>(threadIdx.x);
}
JITNEY_DEVICE int block_index() {
  return static_cast<int>(blockIdx.x);
}
JITNEY_DEVICE int block_count() {
  return static_cast<int>(gridDim.x);
}

// Warps. All 32 lanes take part in each of these.

inline constexpr u32 kAllLanes = 0xFFFFFFFF;

JITNEY_DEVICE u32 ballot(bool vote) {
  return __ballot_sync(kAllLanes, vote);
}
template <class T>
JITNEY_DEVICE T from_lane(T value, int lane) {
  return __shfl_sync(kAllLanes, value, lane);
}
/// Adds the value of the lane `distance` below this one, if there is such a lane.
JITNEY_DEVICE u32 add_from_below(u32 value, int distance) {
  asm volatile(
      "{ .reg .u32 below; .reg .pred exists;"
      "  shfl.sync.up.b32 below|exists, %0, %1, 0, 0xFFFFFFFF;"
      "  @exists add.u32 %0, %0, below; }"
      : "+r"(value)
      : "r"(distance));
  return value;
}
JITNEY_DEVICE u32 warp_sum(u32 value) {
  return __reduce_add_sync(kAllLanes, value);
}
JITNEY_DEVICE u32 warp_max(u32 value) {
  return __reduce_max_sync(kAllLanes, value);
}

// Blocks

JITNEY_DEVICE void sync_block() {
  __syncthreads();
}

/// The block's dynamic shared memory. Its contents start undefined.
template <class Layout>
JITNEY_DEVICE Layout& shared_memory() {
  extern __shared__ __align__(16) u8 bytes[];
  return *reinterpret_cast<Layout*>(bytes);
}

// Clusters. Before sm_90 each block is a cluster of its own.

/// Orders no memory: a load counts as done only if its value was used before.
JITNEY_DEVICE void cluster_arrive() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
#endif
}

/// Returns once every thread of the cluster has arrived.
JITNEY_DEVICE void cluster_wait() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
#endif
}

// Grids

/// With programmatic dependent launch, no global memory may be touched before this call.
JITNEY_DEVICE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Once all blocks have called this or ended, the next kernel may run up to its own wait.
JITNEY_DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Time

JITNEY_DEVICE u64 nanoseconds() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
JITNEY_DEVICE void pause_briefly() {
  __nanosleep(200);
}

// Memory

JITNEY_DEVICE u32 atomic_compare_swap(u32* address, u32 expected, u32 desired) {
  return atomicCAS(address, expected, desired);
}
JITNEY_DEVICE void atomic_min(u32* address, u32 value) {
  atomicMin(address, value);
}
JITNEY_DEVICE u32 atomic_or(u32* address, u32 bits) {
  return atomicOr(address, bits);
}
JITNEY_DEVICE u32 atomic_add(u32* address, u32 value) {
  return atomicAdd(address, value);
}
JITNEY_DEVICE void atomic_add(i64* address, i64 value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(address), value);
}

/// This thread's accesses before it are seen before those after it.
JITNEY_DEVICE void fence_in_gpu() {
  __threadfence();
}
JITNEY_DEVICE void fence_in_system() {
  __threadfence_system();
}

/// Has a global address worked out once, here. The compiler would rather redo it at each use.
template <class T>
JITNEY_DEVICE T* computed_once(T* address) {
  asm volatile("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
  return address;
}

/// Has the loads before it issued by now. The compiler would rather put each off until its use.
JITNEY_DEVICE void issue_pending_loads() {
  __syncwarp();
}

JITNEY_DEVICE void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

/// Starts a line on its way to the L2. That cache is coherent, so this may precede the wait for the
/// previous kernel.
JITNEY_DEVICE void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/// Loads data that is read once. The load is issued where it stands, not where its value is used.
template <int kBytes>
JITNEY_DEVICE Word<kBytes> load_once(const void* address) {
  Word<kBytes> word;
  if constexpr (kBytes == 16) {
    asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word.at[0]), "=r"(word.at[1]), "=r"(word.at[2]), "=r"(word.at[3])
                 : "l"(address));
  } else if constexpr (kBytes == 8) {
    asm volatile("ld.global.L1::no_allocate.v2.u32 {%0, %1}, [%2];"
                 : "=r"(word.at[0]), "=r"(word.at[1])
                 : "l"(address));
  } else {
    word = *static_cast<const Word<kBytes>*>(address);
  }
  return word;
}

/// Loads 4, 8 or 16 bytes, after any such load above and before any branch below. To save
/// registers, the assembler moves other loads towards their first uses, where their latencies add
/// up.
template <int kBytes>
JITNEY_DEVICE Word<kBytes> load_in_order(const void* address) {
  Word<kBytes> word;
  if constexpr (kBytes == 16) {
    asm volatile("ld.relaxed.cta.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word.at[0]), "=r"(word.at[1]), "=r"(word.at[2]), "=r"(word.at[3])
                 : "l"(address));
  } else if constexpr (kBytes == 8) {
    asm volatile("ld.relaxed.cta.global.v2.u32 {%0, %1}, [%2];"
                 : "=r"(word.at[0]), "=r"(word.at[1])
                 : "l"(address));
  } else {
    static_assert(kBytes == 4);
    asm volatile("ld.relaxed.cta.global.u32 %0, [%1];" : "=r"(word.at[0]) : "l"(address));
  }
  return word;
}

// Arithmetic

/// `bits` must not be 0.
JITNEY_DEVICE int lowest_bit(u32 bits) {
  return __ffs(static_cast<int>(bits)) - 1;
}
JITNEY_DEVICE int count_bits(u32 bits) {
  return __popc(bits);
}
JITNEY_DEVICE u32 bits_of(float value) {
  return __float_as_uint(value);
}
JITNEY_DEVICE float float_from_bits(u32 bits) {
  return __uint_as_float(bits);
}
JITNEY_DEVICE float float_from_half(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
/// The larger of `largest` and |value|. A NaN value is ignored.
JITNEY_DEVICE float max_magnitude(float largest, float value) {
  return fmaxf(largest, fabsf(value));
}
/// The smaller one. A NaN is ignored, unless both are.
JITNEY_DEVICE float min_number(float a, float b) {
  return fminf(a, b);
}
/// a * b + c, rounded once.
JITNEY_DEVICE float multiply_add(float a, float b, float c) {
  return __fmaf_rn(a, b, c);
}
/// Within 2 units in the last place.
JITNEY_DEVICE float inverse_square_root(float value) {
  return rsqrtf(value);
}
/// Within 2 units in the last place. It is how Triton divides.
JITNEY_DEVICE float approximate_inverse(float value) {
  float inverse;
  asm("div.full.f32 %0, 0f3F800000, %1;" : "=f"(inverse) : "f"(value));
  return inverse;
}
/// Nearest-even.
JITNEY_DEVICE u32 bf16_pair(float low, float high) {
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

#if __CUDA_ARCH__ >= 890
#define JITNEY_HAS_E4M3_CONVERSION
JITNEY_DEVICE u16 e4m3_pair(float low, float high) {
  u16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  return pair;
}
#endif

}  // namespace jitney::kernels
