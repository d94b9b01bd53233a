#pragma once

#include <dlpack/dlpack.h>
#include <jitney/core.h>

#include "runtime/python/binding/python.hpp"

namespace jitney::python {

/// The current stream of the tensor's framework, or for None of the framework in use.
jitney_stream ask_for_current_stream(PyObject* tensor, int32_t device);

/// A framework's tensor, seen through DLPack for the length of a call.
class BorrowedTensor {
 public:
  /// Unless null, it is called with each tensor first: a warm-up must know what kernels get.
  static inline PyObject* watcher = nullptr;  // guarded by the GIL

  BorrowedTensor() = default;
  BorrowedTensor(const char* name, PyObject* tensor) { borrow(name, tensor); }

  /// The caller keeps `tensor` alive.
  void borrow(const char* name, PyObject* tensor) {
    if (!try_borrow(name, tensor)) refuse_type(name, "a tensor that supports DLPack", tensor);
  }

  /// Returns false for an object that is no tensor.
  bool try_borrow(const char* name, PyObject* tensor);

  /// Becomes a view of a dense copy, which is made on the framework's current stream.
  void replace_by_copy();

  void expect_writable() const;

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] const jitney_tensor* view() const { return &view_; }
  [[nodiscard]] bool on_gpu() const { return view_.device.type == JITNEY_DEVICE_CUDA; }

  /// Whether it is dense and aligned, so that a copy would be laid out no better.
  [[nodiscard]] bool is_plain() const;

  /// The stream on which the tensor's framework now works on its GPU.
  [[nodiscard]] jitney_stream current_stream() const;

 private:
  void borrow_through_capsule();

  const char* name_ = nullptr;
  PyObject* tensor_ = nullptr;
  const DLPackExchangeAPI* exchange_ = nullptr;  // null where the framework has only __dlpack__
  bool read_only_ = false;
  Object copy_;
  Object capsule_;
  jitney_tensor view_;
};

}  // namespace jitney::python
