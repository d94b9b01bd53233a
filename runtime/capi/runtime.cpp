#include <jitney/runtime.h>

#include "runtime/capi/handles.hpp"

using namespace jitney::core;

jitney_status jitney_runtime_create(const jitney_runtime_options* options,
                                    jitney_runtime** runtime) {
  return guarded("runtime_create", [&] {
    required(runtime, "runtime") = nullptr;
    const auto fields = options ? read_struct(options, "options") : jitney_runtime_options{};
    *runtime = new jitney_runtime{std::make_shared<Runtime>(fields)};
  });
}

void jitney_runtime_destroy(jitney_runtime* runtime) {
  delete runtime;
}
