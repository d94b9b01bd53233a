#include "runtime/prewarm/prewarm.hpp"

#include <jitney/runtime.h>

#include "runtime/capi/give_json.hpp"
#include "runtime/capi/handles.hpp"
#include "runtime/capi/kernel_options.hpp"
#include "runtime/jit/build.hpp"
#include "runtime/model/model.hpp"
#include "runtime/prewarm/cache_part.hpp"
#include "runtime/prewarm/op_catalog.hpp"

using namespace jitney::core;

jitney_status jitney_prewarm(jitney_runtime* runtime, const char* request_json,
                             jitney_progress_fn progress, void* user_data, char** report_json) {
  return give_json("prewarm", report_json, [&] {
    const auto request = JsonNode::parse(&required(request_json, "request_json"), "request");
    return prewarm(share(runtime), request,
                   [&](std::size_t done, std::size_t total, const Json& kernel) {
                     return progress == nullptr ||
                            progress(user_data, done, total, kernel.text().c_str()) == 0;
                   });
  });
}

jitney_status jitney_cache_export_only(jitney_runtime* runtime, const char* path,
                                       const char* const* manifests, size_t count,
                                       char** report_json) {
  return give_json("cache", report_json, [&] {
    Compiler& compiler = unwrap(runtime).build_context().compiler;
    const CachePart part =
        part_named_by(strings_of(manifests, count, "manifests"), compiler.settings());
    if (part.kernels.empty()) refuse_argument("manifests", "expected a kernel, got none");
    return export_bundle(compiler.cache(), &required(path, "path"), &part);
  });
}

jitney_status jitney_list_ops(char** json) {
  return give_json("list_ops", json, describe_ops);
}

jitney_status jitney_read_model(const char* path, char** json) {
  return give_json("read_model", json, [&] { return Model::read(&required(path, "path")).json(); });
}
