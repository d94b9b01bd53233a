// Users' own kernels, but for their launches.
#include "runtime/python/binding/kernel.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <thread>

#include "runtime/python/binding/module.hpp"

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

std::span<std::byte> span_of(const Object& bytes) {
  return {reinterpret_cast<std::byte*>(PyBytes_AsString(bytes.get())),
          static_cast<std::size_t>(PyBytes_Size(bytes.get()))};
}

Object read_bytes(Arguments& args, const char* name) {
  PyObject* given = args.object();
  Object bytes = bytes_of(given);
  if (!bytes) refuse_type(name, "a bytes-like object, such as a NumPy array", given);
  return bytes;
}

jitney_stream stream_for(const KernelHandle& handle, Arguments& args) {
  const std::optional<jitney_stream> stream = read_stream(args);
  return stream ? *stream : ask_for_current_stream(Py_None, handle.device);
}

Object start(const KernelOptions& options) {
  const std::shared_ptr<Runtime> runtime = current_runtime();
  return to_handle(std::make_unique<KernelHandle>(
      KernelHandle{without_gil([&] { return Kernel(*runtime, options); })}));
}

Object create_op(Arguments& args) {
  return start({.op = args.text("op"), .op_params = args.text("params")});
}

Object create(Arguments& args) {
  const Object cubin = args.skip_none() ? nullptr : read_bytes(args, "cubin");
  KernelOptions options = read_kernel_options(args);
  if (cubin) options.cubin = span_of(cubin);
  return start(options);
}

Object sibling(Arguments& args) {
  const KernelHandle& first = args.handle<KernelHandle>();
  return to_handle(
      std::make_unique<KernelHandle>(KernelHandle{first.kernel.sibling(args.text("entry"))}));
}

Object poll(Arguments& args) {
  const Kernel& kernel = args.handle<KernelHandle>().kernel;
  return own(PyBool_FromLong(without_gil([&] { return kernel.poll(); }) ? 1 : 0));
}

Object wait(Arguments& args) {
  const Kernel& kernel = args.handle<KernelHandle>().compiled();
  without_gil([&] { kernel.wait(); });
  return none();
}

Object info(Arguments& args) {
  const Kernel& kernel = args.handle<KernelHandle>().compiled();
  return to_text(without_gil([&] { return kernel.info(); }));
}

Object cubin(Arguments& args) {
  const Kernel& kernel = args.handle<KernelHandle>().compiled();
  const std::span<const std::byte> bytes = without_gil([&] { return kernel.cubin(); });
  return own(
      PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)));
}

Object driver_handle(Arguments& args) {
  return own(PyLong_FromVoidPtr(args.handle<KernelHandle>().loaded().kernel.handle()));
}

Object const_pointers(Arguments& args) {
  const std::span<const jitney_type> parameters = args.handle<KernelHandle>().loaded().parameters;
  std::vector<int64_t> positions;
  for (int64_t i = 0; i < std::ssize(parameters); ++i) {
    if (parameters[i].kind == JITNEY_TYPE_CONST_POINTER) positions.push_back(i);
  }
  return to_list(positions);
}

Object occupancy(Arguments& args) {
  const Kernel& kernel = args.handle<KernelHandle>().loaded().kernel;
  const jitney_launch_options options{.block = read_extent(args, "block", 1),
                                      .cluster = read_extent(args, "cluster", 1),
                                      .shared_bytes = args.integer<uint32_t>("shared_bytes")};
  const Occupancy result = without_gil([&] { return kernel.occupancy(options); });
  return own(Py_BuildValue("ii", result.blocks_per_sm, result.blocks));
}

Object read_variable(Arguments& args) {
  const KernelHandle& handle = args.handle<KernelHandle>().loaded();
  const std::string name = args.text("name");
  jitney_stream stream = stream_for(handle, args);
  Object bytes = own(PyBytes_FromStringAndSize(
      nullptr, static_cast<Py_ssize_t>(handle.kernel.variable(name).size)));
  const std::span<std::byte> data = span_of(bytes);
  check(without_gil([&] {
    return jitney_kernel_read(handle.kernel.get(), name.c_str(), data.data(), data.size(), stream);
  }));
  return bytes;
}

Object write_variable(Arguments& args) {
  const KernelHandle& handle = args.handle<KernelHandle>().loaded();
  const std::string name = args.text("name");
  const Object bytes = read_bytes(args, "data");
  const std::span<std::byte> data = span_of(bytes);
  jitney_stream stream = stream_for(handle, args);
  check(without_gil([&] {
    return jitney_kernel_write(handle.kernel.get(), name.c_str(), data.data(), data.size(), stream);
  }));
  return none();
}

}  // namespace

const Kernel& KernelHandle::compiled() const {
  using namespace std::chrono_literals;
  constexpr auto kFirstPause = 50us;
  for (auto pause = kFirstPause; !without_gil([&] { return kernel.poll(); });
       pause = std::min(2 * pause, 2000us)) {
    if (PyErr_Occurred() != nullptr || unless_python_exits(PyErr_CheckSignals) != 0) {
      throw PythonError{};
    }
    without_gil([&] {
      if (pause == kFirstPause) kernel.hurry();
      std::this_thread::sleep_for(pause);
    });
  }
  return kernel;
}

KernelHandle& KernelHandle::load() {
  jitney_kernel* raw = compiled().get();
  CUkern_st* handle = nullptr;
  jitney_device gpu{};
  check(without_gil([&] { return jitney_kernel_handle(raw, &handle, &gpu); }));
  const jitney_type* types = nullptr;
  std::size_t count = 0;
  check(jitney_kernel_parameters(raw, &types, &count));
  parameters = {types, count};
  device = gpu.id;
  return *this;
}

KernelOptions read_kernel_options(Arguments& args) {
  return {.code = args.text("code"),
          .source = args.text("source"),
          .entry = args.text("entry"),
          .defines = args.texts("defines"),
          .options = args.texts("options"),
          .include_paths = args.texts("include_paths"),
          .headers = read_headers(args),
          .arch = args.text("arch"),
          .device = args.skip_none() ? jitney_device{} : gpu(args.integer<int32_t>("device", 0)),
          .compiler = args.text("compiler"),
          .siblings = args.texts("siblings")};
}

Methods kernel_methods() {
  return {method<create>("kernel_create"),
          method<create_op>("kernel_create_op"),
          method<sibling>("kernel_sibling"),
          method<poll>("kernel_poll"),
          method<wait>("kernel_wait"),
          method<info>("kernel_info"),
          method<cubin>("kernel_cubin"),
          method<driver_handle>("kernel_handle"),
          method<const_pointers>("kernel_const_pointers"),
          method<occupancy>("kernel_occupancy"),
          method<read_variable>("kernel_read"),
          method<write_variable>("kernel_write")};
}

}  // namespace jitney::python
