// Launches of users' own kernels.
#include <vector>

#include "runtime/python/binding/kernel.hpp"
#include "runtime/python/binding/module.hpp"
#include "runtime/python/binding/packer.hpp"

namespace jitney::python {
namespace {

Object launch(Arguments& args) {
  const KernelHandle& handle = args.handle<KernelHandle>().loaded();
  args.object();  // the key, by which torch.compile knows the kernel
  PyObject* values = args.object();
  const jitney_launch_options options{.struct_size = sizeof options,
                                      .grid = read_extent(args, "grid", 0),
                                      .block = read_extent(args, "block", 1),
                                      .cluster = read_extent(args, "cluster", 1),
                                      .shared_bytes = args.integer<uint32_t>("shared_bytes"),
                                      .cooperative = args.flag() ? 1 : 0,
                                      .dependent = args.flag() ? 1 : 0};
  std::optional<jitney_stream> stream = read_stream(args);

  const Py_ssize_t count = PyTuple_Size(values);
  if (count != std::ssize(handle.parameters)) {
    raise(PyExc_TypeError, "expected the kernel's %zu arguments, got %zd", handle.parameters.size(),
          count);
  }
  ArgumentPacker packer(handle);
  for (Py_ssize_t i = 0; i < count; ++i) packer.add(PyTuple_GetItem(values, i));
  if (!stream) stream = packer.stream();
  if (!stream) stream = ask_for_current_stream(Py_None, handle.device);

  check(without_gil([&] {
    return jitney_kernel_launch_typed(handle.kernel.get(), &options, packer.values(),
                                      packer.types(), count, *stream);
  }));
  return none();
}

Object tensor_map_bytes(Arguments& args) {
  BorrowedTensor tensor;
  const jitney_tensor_map map = encode_tensor_map(args.object(), tensor);
  return own(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(&map), sizeof map));
}

}  // namespace

jitney_extent read_extent(Arguments& args, const char* name, int64_t least) {
  PyObject* given = args.object();
  if (PyLong_CheckExact(given) || PySequence_Check(given) == 0)
    return {Arguments({&given, 1}).integer<uint32_t>(name, least)};
  Items sizes(name, given);
  if (sizes.left() < 1 || sizes.left() > 3) {
    refuse_argument(PyExc_ValueError, name, "expected 1 to 3 sizes, got %R", given);
  }
  const auto next = [&] { return sizes.left() > 0 ? sizes.integer<uint32_t>(name, least) : 1; };
  const jitney_extent extent{next(), next(), next()};
  // To the library a 0 means an empty launch only in x.
  return extent.y == 0 || extent.z == 0 ? jitney_extent{} : extent;
}

std::optional<jitney_stream> read_stream(Arguments& args) {
  if (args.skip_none()) return std::nullopt;
  Object given = share(args.object());
  if (!PyLong_Check(given.get())) {
    // PyTorch's streams are read here, since the hook would cost a third of a launch.
    static PyObject* const attribute = PyUnicode_InternFromString("cuda_stream");
    Object own_address(PyObject_GetAttr(given.get(), attribute));
    if (!own_address) PyErr_Clear();
    given = own_address ? std::move(own_address) : call_hook("stream_address", "(O)", given.get());
  }
  PyObject* address = given.get();
  if (PyIndex_Check(address) == 0) refuse_type("stream", "a stream or its address", address);
  return Arguments({&address, 1}).address<jitney_stream>("stream");
}

bool is_tensor_map(PyObject* value) {
  static PyObject* type = nullptr;  // guarded by the GIL, which an import may release
  if (type == nullptr) {
    const Object module = own(PyImport_ImportModule("jitney._compiler.tensor_map"));
    type = own(PyObject_GetAttrString(module.get(), "TensorMap")).release();
  }
  return PyObject_TypeCheck(value, reinterpret_cast<PyTypeObject*>(type));
}

jitney_tensor_map encode_tensor_map(PyObject* map, BorrowedTensor& tensor) {
  static PyObject* const attribute = PyUnicode_InternFromString("_fields");
  Items fields("map", own(PyObject_GetAttr(map, attribute)).get());
  tensor.borrow("tensor", fields.object());
  const std::vector<int64_t> box = fields.integers("box");
  const jitney_tensor_map_args args{
      .struct_size = sizeof args,
      .tensor = tensor.view(),
      .box = box.data(),
      .box_count = box.size(),
      .swizzle_bytes = fields.integer<int32_t>("swizzle_bytes"),
      .l2_promotion_bytes = fields.integer<int32_t>("l2_promotion_bytes")};
  jitney_tensor_map encoded;
  check(jitney_tensor_map_encode(&args, &encoded));
  return encoded;
}

Methods launch_methods() {
  return {method<launch>("kernel_launch"), method<tensor_map_bytes>("tensor_map_bytes")};
}

}  // namespace jitney::python
