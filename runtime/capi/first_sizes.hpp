// The size of each struct in the release that introduced it. No caller has ever had a shorter one,
// so a smaller `struct_size` is a slip, such as the size of a pointer. These never change.
// The ops' follow from their descriptions.
#pragma once

#include <cstddef>

#include <jitney/buffer.h>
#include <jitney/executor.h>
#include <jitney/kernel.h>
#include <jitney/kv_cache.h>
#include <jitney/ladder.h>
#include <jitney/runtime.h>
#include <jitney/tensor_map.h>
#include <jitney/tuning.h>

namespace jitney::core {

template <class Struct>
inline constexpr std::size_t kFirstSize = 0;

template <>
inline constexpr std::size_t kFirstSize<jitney_buffer_args> = 40;
template <>
inline constexpr std::size_t kFirstSize<jitney_tensor_spec> = 56;
template <>
inline constexpr std::size_t kFirstSize<jitney_decode_preset> = 32;
template <>
inline constexpr std::size_t kFirstSize<jitney_executor_options> = 184;
template <>
inline constexpr std::size_t kFirstSize<jitney_adopt_args> = 56;
template <>
inline constexpr std::size_t kFirstSize<jitney_step_args> = 88;
template <>
inline constexpr std::size_t kFirstSize<jitney_kernel_options> = 128;
template <>
inline constexpr std::size_t kFirstSize<jitney_kv_cache_options> = 160;
template <>
inline constexpr std::size_t kFirstSize<jitney_kv_tokens> = 48;
template <>
inline constexpr std::size_t kFirstSize<jitney_kv_read_args> = 56;
template <>
inline constexpr std::size_t kFirstSize<jitney_kv_step_args> = 40;
template <>
inline constexpr std::size_t kFirstSize<jitney_kv_load_args> = 32;
template <>
inline constexpr std::size_t kFirstSize<jitney_kv_attend_args> = 56;
template <>
inline constexpr std::size_t kFirstSize<jitney_launch_options> = 56;
template <>
inline constexpr std::size_t kFirstSize<jitney_ladder_args> = 88;
template <>
inline constexpr std::size_t kFirstSize<jitney_runtime_options> = 88;
template <>
inline constexpr std::size_t kFirstSize<jitney_tensor_map_args> = 40;
template <>
inline constexpr std::size_t kFirstSize<jitney_tuning_options> = 64;
template <>
inline constexpr std::size_t kFirstSize<jitney_tuned_launch_args> = 72;

}  // namespace jitney::core
