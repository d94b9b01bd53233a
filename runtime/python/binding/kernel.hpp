// What the files on users' own kernels share.
#pragma once

#include <optional>
#include <span>

#include <jitney/kernel.hpp>
#include <jitney/tensor_map.h>

#include "runtime/python/binding/arguments.hpp"
#include "runtime/python/binding/tensor.hpp"

namespace jitney::python {

/// Guarded by the GIL.
struct KernelHandle {
  /// Waits for the compile, but lets a signal's handler raise, as Ctrl-C's does.
  const Kernel& compiled() const;

  /// Also loads the kernel, and fills in the fields below.
  KernelHandle& loaded() { return device >= 0 ? *this : load(); }
  KernelHandle& load();

  Kernel kernel;
  int32_t device = -1;
  std::span<const jitney_type> parameters{};
};

KernelOptions read_kernel_options(Arguments& args);

/// An integer, or one to three of them.
jitney_extent read_extent(Arguments& args, const char* name, int64_t least);

/// None leaves the choice open.
std::optional<jitney_stream> read_stream(Arguments& args);

/// A copy of any object that has the buffer protocol, or null.
Object bytes_of(PyObject* value);

/// Whether it is a bool of NumPy's or of ctypes.
bool is_foreign_bool(PyObject* value);

bool is_tensor_map(PyObject* value);

/// Leaves the tensor of a jitney.TensorMap in `tensor`.
jitney_tensor_map encode_tensor_map(PyObject* map, BorrowedTensor& tensor);

}  // namespace jitney::python
