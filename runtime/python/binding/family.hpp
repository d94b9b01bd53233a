// What the files on families share.
#pragma once

#include <array>
#include <memory_resource>
#include <span>
#include <unordered_map>
#include <vector>

#include <jitney/family.hpp>

#include "runtime/python/binding/python.hpp"

namespace jitney::python {

/// The names of a call's values.
struct ValueNames {
  explicit ValueNames(std::span<const char* const> names);

  std::span<const char* const> texts;
  Object keywords;  // the same, as a tuple
};

/// Guarded by the GIL.
struct FamilyHandle {
  KernelFamily family;
  Object wrap;  // makes a jitney.Kernel of a handle and its values
  ValueNames names{family.parameters()};
  std::unordered_map<jitney_kernel*, Object> kernels{};
};

/// A name is borrowed from `given`.
jitney_value read_value(const char* name, PyObject* given);

/// One value for each name, from a tuple and a dict, which must outlive it.
class GivenValues {
 public:
  GivenValues(const ValueNames& names, PyObject* in_order, PyObject* by_name);

  [[nodiscard]] std::span<const jitney_value> get() const { return values_; }

 private:
  std::array<std::byte, 512> stack_;
  std::pmr::monotonic_buffer_resource memory_{stack_.data(), stack_.size()};
  std::pmr::vector<jitney_value> values_;
};

Object to_tuple(std::span<const jitney_value> values);

}  // namespace jitney::python
