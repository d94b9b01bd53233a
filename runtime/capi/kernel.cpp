#include <algorithm>

#include <jitney/kernel.h>

#include "runtime/capi/give_json.hpp"
#include "runtime/capi/handles.hpp"
#include "runtime/capi/kernel_options.hpp"
#include "runtime/cuda/variable.hpp"

using namespace jitney::core;

namespace {

cuda::Extent extent_of(jitney_extent extent) {
  return {std::max(extent.x, 1U), std::max(extent.y, 1U), std::max(extent.z, 1U)};
}

cuda::LaunchShape shape_of(const jitney_launch_options* options) {
  const jitney_launch_options fields = read_struct(options, "options");
  cuda::LaunchShape shape{.grid = extent_of(fields.grid),
                          .block = extent_of(fields.block),
                          .cluster = extent_of(fields.cluster),
                          .shared_bytes = fields.shared_bytes,
                          .cooperative = fields.cooperative != 0,
                          .dependent = fields.dependent != 0};
  shape.grid.x = fields.grid.x;
  return shape;
}

const Launcher& launcher_of(jitney_kernel* kernel) {
  return required(kernel, "kernel").launcher();
}

cuda::Variable variable_of(jitney_kernel* kernel, const char* name) {
  return required(kernel, "kernel").variable_named(&required(name, "name"));
}

}  // namespace

jitney_status jitney_kernel_create(jitney_runtime* runtime, const jitney_kernel_options* options,
                                   jitney_kernel** kernel) {
  return guarded("kernel_create", [&] {
    required(kernel, "kernel") = nullptr;
    std::shared_ptr<Runtime> owner = share(runtime);
    const jitney_kernel_options fields = read_struct(options, "options");
    const std::shared_ptr<Module> module = module_of(std::move(owner), fields);
    *kernel = new jitney_kernel(module, module->entries());
  });
}

jitney_status jitney_kernel_sibling(jitney_kernel* kernel, const char* entry,
                                    jitney_kernel** sibling) {
  return guarded("kernel_sibling", [&] {
    required(sibling, "sibling") = nullptr;
    *sibling = new jitney_kernel(required(kernel, "kernel"), &required(entry, "entry"));
  });
}

jitney_status jitney_kernel_converts(jitney_kernel* kernel, int32_t* converts) {
  return guarded("kernel_converts", [&] {
    required(kernel, "kernel");
    required(converts, "converts") = 1;
  });
}

void jitney_kernel_destroy(jitney_kernel* kernel) {
  delete kernel;
}

jitney_status jitney_kernel_poll(jitney_kernel* kernel, int32_t* done) {
  return guarded("kernel_poll",
                 [&] { required(done, "done") = required(kernel, "kernel").poll() ? 1 : 0; });
}

jitney_status jitney_kernel_hurry(jitney_kernel* kernel) {
  return guarded("kernel_hurry", [&] { required(kernel, "kernel").hurry(); });
}

jitney_status jitney_kernel_wait(jitney_kernel* kernel) {
  return guarded("kernel_wait", [&] { required(kernel, "kernel").wait(); });
}

jitney_status jitney_kernel_info(jitney_kernel* kernel, char** json) {
  return give_json("kernel_info", json, [&] { return required(kernel, "kernel").info(); });
}

jitney_status jitney_kernel_cubin(jitney_kernel* kernel, const void** data, size_t* size) {
  return guarded("kernel_cubin", [&] {
    required(data, "data") = nullptr;
    required(size, "size") = 0;
    const std::string& cubin = required(kernel, "kernel").wait().entry.cubin;
    *data = cubin.data();
    *size = cubin.size();
  });
}

jitney_status jitney_kernel_parameters(jitney_kernel* kernel, const jitney_type** types,
                                       size_t* count) {
  return guarded("kernel_parameters", [&] {
    required(types, "types") = nullptr;
    required(count, "count") = 0;
    const std::span<const jitney_type> parameters = launcher_of(kernel).parameters();
    *types = parameters.data();
    *count = parameters.size();
  });
}

jitney_status jitney_kernel_launch(jitney_kernel* kernel, const jitney_launch_options* options,
                                   const void* const* arguments, const size_t* sizes, size_t count,
                                   jitney_stream stream) {
  return guarded("kernel_launch", [&] {
    const cuda::LaunchShape shape = shape_of(options);
    launcher_of(kernel).launch(shape, list_of(arguments, count, "arguments"),
                               list_of(sizes, count, "sizes").data(), stream);
  });
}

jitney_status jitney_kernel_launch_typed(jitney_kernel* kernel,
                                         const jitney_launch_options* options,
                                         const void* const* arguments, const jitney_type* types,
                                         size_t count, jitney_stream stream) {
  return guarded("kernel_launch", [&] {
    const cuda::LaunchShape shape = shape_of(options);
    launcher_of(kernel).launch(shape, list_of(arguments, count, "arguments"),
                               list_of(types, count, "types").data(), stream);
  });
}

jitney_status jitney_kernel_occupancy(jitney_kernel* kernel, const jitney_launch_options* options,
                                      int32_t* blocks_per_sm, int32_t* blocks) {
  return guarded("kernel_occupancy", [&] {
    required(blocks_per_sm, "blocks_per_sm") = required(blocks, "blocks") = 0;
    const cuda::LaunchShape shape = shape_of(options);
    const cuda::Occupancy occupancy = launcher_of(kernel).occupancy(shape);
    *blocks_per_sm = occupancy.blocks_per_sm;
    *blocks = occupancy.blocks;
  });
}

jitney_status jitney_kernel_handle(jitney_kernel* kernel, CUkern_st** handle,
                                   jitney_device* device) {
  return guarded("kernel_handle", [&] {
    required(handle, "handle") = nullptr;
    required(device, "device") = {};
    const cuda::Function& function = launcher_of(kernel).function();
    *handle = function.handle();
    *device = jitney::gpu(function.device().ordinal);
  });
}

jitney_status jitney_kernel_variable(jitney_kernel* kernel, const char* name, void** address,
                                     size_t* size) {
  return guarded("kernel_variable", [&] {
    required(address, "address") = nullptr;
    required(size, "size") = 0;
    const std::span<std::byte> variable = cuda::find_variable(variable_of(kernel, name));
    *address = variable.data();
    *size = variable.size();
  });
}

jitney_status jitney_kernel_read(jitney_kernel* kernel, const char* name, void* data, size_t size,
                                 jitney_stream stream) {
  return guarded("kernel_read", [&] {
    cuda::read_variable(variable_of(kernel, name),
                        {&required(static_cast<std::byte*>(data), "data"), size}, stream);
  });
}

jitney_status jitney_kernel_write(jitney_kernel* kernel, const char* name, const void* data,
                                  size_t size, jitney_stream stream) {
  return guarded("kernel_write", [&] {
    cuda::write_variable(variable_of(kernel, name),
                         {&required(static_cast<const std::byte*>(data), "data"), size}, stream);
  });
}
