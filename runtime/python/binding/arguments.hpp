#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <typeinfo>
#include <vector>

#include "runtime/python/binding/python.hpp"

namespace jitney::python {

/// Reads a call's positional arguments, or a sequence's items, in order. Each reader takes the
/// name by which the user knows the argument, for its errors.
class Arguments {
 public:
  explicit Arguments(std::span<PyObject* const> items) : items_(items) {}

  [[nodiscard]] std::size_t left() const { return items_.size(); }

  PyObject* object() {
    if (items_.empty()) raise(PyExc_TypeError, "too few arguments");
    PyObject* first = items_.front();
    items_ = items_.subspan(1);
    return first;
  }

  /// Consumes the next argument only if it is None.
  bool skip_none() {
    if (items_.empty() || items_.front() != Py_None) return false;
    object();
    return true;
  }

  /// Anything with __index__ whose value is at least `least` and fits in T.
  template <class T = int64_t>
  T integer(const char* name, int64_t least = std::numeric_limits<T>::min()) {
    constexpr auto kMost = std::min<uint64_t>(std::numeric_limits<T>::max(), INT64_MAX);
    return static_cast<T>(integer_between(name, least, kMost));
  }

  /// For a field in which 0 asks for the default: None gives 0, and 0 itself is refused.
  template <class T = int64_t>
  T positive_or_none(const char* name) {
    return skip_none() ? 0 : integer<T>(name, 1);
  }

  double real(const char* name);
  bool flag();

  /// None gives the empty string.
  std::string text(const char* name);

  /// The position of a string among `choices`.
  int32_t choice(const char* name, std::initializer_list<const char*> choices);

  /// An address, such as a stream's or a graph's. None gives null.
  template <class Pointer>
  Pointer address(const char* name) {
    return std::bit_cast<Pointer>(skip_none() ? 0 : integer(name, 0));
  }

  template <class T>
  T& handle() {
    void* address = PyCapsule_GetPointer(object(), typeid(T).name());
    if (address == nullptr) throw PythonError{};
    return *static_cast<T*>(address);
  }

  std::vector<int64_t> integers(const char* name);
  std::vector<std::string> texts(const char* name);

 private:
  int64_t integer_between(const char* name, int64_t least, int64_t most);

  std::span<PyObject* const> items_;
};

/// Holds the items of any iterable but a string, to be read as arguments.
class Items : public Arguments {
 public:
  Items(const char* name, PyObject* iterable);

 private:
  Object tuple_;
  std::vector<PyObject*> borrowed_;
};

/// For a field in which NULL asks for the default.
template <class Container>
auto data_or_null(const Container& values) {
  return values.empty() ? nullptr : values.data();
}

using Function = Object (*)(Arguments&);

/// The method table's entry for `kFunction`.
template <Function kFunction>
PyMethodDef method(const char* name) {
  const auto call = +[](PyObject*, PyObject* const* items, Py_ssize_t count) noexcept -> PyObject* {
    try {
      Arguments arguments({items, static_cast<std::size_t>(count)});
      Object result = kFunction(arguments);
      // What a callback raised, such as Ctrl-C in the log's, comes out of the call.
      return PyErr_Occurred() == nullptr ? result.release() : nullptr;
    } catch (...) {
      translate_exception();
      return nullptr;
    }
  };
  // Python keeps every kind of function under one type. Going through void() says that is meant.
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)), METH_FASTCALL,
          nullptr};
}

}  // namespace jitney::python
