#include "runtime/capi/kernel_options.hpp"

#include "runtime/capi/boundary.hpp"
#include "runtime/prewarm/manifest.hpp"

namespace jitney::core {
namespace {

std::vector<std::string> entries_in(const jitney_kernel_options& options) {
  if (options.op_params != nullptr) refuse_argument("op_params", "expected NULL without an op");
  std::vector<std::string> entries =
      strings_of(options.siblings, options.sibling_count, "siblings");
  entries.emplace(entries.begin(), options.entry != nullptr ? options.entry : "");
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!entries[i].empty()) continue;
    refuse_argument(i == 0 ? "entry" : "siblings",
                    "expected the name of a __global__ function, got none");
  }
  return entries;
}

bool has_compile_fields(const jitney_kernel_options& options) {
  return options.define_count != 0 || options.option_count != 0 ||
         options.include_path_count != 0 || options.header_count != 0 ||
         options.compiler != nullptr;
}

void expect_one_origin(const jitney_kernel_options& options) {
  const int given = (options.code != nullptr) + (options.source != nullptr) +
                    (options.cubin != nullptr) + (options.op != nullptr);
  if (given != 1) {
    refuse_argument("options",
                    "expected a cubin alone, or exactly one of code, source and op, got {}", given);
  }
}

KernelSpec user_spec(const jitney_kernel_options& options) {
  const std::vector<std::string> entries = entries_in(options);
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
  if (options.compiler != nullptr) source.compiler = parse_compiler(options.compiler);
  source.normalize("");
  return {.source = std::make_shared<const UserSource>(std::move(source)),
          .entry = entries.front(),
          .other_entries = {entries.begin() + 1, entries.end()},
          .defines = strings_of(options.defines, options.define_count, "defines")};
}

std::vector<KernelSpec> op_specs(const jitney_kernel_options& options) {
  if (options.entry != nullptr || options.sibling_count != 0 || has_compile_fields(options)) {
    refuse_argument("op",
                    "expected no entry, defines, options, include_paths or headers beside it, and "
                    "no compiler or siblings");
  }
  const char* params = options.op_params != nullptr ? options.op_params : "{}";
  const Json item =
      Json::object({{"op", options.op}, {"params", JsonNode::parse(params, "op_params")}});
  return expand_item(JsonNode::parse(item.text(), "options"), "");
}

}  // namespace

std::vector<std::string> strings_of(const char* const* items, std::size_t count,
                                    std::string_view name) {
  std::vector<std::string> strings;
  for (const char* item : list_of(items, count, name)) {
    strings.emplace_back(&required(item, formatted("{}[{}]", name, strings.size())));
  }
  return strings;
}

std::vector<KernelSpec> specs_of(const jitney_kernel_options& options) {
  expect_one_origin(options);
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
  if (options.arch != nullptr || options.cubin != nullptr) return nullptr;
  try {
    return &cuda::current_device();
  } catch (const jitney::Error& error) {
    fail(error.status(), "{}. To compile without a GPU, give an arch", error.what());
  }
}

std::shared_ptr<Module> module_of(std::shared_ptr<Runtime> runtime,
                                  const jitney_kernel_options& options) {
  if (options.cubin == nullptr) {
    const std::vector<KernelSpec> specs = specs_of(options);
    return std::make_shared<Module>(std::move(runtime), specs, device_of(options));
  }
  expect_one_origin(options);
  if (options.arch != nullptr || has_compile_fields(options)) {
    refuse_argument("cubin", "expected only an entry, siblings and a device beside it");
  }
  return std::make_shared<Module>(
      std::move(runtime), std::string(static_cast<const char*>(options.cubin), options.cubin_bytes),
      entries_in(options), device_of(options));
}

}  // namespace jitney::core
