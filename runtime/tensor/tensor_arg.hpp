#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "runtime/tensor/dtype.hpp"

namespace jitney::core {

/// A caller's tensor under its argument name. Checks that pass cost a few comparisons; one that
/// fails says "<name>: expected <this>, got <dtype, shape, strides and device>".
class TensorArg {
 public:
  /// Refuses a null or malformed view.
  TensorArg(std::string_view name, const jitney_tensor* view);

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] jitney_dtype dtype() const { return view_->dtype; }
  [[nodiscard]] jitney_device device() const { return view_->device; }
  [[nodiscard]] bool on_gpu() const { return view_->device.type == JITNEY_DEVICE_CUDA; }
  [[nodiscard]] int rank() const { return view_->ndim; }
  [[nodiscard]] int64_t size(int axis) const { return view_->shape[axis]; }
  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] int64_t element_bytes() const { return view_->dtype.bits / 8; }

  /// In elements.
  [[nodiscard]] int64_t stride(int axis) const {
    return view_->strides != nullptr ? view_->strides[axis] : count_from(axis + 1);
  }

  /// The number of elements in one slice of the axes from `axis` on.
  [[nodiscard]] int64_t count_from(int axis) const {
    int64_t count = 1;
    for (; axis < rank(); ++axis) count *= size(axis);
    return count;
  }

  /// Whether the axes from `axis` on are row-major without gaps.
  [[nodiscard]] bool dense_from(int axis) const;

  /// The first element, with the byte offset applied.
  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(view_->data) + view_->byte_offset);
  }

  /// Returns the position of the tensor's dtype among `allowed`.
  int expect_dtype(std::initializer_list<jitney_dtype> allowed) const {
    int position = 0;
    for (const jitney_dtype dtype : allowed) {
      if (same_dtype(dtype, view_->dtype)) return position;
      ++position;
    }
    refuse_dtype(allowed);
  }

  /// Returns the ordinal of the GPU that holds the tensor.
  int expect_gpu() const {
    if (!on_gpu()) refuse("a tensor on a GPU");
    return view_->device.id;
  }

  void expect_gpu(int ordinal) const {
    if (!on_gpu() || view_->device.id != ordinal) refuse_device(ordinal);
  }

  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  [[noreturn]] void refuse_dtype(std::initializer_list<jitney_dtype> allowed) const;
  [[noreturn]] void refuse_device(int ordinal) const;
  [[nodiscard]] std::string describe() const;

  std::string_view name_;
  const jitney_tensor* view_;
  int64_t count_ = 1;
};

}  // namespace jitney::core
