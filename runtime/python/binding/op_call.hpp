#pragma once

#include <array>
#include <string_view>

#include "runtime/python/binding/arguments.hpp"
#include "runtime/python/binding/module.hpp"
#include "runtime/python/binding/tensor.hpp"

namespace jitney::python {

/// Borrows one call's tensors, and runs the op on the stream of the first that is on a GPU.
/// A tensor that is None is passed as NULL: the library knows which ones are optional.
template <std::size_t kTensors>
class OpCall {
 public:
  explicit OpCall(Arguments& args) : args_(args) {}

  /// May be replaced by a copy, if the kernel cannot take its strides.
  const jitney_tensor* input(const char* name) {
    if (args_.skip_none()) return nullptr;
    may_copy_[count_] = true;
    return borrow(name).view();
  }

  /// Read where it lies.
  const jitney_tensor* in_place(const char* name) {
    return args_.skip_none() ? nullptr : borrow(name).view();
  }

  const jitney_tensor* output(const char* name) {
    if (args_.skip_none()) return nullptr;
    const BorrowedTensor& tensor = borrow(name);
    tensor.expect_writable();
    return tensor.view();
  }

  template <class Fields>
  Object run(jitney_status (*op)(jitney_runtime*, const Fields*, jitney_stream), Fields fields) {
    if (args_.left() > 0) raise(PyExc_TypeError, "too many arguments");
    fields.struct_size = sizeof fields;
    const std::shared_ptr<Runtime> runtime = current_runtime();
    jitney_stream stream = current_stream();
    return run([&] { return without_gil([&] { return op(runtime->get(), &fields, stream); }); });
  }

  /// For a function of another shape.
  template <class Call>
  Object run(Call call) {
    jitney_status status = call();
    while (status == JITNEY_ERROR_INVALID_ARGUMENT && copy_refused_input()) status = call();
    check(status);
    return none();
  }

 private:
  BorrowedTensor& borrow(const char* name) {
    BorrowedTensor& tensor = tensors_[count_++];
    tensor.borrow(name, args_.object());
    return tensor;
  }

  [[nodiscard]] jitney_stream current_stream() const {
    for (std::size_t i = 0; i < count_; ++i) {
      if (tensors_[i].on_gpu()) return tensors_[i].current_stream();
    }
    return nullptr;
  }

  // Only the library knows which layouts a kernel takes, and it names the one that it refuses.
  bool copy_refused_input() {
    const std::string_view refused = jitney_last_error_argument(nullptr);
    for (std::size_t i = 0; i < count_; ++i) {
      BorrowedTensor& tensor = tensors_[i];
      if (tensor.name() == refused && may_copy_[i] && tensor.on_gpu() && !tensor.is_plain()) {
        may_copy_[i] = false;
        tensor.replace_by_copy();
        return true;
      }
    }
    return false;
  }

  Arguments& args_;
  std::array<BorrowedTensor, kTensors> tensors_;
  std::array<bool, kTensors> may_copy_{};
  std::size_t count_ = 0;
};

}  // namespace jitney::python
