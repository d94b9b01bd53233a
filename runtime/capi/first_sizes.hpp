// The size of each struct in the release that introduced it. No caller has ever had a shorter one,
// so a smaller `struct_size` is a slip, such as the size of a pointer. These never change.
#pragma once

#include <cstddef>

#include <jitney/jitney.h>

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
inline constexpr std::size_t kFirstSize<jitney_launch_options> = 56;
template <>
inline constexpr std::size_t kFirstSize<jitney_ladder_args> = 88;
template <>
inline constexpr std::size_t kFirstSize<jitney_store_index_k_args> = 48;
template <>
inline constexpr std::size_t kFirstSize<jitney_gather_index_k_args> = 56;
template <>
inline constexpr std::size_t kFirstSize<jitney_store_mla_fp8_args> = 48;
template <>
inline constexpr std::size_t kFirstSize<jitney_hisparse_load_args> = 176;
template <>
inline constexpr std::size_t kFirstSize<jitney_hisparse_copy_args> = 88;
template <>
inline constexpr std::size_t kFirstSize<jitney_hisparse_transfer_args> = 72;
template <>
inline constexpr std::size_t kFirstSize<jitney_hisparse_reset_args> = 48;
template <>
inline constexpr std::size_t kFirstSize<jitney_runtime_options> = 88;

}  // namespace jitney::core
