// Families of users' own kernels.
#include "runtime/python/binding/family.hpp"

#include <cstring>

#include "runtime/python/binding/kernel.hpp"
#include "runtime/python/binding/module.hpp"

namespace jitney::python {
namespace {

/// The names in C++ of the dtypes that have been met. Guarded by the GIL.
PyObject* type_names() {
  static PyObject* const by_dtype = own(PyDict_New()).release();
  return by_dtype;
}

Object create(Arguments& args) {
  Object wrap = share(args.object());
  const KernelOptions options = read_kernel_options(args);
  const std::shared_ptr<Runtime> runtime = current_runtime();
  auto handle = std::make_unique<FamilyHandle>(
      FamilyHandle{without_gil([&] { return KernelFamily(*runtime, options); }), std::move(wrap)});
  const Object keywords = share(handle->names.keywords.get());
  return own(PyTuple_Pack(2, to_handle(std::move(handle)).get(), keywords.get()));
}

Object find(Arguments& args) {
  FamilyHandle& handle = args.handle<FamilyHandle>();
  args.object();  // the key, by which torch.compile knows the family
  PyObject* in_order = args.object();
  const GivenValues values(handle.names, in_order, args.object());

  Kernel kernel = without_gil([&] { return handle.family.find(values.get()); });
  jitney_kernel* const address = kernel.get();
  auto known = handle.kernels.find(address);
  if (known == handle.kernels.end()) {
    const Object made = to_handle(std::make_unique<KernelHandle>(KernelHandle{std::move(kernel)}));
    Object wrapped =
        call_function(handle.wrap.get(), "(OO)", made.get(), to_tuple(values.get()).get());
    known = handle.kernels.try_emplace(address, std::move(wrapped)).first;
  }
  return share(known->second.get());
}

}  // namespace

ValueNames::ValueNames(std::span<const char* const> names)
    : texts(names), keywords(own(PyTuple_New(std::ssize(names)))) {
  for (Py_ssize_t i = 0; i < std::ssize(names); ++i) {
    PyTuple_SetItem(keywords.get(), i, own(PyUnicode_InternFromString(names[i])).release());
  }
}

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
  if (!PyLong_Check(given)) {
    if (PyObject* known = PyDict_GetItem(type_names(), given)) return read_value(name, known);
    if (is_foreign_bool(given)) return {.name = PyObject_IsTrue(given) == 1 ? "true" : "false"};
  }
  if (PyIndex_Check(given) != 0) return {.integer = Arguments({&given, 1}).integer(name)};

  const Object type_name = call_hook("type_name", "(O)", given);
  if (type_name.get() == Py_None) refuse_type(name, "an integer, a bool, a name or a dtype", given);
  // Another thread may have added it meanwhile, and borrowed that name.
  return read_value(
      name,
      own(PyObject_CallMethod(type_names(), "setdefault", "OO", given, type_name.get())).get());
}

GivenValues::GivenValues(const ValueNames& names, PyObject* in_order, PyObject* by_name)
    : values_(names.texts.size(), &memory_) {
  const Py_ssize_t ordered = PyTuple_Size(in_order);
  const auto refuse_values = [&] {
    raise(PyExc_TypeError, "expected one value for each of %R, got %R and %R", names.keywords.get(),
          in_order, by_name);
  };
  if (ordered + PyDict_Size(by_name) != std::ssize(values_)) refuse_values();
  for (Py_ssize_t i = 0; i < std::ssize(values_); ++i) {
    PyObject* given = i < ordered
                          ? PyTuple_GetItem(in_order, i)
                          : PyDict_GetItem(by_name, PyTuple_GetItem(names.keywords.get(), i));
    if (given == nullptr) refuse_values();
    values_[i] = read_value(names.texts[i], given);
  }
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

Methods family_methods() {
  return {method<create>("family_create"), method<find>("family_find")};
}

}  // namespace jitney::python
