// Families of users' own kernels.
#include <array>
#include <cstring>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include <jitney/family.hpp>

#include "runtime/python/binding/kernel.hpp"
#include "runtime/python/binding/module.hpp"

namespace jitney::python {
namespace {

/// Guarded by the GIL.
struct FamilyHandle {
  KernelFamily family;
  Object wrap;  // makes a jitney.Kernel of a handle and its values
  std::span<const char* const> names = family.parameters();
  Object keywords{};  // the names again, as a tuple
  std::unordered_map<jitney_kernel*, Object> kernels{};
};

jitney_value read_value(const char* name, PyObject* given) {
  if (PyBool_Check(given)) return {.name = given == Py_True ? "true" : "false"};
  if (PyUnicode_Check(given)) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(given, &size);
    if (text == nullptr) throw PythonError{};
    if (std::cmp_not_equal(std::strlen(text), size)) {
      refuse_argument(PyExc_ValueError, name, "expected a string with no null character");
    }
    return {.name = text};
  }
  if (!PyLong_Check(given) && is_foreign_bool(given)) {
    return {.name = PyObject_IsTrue(given) == 1 ? "true" : "false"};
  }
  if (PyIndex_Check(given) == 0) refuse_type(name, "an integer, a bool or a name", given);
  return {.integer = Arguments({&given, 1}).integer(name)};
}

Object to_tuple(std::span<const jitney_value> values) {
  Object tuple = own(PyTuple_New(std::ssize(values)));
  for (Py_ssize_t i = 0; i < std::ssize(values); ++i) {
    const auto [integer, name] = values[i];
    Object item = name != nullptr ? to_text(name) : own(PyLong_FromLongLong(integer));
    PyTuple_SetItem(tuple.get(), i, item.release());
  }
  return tuple;
}

Object create(Arguments& args) {
  Object wrap = share(args.object());
  const KernelOptions options = read_kernel_options(args);
  const std::shared_ptr<Runtime> runtime = current_runtime();
  auto handle = std::make_unique<FamilyHandle>(
      FamilyHandle{without_gil([&] { return KernelFamily(*runtime, options); }), std::move(wrap)});
  Object keywords = own(PyTuple_New(std::ssize(handle->names)));
  for (Py_ssize_t i = 0; i < std::ssize(handle->names); ++i) {
    PyTuple_SetItem(keywords.get(), i, own(PyUnicode_InternFromString(handle->names[i])).release());
  }
  handle->keywords = share(keywords.get());
  return own(PyTuple_Pack(2, to_handle(std::move(handle)).get(), keywords.get()));
}

Object find(Arguments& args) {
  FamilyHandle& handle = args.handle<FamilyHandle>();
  args.object();  // the key, by which torch.compile knows the family
  PyObject* in_order = args.object();
  PyObject* by_name = args.object();
  const Py_ssize_t ordered = PyTuple_Size(in_order);
  const auto refuse_values = [&] {
    raise(PyExc_TypeError, "expected one value for each of %R, got %R and %R",
          handle.keywords.get(), in_order, by_name);
  };
  if (ordered + PyDict_Size(by_name) != std::ssize(handle.names)) refuse_values();

  std::array<std::byte, 512> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<jitney_value> values(handle.names.size(), &memory);
  for (Py_ssize_t i = 0; i < std::ssize(values); ++i) {
    PyObject* given = i < ordered
                          ? PyTuple_GetItem(in_order, i)
                          : PyDict_GetItem(by_name, PyTuple_GetItem(handle.keywords.get(), i));
    if (given == nullptr) refuse_values();
    values[i] = read_value(handle.names[i], given);
  }

  Kernel kernel = without_gil([&] { return handle.family.find(values); });
  jitney_kernel* const address = kernel.get();
  auto known = handle.kernels.find(address);
  if (known == handle.kernels.end()) {
    const Object made = to_handle(std::make_unique<KernelHandle>(KernelHandle{std::move(kernel)}));
    Object wrapped = call_function(handle.wrap.get(), "(OO)", made.get(), to_tuple(values).get());
    known = handle.kernels.try_emplace(address, std::move(wrapped)).first;
  }
  return share(known->second.get());
}

}  // namespace

Methods family_methods() {
  return {method<create>("family_create"), method<find>("family_find")};
}

}  // namespace jitney::python
