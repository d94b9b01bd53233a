#include "runtime/tensor/tensor_arg.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

constexpr int kMaxRank = 64;

std::string list_text(std::span<const int64_t> values) {
  std::string text;
  for (const int64_t value : values) text += formatted("{}{}", text.empty() ? "" : ", ", value);
  return "[" + text + "]";
}

std::string device_text(jitney_device device) {
  switch (device.type) {
    case JITNEY_DEVICE_CUDA:
      return formatted("GPU {}", device.id);
    case JITNEY_DEVICE_CPU:
    case JITNEY_DEVICE_CUDA_HOST:
      return "the host";
    default:
      return formatted("DLPack device type {}", device.type);
  }
}

}  // namespace

TensorArg::TensorArg(std::string_view name, const jitney_tensor* view) : name_(name), view_(view) {
  if (view == nullptr) core::refuse_argument(name, "expected a tensor, got NULL");
  if (view->ndim < 0 || view->ndim > kMaxRank) {
    core::refuse_argument(name, "expected 0 to {} axes, got {}", kMaxRank, view->ndim);
  }
  if (view->ndim > 0 && view->shape == nullptr) {
    core::refuse_argument(name, "expected {} sizes, got a NULL shape", view->ndim);
  }
  if (dtype().lanes != 1 || dtype().bits < 8 || !std::has_single_bit(dtype().bits)) {
    refuse("elements of whole bytes, in one lane");
  }

  // Empty axes count as 1 here, so that the size of no slice can overflow either.
  int64_t bytes = element_bytes();
  for (int axis = 0; axis < rank(); ++axis) {
    if (size(axis) < 0) refuse("no negative size");
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size(axis), 1), &bytes)) {
      refuse("fewer than 2^63 bytes");
    }
    count_ *= size(axis);
  }
  if (count_ == 0) return;
  if (view->data == nullptr) refuse("a data pointer that is not NULL");
  if ((std::bit_cast<uintptr_t>(data()) & (element_bytes() - 1)) != 0) {
    refuse("an address that is aligned to the element size");
  }
}

bool TensorArg::dense_from(int axis) const {
  if (view_->strides == nullptr || count_ == 0) return true;
  int64_t dense_stride = 1;
  for (int inner = rank() - 1; inner >= axis; --inner) {
    // Frameworks give an axis of size 1 any stride they like.
    if (size(inner) != 1 && view_->strides[inner] != dense_stride) return false;
    dense_stride *= size(inner);
  }
  return true;
}

void TensorArg::refuse(std::string_view expected) const {
  core::refuse_argument(name_, "expected {}, got {}", expected, describe());
}

void TensorArg::refuse_dtype(std::initializer_list<jitney_dtype> allowed) const {
  refuse(one_of(allowed, dtype_name));
}

void TensorArg::refuse_device(int ordinal) const {
  refuse(formatted("a tensor on GPU {}", ordinal));
}

std::string TensorArg::describe() const {
  const auto axes = static_cast<std::size_t>(rank());
  const std::string strides =
      view_->strides != nullptr ? " with strides " + list_text({view_->strides, axes}) : "";
  return formatted("{} {}{} on {}", dtype_name(dtype()), list_text({view_->shape, axes}), strides,
                   device_text(device()));
}

}  // namespace jitney::core
