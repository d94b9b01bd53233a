#include "runtime/jit/kernel.hpp"

#include <algorithm>

#include <jitney/kernel.h>

#include "runtime/capi/give_json.hpp"
#include "runtime/capi/handles.hpp"
#include "runtime/prewarm/manifest.hpp"

using namespace jitney::core;

struct jitney_kernel : Kernel {
  using Kernel::Kernel;
};

namespace {

constexpr std::size_t kMaxListLength = 1 << 20;  // beyond it, the count was never set

template <class Item>
std::span<const Item> list_of(const Item* items, std::size_t count, std::string_view name) {
  if (count > kMaxListLength) {
    refuse_argument(name, "expected at most {} items, got {}", kMaxListLength, count);
  }
  return {count > 0 ? &required(items, name) : nullptr, count};
}

std::vector<std::string> strings_of(const char* const* items, std::size_t count,
                                    std::string_view name) {
  std::vector<std::string> strings;
  for (const char* item : list_of(items, count, name)) {
    strings.emplace_back(&required(item, formatted("{}[{}]", name, strings.size())));
  }
  return strings;
}

KernelSpec user_spec(const jitney_kernel_options& options) {
  if (options.op_params != nullptr) refuse_argument("op_params", "expected NULL without an op");
  if (options.entry == nullptr || *options.entry == '\0') {
    refuse_argument("entry", "expected the name of a __global__ function, got none");
  }
  UserSource source{.code = options.code != nullptr ? options.code : "",
                    .path = options.source != nullptr ? options.source : "",
                    .options = strings_of(options.options, options.option_count, "options"),
                    .include_paths = strings_of(options.include_paths, options.include_path_count,
                                                "include_paths")};
  if (source.code.empty() && source.path.empty()) refuse("code or source: expected text, got none");
  for (const auto& [name, text] : list_of(options.headers, options.header_count, "headers")) {
    if (!source.headers.emplace(&required(name, "headers.name"), &required(text, "headers.text"))
             .second) {
      refuse_argument("headers", "expected each name once, got {} twice", name);
    }
  }
  source.normalize("");
  return {.source = std::make_shared<const UserSource>(std::move(source)),
          .entry = options.entry,
          .defines = strings_of(options.defines, options.define_count, "defines")};
}

std::vector<KernelSpec> op_specs(const jitney_kernel_options& options) {
  if (options.entry != nullptr || options.define_count != 0 || options.option_count != 0 ||
      options.include_path_count != 0 || options.header_count != 0) {
    refuse_argument("op",
                    "expected no entry, defines, options, include_paths or headers beside it");
  }
  const char* params = options.op_params != nullptr ? options.op_params : "{}";
  const Json item =
      Json::object({{"op", options.op}, {"params", JsonNode::parse(params, "op_params")}});
  return expand_item(JsonNode::parse(item.text(), "options"), "");
}

std::vector<KernelSpec> specs_of(const jitney_kernel_options& options) {
  const int given =
      (options.code != nullptr) + (options.source != nullptr) + (options.op != nullptr);
  if (given != 1)
    refuse_argument("options", "expected exactly one of code, source and op, got {}", given);
  std::vector<KernelSpec> specs =
      options.op != nullptr ? op_specs(options) : std::vector{user_spec(options)};
  if (options.arch != nullptr) {
    const std::vector<Target> targets = parse_targets(options.arch);
    if (targets.size() != 1) refuse_argument("arch", "expected one target, got {}", options.arch);
    for (KernelSpec& spec : specs) spec.arch = targets.front();
  }
  return specs;
}

const cuda::Device* device_of(const jitney_kernel_options& options) {
  if (const std::optional<int> ordinal = cuda::ordinal_of(options.device))
    return &cuda::device(*ordinal);
  if (options.arch != nullptr) return nullptr;
  try {
    return &cuda::current_device();
  } catch (const jitney::Error& error) {
    fail(error.status(), "{}. To compile without a GPU, give an arch", error.what());
  }
}

cuda::Extent extent_of(jitney_extent extent) {
  return {std::max(extent.x, 1U), std::max(extent.y, 1U), std::max(extent.z, 1U)};
}

}  // namespace

jitney_status jitney_kernel_create(jitney_runtime* runtime, const jitney_kernel_options* options,
                                   jitney_kernel** kernel) {
  return guarded("kernel_create", [&] {
    required(kernel, "kernel") = nullptr;
    std::shared_ptr<Runtime> owner = share(runtime);
    const jitney_kernel_options fields = read_struct(options, "options");
    const std::vector<KernelSpec> specs = specs_of(fields);
    *kernel = new jitney_kernel(std::move(owner), specs, device_of(fields));
  });
}

void jitney_kernel_destroy(jitney_kernel* kernel) {
  delete kernel;
}

jitney_status jitney_kernel_poll(jitney_kernel* kernel, int32_t* done) {
  return guarded("kernel_poll",
                 [&] { required(done, "done") = required(kernel, "kernel").poll() ? 1 : 0; });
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

jitney_status jitney_kernel_launch(jitney_kernel* kernel, const jitney_launch_options* options,
                                   const void* const* arguments, const size_t* sizes, size_t count,
                                   jitney_stream stream) {
  return guarded("kernel_launch", [&] {
    const jitney_launch_options fields = read_struct(options, "options");
    cuda::LaunchShape shape{.grid = extent_of(fields.grid),
                            .block = extent_of(fields.block),
                            .cluster = extent_of(fields.cluster),
                            .shared_bytes = fields.shared_bytes,
                            .cooperative = fields.cooperative != 0,
                            .dependent = fields.dependent != 0};
    shape.grid.x = fields.grid.x;
    required(kernel, "kernel")
        .launch(shape, list_of(arguments, count, "arguments"),
                list_of(sizes, count, "sizes").data(), stream);
  });
}
