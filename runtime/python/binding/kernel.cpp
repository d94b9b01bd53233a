// Users' own kernels.
#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <jitney/kernel.hpp>

#include "runtime/python/binding/arguments.hpp"
#include "runtime/python/binding/module.hpp"
#include "runtime/python/binding/tensor.hpp"

namespace jitney::python {
namespace {

std::map<std::string, std::string> read_headers(Arguments& args) {
  std::map<std::string, std::string> headers;
  for (Items pairs("headers", args.object()); pairs.left() > 0;) {
    Items pair("headers", pairs.object());
    const std::string name = pair.text("headers");
    headers[name] = pair.text("headers");
  }
  return headers;
}

Object start(const KernelOptions& options) {
  const std::shared_ptr<Runtime> runtime = current_runtime();
  return to_handle(without_gil([&] { return std::make_unique<Kernel>(*runtime, options); }));
}

Object create_op(Arguments& args) {
  return start({.op = args.text("op"), .op_params = args.text("params")});
}

Object create(Arguments& args) {
  return start(
      {.code = args.text("code"),
       .source = args.text("source"),
       .entry = args.text("entry"),
       .defines = args.texts("defines"),
       .options = args.texts("options"),
       .include_paths = args.texts("include_paths"),
       .headers = read_headers(args),
       .arch = args.text("arch"),
       .device = args.skip_none() ? jitney_device{} : gpu(args.integer<int32_t>("device", 0))});
}

Object poll(Arguments& args) {
  const Kernel& kernel = args.handle<Kernel>();
  return own(PyBool_FromLong(without_gil([&] { return kernel.poll(); }) ? 1 : 0));
}

Object wait(Arguments& args) {
  const Kernel& kernel = args.handle<Kernel>();
  without_gil([&] { kernel.wait(); });
  return none();
}

Object info(Arguments& args) {
  const Kernel& kernel = args.handle<Kernel>();
  return to_text(without_gil([&] { return kernel.info(); }));
}

Object cubin(Arguments& args) {
  const Kernel& kernel = args.handle<Kernel>();
  const std::span<const std::byte> bytes = without_gil([&] { return kernel.cubin(); });
  return own(
      PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)));
}

/// An integer, or one to three of them.
jitney_extent read_extent(Arguments& args, const char* name, int64_t least) {
  PyObject* given = args.object();
  if (PySequence_Check(given) == 0) return {Arguments({&given, 1}).integer<uint32_t>(name, least)};
  Items sizes(name, given);
  if (sizes.left() < 1 || sizes.left() > 3) {
    refuse_argument(PyExc_ValueError, name, "expected 1 to 3 sizes, got %R", given);
  }
  const auto next = [&] { return sizes.left() > 0 ? sizes.integer<uint32_t>(name, least) : 1; };
  const jitney_extent extent{next(), next(), next()};
  // To the library a 0 means an empty launch only in x.
  return extent.y == 0 || extent.z == 0 ? jitney_extent{} : extent;
}

/// None leaves the choice to the tensors.
std::optional<jitney_stream> read_stream(Arguments& args) {
  if (args.skip_none()) return std::nullopt;
  Object given = share(args.object());
  if (!PyLong_Check(given.get())) given = call_hook("stream_address", "(O)", given.get());
  PyObject* address = given.get();
  if (PyIndex_Check(address) == 0) refuse_type("stream", "a stream or its address", address);
  return Arguments({&address, 1}).address<jitney_stream>("stream");
}

/// Turns Python values into the bytes of a kernel's parameters.
class ParameterPacker {
 public:
  explicit ParameterPacker(int32_t device) : device_(device) {}

