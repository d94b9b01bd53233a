#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <span>

#include <jitney/core.hpp>

JITNEY_BEGIN_NAMESPACE

/// Borrows a container or a braced list of tensors, for the length of one call.
class TensorList {
 public:
  TensorList() = default;
  TensorList(std::initializer_list<const jitney_tensor*> tensors)
      : tensors_(tensors.begin(), tensors.size()) {}
  template <std::convertible_to<std::span<const jitney_tensor* const>> Container>
  TensorList(const Container& tensors) : tensors_(tensors) {}

  [[nodiscard]] const jitney_tensor* const* data() const { return tensors_.data(); }
  [[nodiscard]] std::size_t size() const { return tensors_.size(); }

 private:
  std::span<const jitney_tensor* const> tensors_;
};

JITNEY_END_NAMESPACE
