#include "runtime/prewarm/prewarm.hpp"

#include <jitney/runtime.h>

#include "runtime/capi/give_json.hpp"
#include "runtime/capi/handles.hpp"
#include "runtime/model/model.hpp"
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

jitney_status jitney_list_ops(char** json) {
  return give_json("list_ops", json, describe_ops);
}

jitney_status jitney_read_model(const char* path, char** json) {
  return give_json("read_model", json, [&] { return Model::read(&required(path, "path")).json(); });
}
