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

/// Sets an exception that has the attributes `argument` and `problem`.
void set_argument_error(PyObject* type, const Object& message, const Object& argument,
                        const Object& problem);

/// Raises "<name>: <problem>", with a problem as for PyErr_Format.
template <class... Args>
[[noreturn]] void refuse_argument(PyObject* type, const char* name, const char* pattern,
                                  Args... args) {
  const Object problem = own(PyUnicode_FromFormat(pattern, args...));
  const Object message = own(PyUnicode_FromFormat("%s: %U", name, problem.get()));
  set_argument_error(type, message, to_text(name), problem);
  throw PythonError{};
}

/// Raises TypeError("<name>: expected <expected>, got <the type of given>").
[[noreturn]] void refuse_type(const char* name, const char* expected, PyObject* given);

[[noreturn]] void sleep_until_exit() noexcept;

/// For a call that may take the GIL. While Python exits, it ends a daemon thread that tries, by
/// unwinding its stack. That would abort the process, so the thread stops here instead.
template <class Call>
auto unless_python_exits(Call call) noexcept {
  try {
    return call();
  } catch (...) {
    sleep_until_exit();
  }
}

/// Takes arguments as for Py_BuildValue. A callback's exception stays set until the library has
/// returned, and no Python code may run before it is raised.
template <class... Args>
Object call_function(PyObject* function, const char* format, Args... args) {
  if (PyErr_Occurred() != nullptr) throw PythonError{};
  return own(unless_python_exits([&] { return PyObject_CallFunction(function, format, args...); }));
}

/// Calls a function of jitney._hooks.
template <class... Args>
Object call_hook(const char* name, const char* format, Args... args) {
  if (PyErr_Occurred() != nullptr) throw PythonError{};
  const Object hooks =
      own(unless_python_exits([] { return PyImport_ImportModule("jitney._hooks"); }));
  return call_function(own(PyObject_GetAttrString(hooks.get(), name)).get(), format, args...);
}

/// Runs `body` while other threads run Python. Any call of the library's may compile or block.
template <class Body>
decltype(auto) without_gil(Body&& body) {
  struct Restore {
    void operator()(PyThreadState* state) const noexcept {
      unless_python_exits([state] { PyEval_RestoreThread(state); });
    }
  };
  const std::unique_ptr<PyThreadState, Restore> state(PyEval_SaveThread());
  return std::forward<Body>(body)();
}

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

/// Runs a callback from the library with the GIL. Returns false if `body` raised, whose exception
/// then stays set, or if Python has begun to exit.
template <class Body>
bool with_gil(Body body) noexcept {
  if (Py_IsInitialized() == 0) return false;
  const PyGILState_STATE state = unless_python_exits(PyGILState_Ensure);
  bool succeeded = true;
  try {
    body();
  } catch (...) {
    translate_exception();
    succeeded = false;
  }
  PyGILState_Release(state);
  return succeeded;
}

}  // namespace jitney::python
