#include <jitney/runtime.h>

#include "kernels/host/faults.hpp"
#include "runtime/base/text.hpp"
#include "runtime/cache/upkeep.hpp"
#include "runtime/capi/give_json.hpp"
#include "runtime/capi/handles.hpp"
#include "runtime/jit/build.hpp"
#include "runtime/jit/diagnosis.hpp"

using namespace jitney::core;

namespace {

Json run_cache_command(DiskCache& cache, std::string_view command, const char* argument) {
  if (command == "prune") {
    return prune_entries(cache, argument != nullptr ? parse_byte_size(argument, "max_size")
                                                    : cache.settings().max_bytes);
  }
  if (command == "export") return export_bundle(cache, &required(argument, "argument"));
  if (command == "import") return import_bundle(cache, &required(argument, "argument"));
  if (command != "ls" && command != "stats" && command != "verify") {
    refuse_argument("command", "expected ls, stats, verify, prune, export or import, got {}",
                    command);
  }
  if (argument != nullptr)
    refuse_argument("argument", "expected NULL for {}, got {}", command, argument);
  if (command == "ls") return list_entries(cache);
  return command == "stats" ? cache_statistics(cache) : verify_entries(cache);
}

}  // namespace

jitney_status jitney_runtime_create(const jitney_runtime_options* options,
                                    jitney_runtime** runtime) {
  return guarded("runtime_create", [&] {
    required(runtime, "runtime") = nullptr;
    const auto fields = options ? read_struct(options, "options") : jitney_runtime_options{};
    *runtime = new jitney_runtime{std::make_shared<Runtime>(fields)};
  });
}

void jitney_runtime_destroy(jitney_runtime* runtime) {
  if (runtime != nullptr) runtime->runtime->build_context().log.close();
  delete runtime;
}

jitney_status jitney_check_faults(jitney_stream stream) {
  return guarded("check_faults", [&] { raise_faults(stream); });
}

int32_t jitney_ignore_faults(int32_t ignore) {
  return ignore_faults(ignore != 0) ? 1 : 0;
}

jitney_status jitney_runtime_statistics(jitney_runtime* runtime, char** json) {
  return give_json("runtime_statistics", json,
                   [&] { return unwrap(runtime).build_context().statistics.report(); });
}

jitney_status jitney_runtime_recording(jitney_runtime* runtime, char** json) {
  return give_json("runtime_recording", json,
                   [&] { return unwrap(runtime).build_context().recording.manifest(); });
}

jitney_status jitney_runtime_diagnose(jitney_runtime* runtime, char** json) {
  return give_json("runtime_diagnose", json,
                   [&] { return diagnose(unwrap(runtime).build_context().compiler); });
}

jitney_status jitney_cache_command(jitney_runtime* runtime, const char* command,
                                   const char* argument, char** report_json) {
  return give_json("cache", report_json, [&] {
    BuildContext& context = unwrap(runtime).build_context();
    const LogDelivery delivery(context.log);
    return run_cache_command(context.compiler.cache(), &required(command, "command"), argument);
  });
}
