// The checks that follow from an op's description. The generated exports call them.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "runtime/base/error.hpp"
#include "runtime/tensor/tensor_arg.hpp"

namespace jitney::core {

/// A tensor of T, or for void of one of several dtypes. Unless T is const, the op writes it.
template <class T>
struct TensorOf : TensorArg {
  using TensorArg::TensorArg;

  int dtype_position = 0;  // among those of the description
};

template <class T>
struct OptionalTensorOf {
  explicit operator bool() const { return tensor.has_value(); }

  /// Refuses an absent one, for tensors that must come together.
  const TensorOf<T>& operator*() const {
    if (!tensor) refuse_argument(name, "expected a tensor, got NULL");
    return *tensor;
  }
  const TensorOf<T>* operator->() const { return &**this; }

  std::string_view name;
  std::optional<TensorOf<T>> tensor;
};

enum Placement : uint8_t { kOnTheGpu, kAnyDevice };

/// Reads one call's tensors. The first that is on a GPU decides where the others must be.
class ArgumentReader {
 public:
  /// No `dtypes` allows any.
  template <class T>
  TensorOf<T> tensor(std::string_view name, const jitney_tensor* view,
                     std::initializer_list<jitney_dtype> dtypes, Placement placement = kOnTheGpu) {
    TensorOf<T> tensor(name, view);
    if (dtypes.size() != 0) tensor.dtype_position = tensor.expect_dtype(dtypes);
    if (placement == kAnyDevice && !tensor.on_gpu()) return tensor;
    if (!gpu_) gpu_ = tensor.expect_gpu();
    tensor.expect_gpu(*gpu_);
    return tensor;
  }

  template <class T>
  OptionalTensorOf<T> optional(std::string_view name, const jitney_tensor* view,
                               std::initializer_list<jitney_dtype> dtypes,
                               Placement placement = kOnTheGpu) {
    if (view == nullptr) return {name, std::nullopt};
    return {name, tensor<T>(name, view, dtypes, placement)};
  }

  [[nodiscard]] int gpu() const { return gpu_.value_or(0); }

 private:
  std::optional<int> gpu_;
};

template <class Integer>
Integer checked_choice(std::string_view name, Integer value,
                       std::initializer_list<std::string_view> choices) {
  if (value < 0 || value >= std::ssize(choices)) {
    refuse_argument(name, "expected {}, got {}", one_of(choices, std::identity{}), value);
  }
  return value;
}

}  // namespace jitney::core
