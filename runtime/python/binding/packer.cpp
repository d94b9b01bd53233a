#include "runtime/python/binding/packer.hpp"

#include <cstring>
#include <deque>
#include <string>
#include <string_view>

namespace jitney::python {
namespace {

constexpr jitney_type number_type(uint8_t code, std::size_t size) {
  return {size, JITNEY_TYPE_NUMBER, {code, static_cast<uint8_t>(8 * size), 1}};
}

/// The buffer protocol's format of one element, as in the struct module. Empty for no buffer.
std::string format_of(PyObject* value) {
  const Object view(PyMemoryView_FromObject(value));
  if (!view) {
    PyErr_Clear();
    return "";
  }
  const Object format = own(PyObject_GetAttrString(view.get(), "format"));
  return PyUnicode_AsUTF8AndSize(format.get(), nullptr);
}

// The scalars of NumPy and ctypes are numbers. Whatever has a length, as bytes do, is not.
jitney_type type_of_buffer(PyObject* value, std::size_t size) {
  if (PySequence_Check(value) != 0) return {size};
  std::string format = format_of(value);
  format.erase(0, format.find_first_not_of("@=<"));
  for (const auto& [letters, code] :
       {std::pair<std::string_view, uint8_t>{"bhilq", JITNEY_DTYPE_INT},
        {"BHILQ", JITNEY_DTYPE_UINT},
        {"efd", JITNEY_DTYPE_FLOAT},
        {"?", JITNEY_DTYPE_BOOL}}) {
    if (format.size() == 1 && letters.find(format) != std::string_view::npos) {
      return number_type(code, size);
    }
  }
  return {size};
}

}  // namespace

Object bytes_of(PyObject* value) {
  if (PyBytes_Check(value)) return share(value);
  const Object view(PyMemoryView_FromObject(value));
  if (view) return own(PyBytes_FromObject(view.get()));
  PyErr_Clear();
  return nullptr;
}

bool is_foreign_bool(PyObject* value) {
  return type_of_buffer(value, 1).dtype.code == JITNEY_DTYPE_BOOL;
}

ArgumentPacker::ArgumentPacker(const KernelHandle& kernel)
    : kernel_(kernel), values_(&memory_), types_(&memory_) {
  values_.reserve(kernel.parameters.size());
  types_.reserve(kernel.parameters.size());
}

void ArgumentPacker::add(PyObject* value) {
  if (value == Py_None) return add_value(nullptr);
  if (PyLong_Check(value) || PyFloat_Check(value)) return add_number(value);
  if (is_tensor_map(value)) return add_tensor_map(value);
  if (PyBytes_Check(value) || !try_add_tensor(value)) add_buffer(value);
}

const char* ArgumentPacker::name() const {
  static auto* const names = new std::deque<std::string>;  // guarded by the GIL
  while (names->size() <= values_.size()) {
    names->push_back("argument " + std::to_string(names->size()));
  }
  return (*names)[values_.size()].c_str();
}

// The library converts it from 64 bits to its parameter's type.
void ArgumentPacker::add_number(PyObject* value) {
  if (parameter().kind != JITNEY_TYPE_UNKNOWN) {
    return PyFloat_Check(value) ? add_value(PyFloat_AsDouble(value)) : add_integer(value);
  }
  if (format_of(value).empty()) {  // which numpy.float64 has, though it is a float
    refuse_argument(PyExc_TypeError, name(),
                    "expected a number that states its type, as numpy.float32(3) or numpy.int64(3) "
                    "does, got %R: the parameter has %zu bytes, and is a struct or of a type that "
                    "the compiled code does not tell",
                    value, parameter().size);
  }
  add_buffer(value);
}

void ArgumentPacker::add_integer(PyObject* value) {
  if (PyBool_Check(value)) return add_value(value == Py_True);  // so that it is no address
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (overflow == 0) return add_value(number);
  const uint64_t large = PyLong_AsUnsignedLongLong(value);
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    refuse_argument(PyExc_ValueError, name(), "expected an integer of 8 bytes, got %S", value);
  }
  add_value(large);
}

void ArgumentPacker::add_tensor_map(PyObject* value) {
  BorrowedTensor tensor;
  try {
    const jitney_tensor_map map = encode_tensor_map(value, tensor);
    note_tensor(tensor, value);
    add_value(map);
  } catch (const ArgumentError& error) {
    refuse_argument(PyExc_ValueError, name(), "%s: %s", error.argument().c_str(),
                    error.problem().c_str());
  }
}

bool ArgumentPacker::try_add_tensor(PyObject* value) {
  BorrowedTensor tensor;
  try {
    if (!tensor.try_borrow(name(), value)) return false;
  } catch (const PythonError&) {
    // A NumPy array of records has __dlpack__, which refuses it.
    PyObject* type = nullptr;
    PyObject* error = nullptr;
    PyObject* traceback = nullptr;
    PyErr_Fetch(&type, &error, &traceback);
    std::array<Object, 3> raised{Object(type), Object(error), Object(traceback)};
    if (format_of(value).starts_with("T{")) return false;
    PyErr_Restore(raised[0].release(), raised[1].release(), raised[2].release());
    throw;
  }
  note_tensor(tensor, value);
  const jitney_tensor& view = *tensor.view();
  const void* address = static_cast<std::byte*>(view.data) + view.byte_offset;
  add_value(address, {sizeof address, JITNEY_TYPE_POINTER, view.dtype});
  return true;
}

void ArgumentPacker::add_buffer(PyObject* value) {
  const Object bytes = bytes_of(value);
  if (!bytes) {
    refuse_type(name(), "a tensor, a number, None, a TensorMap or a bytes-like object", value);
  }
  const std::size_t size = PyBytes_Size(bytes.get());
  types_.push_back(type_of_buffer(value, size));
  values_.push_back(std::memcpy(memory_.allocate(size + 1), PyBytes_AsString(bytes.get()), size));
}

void ArgumentPacker::note_tensor(const BorrowedTensor& tensor, PyObject* value) {
  const bool reachable = tensor.on_gpu() ? tensor.view()->device.id == kernel_.device
                                         : call_hook("is_pinned", "(O)", value).get() == Py_True;
  if (!reachable) {
    refuse_argument(PyExc_ValueError, name(),
                    "expected a tensor on GPU %d or in pinned host memory", kernel_.device);
  }
  if (tensor.on_gpu() && !stream_) stream_ = tensor.current_stream();
}

}  // namespace jitney::python
