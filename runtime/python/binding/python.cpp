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

void refuse_type(const char* name, const char* expected, PyObject* given) {
  const Object type = own(PyObject_Type(given));
  raise(PyExc_TypeError, "%s: expected %s, got %S", name, expected,
        own(PyObject_GetAttrString(type.get(), "__name__")).get());
}

void park_thread() noexcept {
  for (;;) pause();
}

void translate_exception() noexcept {
  try {
    try {
      throw;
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
    park_thread();  // as in or_park(), from Python code that reading an argument ran
  }
}

}  // namespace jitney::python
