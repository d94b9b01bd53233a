#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <optional>
#include <vector>

#include "runtime/python/binding/kernel.hpp"

namespace jitney::python {

/// Turns Python values into the arguments of one launch. Those of usual size take no allocation.
class ArgumentPacker {
 public:
  explicit ArgumentPacker(const KernelHandle& kernel);

  /// Takes the argument for the next parameter.
  void add(PyObject* value);

  [[nodiscard]] const void* const* values() const { return values_.data(); }
  [[nodiscard]] const jitney_type* types() const { return types_.data(); }

  /// The current stream of the first GPU tensor's framework.
  [[nodiscard]] std::optional<jitney_stream> stream() const { return stream_; }

 private:
  [[nodiscard]] const char* name() const;
  [[nodiscard]] const jitney_type& parameter() const { return kernel_.parameters[values_.size()]; }

  template <class T>
  void add_value(const T& value, jitney_type type = detail::type_of(T{})) {
    values_.push_back(new (memory_.allocate(sizeof value, alignof(T))) T(value));
    types_.push_back(type);
  }

  void add_number(PyObject* value);
  void add_integer(PyObject* value);
  void add_tensor_map(PyObject* value);
  bool try_add_tensor(PyObject* value);
  void add_buffer(PyObject* value);
  void note_tensor(const BorrowedTensor& tensor, PyObject* value);

  const KernelHandle& kernel_;
  std::array<std::byte, 4096> stack_;
  std::pmr::monotonic_buffer_resource memory_{stack_.data(), stack_.size()};
  std::pmr::vector<const void*> values_;
  std::pmr::vector<jitney_type> types_;
  std::optional<jitney_stream> stream_;
};

}  // namespace jitney::python