  /// `size` is the parameter's, which decides the width of a Python number.
  void add(PyObject* value, std::size_t size) {
    name_ = "argument " + std::to_string(values_.size());
    if (value == Py_None) return add_bytes(nullptr);
    if (PyLong_Check(value)) return add_integer(value, size);
    if (PyFloat_Check(value)) {
      const double number = PyFloat_AsDouble(value);
      return size == sizeof(float) ? add_bytes(static_cast<float>(number)) : add_bytes(number);
    }
    if (BorrowedTensor tensor; tensor.try_borrow(name_.c_str(), value)) {
      return add_tensor(tensor, value);
    }

    const Object buffer(PyMemoryView_FromObject(value));
    if (!buffer) {
      PyErr_Clear();
      refuse_type(name_.c_str(), "a tensor, a number, None or a bytes-like object", value);
    }
    const Object bytes = own(PyBytes_FromObject(buffer.get()));
    values_.emplace_back(PyBytes_AsString(bytes.get()), PyBytes_Size(bytes.get()));
  }

  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }

  /// The current stream of the first GPU tensor's framework.
  [[nodiscard]] std::optional<jitney_stream> stream() const { return stream_; }

 private:
  template <class T>
  void add_bytes(T value, std::size_t size = sizeof(T)) {
    values_.emplace_back(reinterpret_cast<const char*>(&value), size);
  }

  // The driver does not tell whether a parameter is signed, so either reading may fit.
  void add_integer(PyObject* value, std::size_t size) {
    size = std::min(size, sizeof(uint64_t));
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    bool fits = overflow == 0;
    if (size < sizeof(uint64_t)) {
      const int64_t limit = int64_t{1} << (8 * size);
      fits = fits && number >= -limit / 2 && number < limit;
    } else if (overflow > 0) {
      PyLong_AsUnsignedLongLong(value);
      fits = PyErr_Occurred() == nullptr;
      PyErr_Clear();
    }
    if (!fits) {
      refuse_argument(PyExc_ValueError, name_.c_str(), "expected an integer of %zu bytes, got %S",
                      size, value);
    }
    add_bytes(PyLong_AsUnsignedLongLongMask(value), size);
  }

  void add_tensor(const BorrowedTensor& tensor, PyObject* value) {
    const jitney_tensor& view = *tensor.view();
    const bool reachable = tensor.on_gpu() ? view.device.id == device_
                                           : call_hook("is_pinned", "(O)", value).get() == Py_True;
    if (!reachable) {
      refuse_argument(PyExc_ValueError, name_.c_str(),
                      "expected a tensor on GPU %d or in pinned host memory", device_);
    }
    if (tensor.on_gpu() && !stream_) stream_ = tensor.current_stream();
    add_bytes(static_cast<std::byte*>(view.data) + view.byte_offset);
  }

  int32_t device_;
  std::string name_;
  std::vector<std::string> values_;
  std::optional<jitney_stream> stream_;
};

Object launch(Arguments& args) {
  const Kernel& kernel = args.handle<Kernel>();
  const auto device = args.integer<int32_t>("device");
  const std::vector<int64_t> expected_sizes = args.integers("parameter sizes");
  const jitney_launch_options options{.struct_size = sizeof options,
                                      .grid = read_extent(args, "grid", 0),
                                      .block = read_extent(args, "block", 1),
                                      .cluster = read_extent(args, "cluster", 1),
                                      .shared_bytes = args.integer<uint32_t>("shared_bytes"),
                                      .cooperative = args.flag() ? 1 : 0,
                                      .dependent = args.flag() ? 1 : 0};
  std::optional<jitney_stream> stream = read_stream(args);

  if (args.left() != expected_sizes.size()) {
    raise(PyExc_TypeError, "expected the kernel's %zu arguments, got %zu", expected_sizes.size(),
          args.left());
  }
  ParameterPacker packer(device);
  for (const int64_t size : expected_sizes) packer.add(args.object(), size);
  if (!stream) stream = packer.stream();
  if (!stream) stream = ask_for_current_stream(Py_None, device);

  std::vector<const void*> values;
  std::vector<std::size_t> sizes;
  for (const std::string& value : packer.values()) {
    values.push_back(value.data());
    sizes.push_back(value.size());
  }
  check(without_gil([&] {
    return jitney_kernel_launch(kernel.get(), &options, values.data(), sizes.data(), sizes.size(),
                                *stream);
  }));
  return none();
}

}  // namespace

Methods kernel_methods() {
  return {method<create>("kernel_create"), method<create_op>("kernel_create_op"),
          method<poll>("kernel_poll"),     method<wait>("kernel_wait"),
          method<info>("kernel_info"),     method<cubin>("kernel_cubin"),
          method<launch>("kernel_launch")};
}

}  // namespace jitney::python
