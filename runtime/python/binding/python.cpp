#include "runtime/python/binding/python.hpp"

#include <unistd.h>

#include <exception>
#include <new>

namespace jitney::python {

Object to_text(std::string_view text) {
  return own(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

Object to_list(std::span<const int64_t> values) {
  Object list = own(PyList_New(0));
  for (const int64_t value : values) {
    if (PyList_Append(list.get(), own(PyLong_FromLongLong(value)).get()) != 0) throw PythonError{};
  }
  return list;
}

void set_argument_error(PyObject* type, const Object& message, const Object& argument,
                        const Object& problem) {
  const Object error =
      call_hook("argument_error", "(OOOO)", type, message.get(), argument.get(), problem.get());
  PyErr_SetObject(type, error.get());
}

void refuse_type(const char* name, const char* expected, PyObject* given) {
  const Object type = own(PyObject_Type(given));
  refuse_argument(PyExc_TypeError, name, "expected %s, got %S", expected,
                  own(PyObject_GetAttrString(type.get(), "__name__")).get());
}

void sleep_until_exit() noexcept {
  for (;;) pause();
}

void translate_exception() noexcept {
  try {
    try {
      throw;
    } catch (const ArgumentError& error) {
      set_argument_error(PyExc_ValueError, to_text(error.what()), to_text(error.argument()),
                         to_text(error.problem()));
    } catch (const Error& error) {
      const Object type = call_hook("exception_type", "(i)", error.status());
      PyErr_SetObject(type.get(), to_text(error.what()).get());
    }
  } catch (const PythonError&) {
    return;
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_SystemError, error.what());
  } catch (...) {
    sleep_until_exit();  // as in unless_python_exits(), from Python code that reading an argument
                         // ran
  }
}

}  // namespace jitney::python
