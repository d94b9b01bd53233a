// The few pieces of C++ that make Python's limited API safe to use: references, errors, the GIL.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <typeinfo>
#include <utility>

#include <Python.h>
#include <jitney/core.hpp>

namespace jitney::python {

/// Thrown once a Python exception is set.
struct PythonError {};

struct Release {
  void operator()(PyObject* object) const noexcept { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

/// Takes the new reference that a function of Python's returned, or throws if it failed.
inline Object own(PyObject* result) {
  if (result == nullptr) throw PythonError{};
  return Object(result);
}

inline Object share(PyObject* borrowed) {
  return Object(Py_NewRef(borrowed));
}

inline Object none() {
  return share(Py_None);
}

/// Bytes that are not UTF-8, as in some paths and compiler logs, survive as escapes.
Object to_text(std::string_view text);

Object to_list(std::span<const int64_t> values);

/// Sets an exception, with a message as for PyErr_Format, and throws.
template <class... Args>
[[noreturn]] void raise(PyObject* type, const char* pattern, Args... args) {
  PyErr_Format(type, pattern, args...);
  throw PythonError{};
}

/// Raises TypeError("<name>: expected <expected>, got <the type of given>").
[[noreturn]] void refuse_type(const char* name, const char* expected, PyObject* given);

/// Calls a function of jitney._hooks, with arguments as for Py_BuildValue.
template <class... Args>
Object call_hook(const char* name, const char* format, Args... args) {
  const Object hooks = own(PyImport_ImportModule("jitney._hooks"));
  return own(PyObject_CallMethod(hooks.get(), name, format, args...));
}

/// Runs `body` while other threads run Python. Any call of the library's may compile or block.
template <class Body>
decltype(auto) without_gil(Body&& body) {
  const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> state(PyEval_SaveThread(),
                                                                       PyEval_RestoreThread);
  return std::forward<Body>(body)();
}

/// Holds the GIL, for a callback from the library.
class GilScope {
 public:
  GilScope() = default;
  GilScope(const GilScope&) = delete;
  GilScope& operator=(const GilScope&) = delete;
  ~GilScope() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_Ensure();
};

/// Gives a C++ object to Python, as a capsule that only Arguments::handle<T> opens.
template <class T>
Object to_handle(std::unique_ptr<T> object) {
  Object capsule = own(PyCapsule_New(object.get(), typeid(T).name(), [](PyObject* dying) {
    delete static_cast<T*>(PyCapsule_GetPointer(dying, typeid(T).name()));
  }));
  std::ignore = object.release();
  return capsule;
}

/// Sets the Python exception that stands for the C++ one in flight.
void translate_exception() noexcept;

}  // namespace jitney::python
