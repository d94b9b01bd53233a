// What all of the header-only C++ layer shares: errors, dtypes and tensor views.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include <jitney/core.h>

// Each release has an inline namespace of its own. Otherwise the linker could give a plugin its
// host's copy of an inline function, which was built for older, shorter structs.
#define JITNEY_JOIN_VERSION(major, minor) v##major##_##minor
#define JITNEY_RELEASE(major, minor) JITNEY_JOIN_VERSION(major, minor)

// Leaving a field out of an initialiser is how this API asks for its default.
#define JITNEY_BEGIN_NAMESPACE                                       \
  _Pragma("GCC diagnostic push")                                     \
  _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
  namespace jitney::inline JITNEY_RELEASE(JITNEY_VERSION_MAJOR, JITNEY_VERSION_MINOR) {
#define JITNEY_END_NAMESPACE \
  }                          \
  _Pragma("GCC diagnostic pop")

// With Clang, keeping a pointer into a temporary is a warning.
#if __has_cpp_attribute(clang::lifetimebound)
#define JITNEY_LIFETIME_BOUND [[clang::lifetimebound]]
#else
#define JITNEY_LIFETIME_BOUND
#endif

namespace jitney {

/// The same type in every release, so that code built with one can catch what another throws.
class Error : public std::runtime_error {
 public:
  Error(jitney_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  [[nodiscard]] jitney_status status() const noexcept { return status_; }

 private:
  jitney_status status_;
};

/// Bad input, for which one argument is to blame.
class ArgumentError : public Error {
 public:
  ArgumentError(const std::string& message, std::string argument, std::string problem)
      : Error(JITNEY_ERROR_INVALID_ARGUMENT, message),
        argument_(std::move(argument)),
        problem_(std::move(problem)) {}

  [[nodiscard]] const std::string& argument() const noexcept { return argument_; }
  [[nodiscard]] const std::string& problem() const noexcept { return problem_; }

 private:
  std::string argument_;
  std::string problem_;
};

}  // namespace jitney

JITNEY_BEGIN_NAMESPACE

/// Throws this thread's last error unless `status` is JITNEY_OK.
inline void check(jitney_status status) {
  if (status == JITNEY_OK) return;
  const char* problem = nullptr;
  const char* argument = jitney_last_error_argument(&problem);
  if (*argument != '\0') throw ArgumentError(jitney_last_error(), argument, problem);
  throw Error(status, jitney_last_error());
}

inline constexpr jitney_dtype kUInt8{JITNEY_DTYPE_UINT, 8, 1};
inline constexpr jitney_dtype kUInt64{JITNEY_DTYPE_UINT, 64, 1};
inline constexpr jitney_dtype kInt16{JITNEY_DTYPE_INT, 16, 1};
inline constexpr jitney_dtype kInt32{JITNEY_DTYPE_INT, 32, 1};
inline constexpr jitney_dtype kInt64{JITNEY_DTYPE_INT, 64, 1};
inline constexpr jitney_dtype kFloat8E4M3FN{JITNEY_DTYPE_FLOAT8_E4M3FN, 8, 1};
inline constexpr jitney_dtype kFloat16{JITNEY_DTYPE_FLOAT, 16, 1};
inline constexpr jitney_dtype kBFloat16{JITNEY_DTYPE_BFLOAT, 16, 1};
inline constexpr jitney_dtype kFloat32{JITNEY_DTYPE_FLOAT, 32, 1};

inline constexpr jitney_device kHost{JITNEY_DEVICE_CPU, 0};

constexpr jitney_device gpu(int ordinal = 0) {
  return {JITNEY_DEVICE_CUDA, ordinal};
}

/// A view of the caller's memory that keeps its own shape, and converts to `const jitney_tensor*`.
/// That pointer lasts as long as the Tensor: a temporary serves one call, not a kept struct.
class Tensor {
 public:
  static constexpr std::size_t kMaxRank = 8;

  /// Strides count elements. Without them the tensor is dense and row-major.
  Tensor(const void* data, jitney_device device, jitney_dtype dtype, std::span<const int64_t> shape,
         std::span<const int64_t> strides = {})
      : view_{const_cast<void*>(data),
              device,
              static_cast<int32_t>(shape.size()),
              dtype,
              nullptr,
              nullptr,
              0} {
    if (shape.size() > kMaxRank || (!strides.empty() && strides.size() != shape.size())) {
      throw Error(JITNEY_ERROR_INVALID_ARGUMENT,
                  "Tensor: expected at most 8 sizes, and no strides or one for each size");
    }
    int64_t dense_stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      shape_[axis] = shape[axis];
      strides_[axis] = strides.empty() ? dense_stride : strides[axis];
      dense_stride *= shape[axis];
    }
    point_at_own_arrays();
  }

  Tensor(const void* data, jitney_device device, jitney_dtype dtype,
         std::initializer_list<int64_t> shape, std::initializer_list<int64_t> strides = {})
      : Tensor(data, device, dtype, std::span(shape), std::span(strides)) {}

  Tensor(const Tensor& other) : view_(other.view_), shape_(other.shape_), strides_(other.strides_) {
    point_at_own_arrays();
  }

  Tensor& operator=(const Tensor& other) {
    if (this != &other) {
      view_ = other.view_;
      shape_ = other.shape_;
      strides_ = other.strides_;
      point_at_own_arrays();
    }
    return *this;
  }

  ~Tensor() = default;

  operator const jitney_tensor*() const noexcept JITNEY_LIFETIME_BOUND { return &view_; }
  [[nodiscard]] const jitney_tensor* get() const noexcept JITNEY_LIFETIME_BOUND { return &view_; }
  const jitney_tensor* operator->() const noexcept { return &view_; }

 private:
  void point_at_own_arrays() {
    view_.shape = shape_.data();
    view_.strides = strides_.data();
  }

  jitney_tensor view_;
  std::array<int64_t, kMaxRank> shape_{};
  std::array<int64_t, kMaxRank> strides_{};
};

namespace detail {

/// Copies and frees text that the library returned.
inline std::string take_string(char* text) {
  const std::unique_ptr<char, decltype(&jitney_string_free)> owner(text, &jitney_string_free);
  return text != nullptr ? text : "";
}

template <class Struct>
Struct with_size(Struct fields) {
  fields.struct_size = sizeof(Struct);
  return fields;
}

}  // namespace detail

JITNEY_END_NAMESPACE
