#include "runtime/python/binding/arguments.hpp"

namespace jitney::python {

int64_t Arguments::integer_between(const char* name, int64_t least, int64_t most) {
  PyObject* given = object();
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(given, &overflow);
  if (value == -1 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw PythonError{};
    PyErr_Clear();
    refuse_type(name, "an integer", given);
  }
  if (overflow < 0 || (overflow == 0 && value < least)) {
    refuse_argument(PyExc_ValueError, name, "expected at least %ld, got %S", least, given);
  }
  if (overflow > 0 || value > most) {
    refuse_argument(PyExc_ValueError, name, "expected at most %ld, got %S", most, given);
  }
  return value;
}

double Arguments::real(const char* name) {
  PyObject* given = object();
  const double value = PyFloat_AsDouble(given);
  if (value == -1 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw PythonError{};
    PyErr_Clear();
    refuse_type(name, "a number", given);
  }
  return value;
}

bool Arguments::flag() {
  const int truth = PyObject_IsTrue(object());
  if (truth < 0) throw PythonError{};
  return truth != 0;
}

std::string Arguments::text(const char* name) {
  if (skip_none()) return {};
  PyObject* given = object();
  if (!PyUnicode_Check(given)) refuse_type(name, "a string", given);
  const Object bytes = own(PyUnicode_AsEncodedString(given, "utf-8", "surrogateescape"));
  std::string text(PyBytes_AsString(bytes.get()), PyBytes_Size(bytes.get()));
  if (text.find('\0') != std::string::npos) {
    refuse_argument(PyExc_ValueError, name, "expected a string with no null character");
  }
  return text;
}

int32_t Arguments::choice(const char* name, std::initializer_list<const char*> choices) {
  PyObject* given = object();
  int32_t position = 0;
  for (const char* choice : choices) {
    if (PyUnicode_Check(given) && PyUnicode_CompareWithASCIIString(given, choice) == 0) {
      return position;
    }
    ++position;
  }
  std::string list;
  for (const char* choice : choices) list += (list.empty() ? "'" : "' or '") + std::string(choice);
  refuse_argument(PyExc_ValueError, name, "expected %s', got %R", list.c_str(), given);
}

std::vector<int64_t> Arguments::integers(const char* name) {
  std::vector<int64_t> values;
  for (Items items(name, object()); items.left() > 0;) values.push_back(items.integer(name));
  return values;
}

std::vector<std::string> Arguments::texts(const char* name) {
  std::vector<std::string> values;
  for (Items items(name, object()); items.left() > 0;) values.push_back(items.text(name));
  return values;
}

Items::Items(const char* name, PyObject* iterable) : Arguments({}) {
  if (PyUnicode_Check(iterable) || iterable == Py_None || PyLong_Check(iterable)) {
    refuse_type(name, "a sequence", iterable);
  }
  tuple_ = own(PySequence_Tuple(iterable));
  borrowed_.resize(PyTuple_Size(tuple_.get()));
  for (Py_ssize_t i = 0; i < std::ssize(borrowed_); ++i) {
    borrowed_[i] = PyTuple_GetItem(tuple_.get(), i);
  }
  static_cast<Arguments&>(*this) = Arguments(borrowed_);
}

}  // namespace jitney::python
