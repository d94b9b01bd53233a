// How kernel.hpp describes a launch's arguments to the library.
#pragma once

#include <cstddef>
#include <type_traits>

#include <jitney/core.hpp>
#include <jitney/kernel.h>

// Only their names are needed, so this header needs neither CUDA's nor CUTLASS's.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
namespace cutlass {
struct half_t;
struct bfloat16_t;
struct float_e4m3_t;
struct float_e5m2_t;
}  // namespace cutlass
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

JITNEY_BEGIN_NAMESPACE
namespace detail {

template <class T, class... Others>
inline constexpr bool kIsOneOf = (std::is_same_v<T, Others> || ...);

/// Zeros for any type but enums and the numbers of C++, CUDA and CUTLASS.
template <class T>
constexpr jitney_dtype dtype_of() {
  constexpr jitney_dtype kFloat8E5M2{12, 8, 1};  // as in DLPack
  if constexpr (std::is_enum_v<T>) return dtype_of<std::underlying_type_t<T>>();
  if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, long double>) {
    return {std::is_same_v<T, bool>       ? JITNEY_DTYPE_BOOL
            : std::is_floating_point_v<T> ? JITNEY_DTYPE_FLOAT
            : std::is_signed_v<T>         ? JITNEY_DTYPE_INT
                                          : JITNEY_DTYPE_UINT,
            8 * sizeof(T), 1};
  }
  if (kIsOneOf<T, ::__half, ::cutlass::half_t>) return kFloat16;
  if (kIsOneOf<T, ::__nv_bfloat16, ::cutlass::bfloat16_t>) return kBFloat16;
  if (kIsOneOf<T, ::__nv_fp8_e4m3, ::cutlass::float_e4m3_t>) return kFloat8E4M3FN;
  if (kIsOneOf<T, ::__nv_fp8_e5m2, ::cutlass::float_e5m2_t>) return kFloat8E5M2;
  return {};
}

/// The kernel gets the first field.
struct TensorAddress {
  const void* address;
  jitney_dtype dtype;
};

/// The value itself, unless it stands for a tensor.
template <class T>
decltype(auto) argument_of(const T& value) {
  if constexpr (std::is_convertible_v<const T&, const jitney_tensor*>) {
    const jitney_tensor* tensor = value;
    if (tensor == nullptr) return TensorAddress{};
    return TensorAddress{static_cast<std::byte*>(tensor->data) + tensor->byte_offset,
                         tensor->dtype};
  } else {
    return value;
  }
}

template <class T>
jitney_type type_of(const T& value) {
  if constexpr (std::is_same_v<T, TensorAddress>) {
    return {sizeof(void*), JITNEY_TYPE_POINTER, value.dtype};
  } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    using Element = std::remove_cv_t<std::remove_pointer_t<T>>;
    return {sizeof(void*), JITNEY_TYPE_POINTER,
            std::is_same_v<Element, char> ? kUInt8 : dtype_of<Element>()};
  } else {
    static_assert(std::is_trivially_copyable_v<T>, "arguments are copied as bytes");
    constexpr jitney_dtype kDtype = dtype_of<T>();
    return {sizeof(T), kDtype.bits != 0 ? JITNEY_TYPE_NUMBER : JITNEY_TYPE_UNKNOWN, kDtype};
  }
}

}  // namespace detail
JITNEY_END_NAMESPACE
