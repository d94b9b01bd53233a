// The runtime's settings, and the calls that exchange JSON.
#include <bit>
#include <memory>
#include <string>

#include "runtime/python/binding/arguments.hpp"
#include "runtime/python/binding/module.hpp"

namespace jitney::python {
namespace {

// Guarded by the GIL. Never destroyed, since daemon threads may use it while the process exits.
std::shared_ptr<Runtime>& runtime_slot() {
  static auto* const slot = new std::shared_ptr<Runtime>;
  return *slot;
}

void log_to_python(void*, int32_t level, const char* message) noexcept {
  with_gil([&] {
    // An earlier callback's exception is the one to raise, and must not cost this message.
    PyObject* type = nullptr;
    PyObject* value = nullptr;
    PyObject* traceback = nullptr;
    PyErr_Fetch(&type, &value, &traceback);
    with_gil([&] { call_hook("log", "(iO)", level, to_text(message).get()); });
    if (type != nullptr) PyErr_Restore(type, value, traceback);
  });
}

Object configure(Arguments& args) {
  const std::string cache_dir = args.text("cache_dir");
  const std::string cache_layers = args.text("cache_layers");
  const std::string nvrtc_path = args.text("nvrtc");
  const std::string toolkit_include = args.text("toolkit_include");
  const std::string record_path = args.text("record");
  const auto read_switch = [&] {
    if (args.skip_none()) return JITNEY_SWITCH_DEFAULT;
    return args.flag() ? JITNEY_SWITCH_ON : JITNEY_SWITCH_OFF;
  };
  runtime_slot() = std::make_shared<Runtime>(
      jitney_runtime_options{.cache_dir = data_or_null(cache_dir),
                             .cache_layers = data_or_null(cache_layers),
                             .nvrtc_path = data_or_null(nvrtc_path),
                             .toolkit_include = data_or_null(toolkit_include),
                             .record_path = data_or_null(record_path),
                             .log = log_to_python,
                             .max_cache_bytes = args.positive_or_none<uint64_t>("max_cache_bytes"),
                             .lock_timeout_ms = args.positive_or_none("lock_timeout_ms"),
                             .compile_threads = args.positive_or_none<int32_t>("compile_threads"),
                             .strict = read_switch()});
  return none();
}

template <class Body>
Object text_from_runtime(Body body) {
  const std::shared_ptr<Runtime> runtime = current_runtime();
  return to_text(without_gil([&] { return body(*runtime); }));
}

template <std::string (Runtime::*kReport)() const>
Object report(Arguments&) {
  return text_from_runtime([](Runtime& runtime) { return (runtime.*kReport)(); });
}

Object prewarm(Arguments& args) {
  const std::string request = args.text("request");
  PyObject* callback = args.object();
  // Python handles signals in the callback, which is what lets Ctrl-C stop a long prewarm.
  const auto progress = [callback](std::size_t done, std::size_t total, std::string_view json) {
    return with_gil([&] { call_function(callback, "kkO", done, total, to_text(json).get()); });
  };
  return text_from_runtime([&](Runtime& runtime) { return runtime.prewarm(request, progress); });
}

Object cache_command(Arguments& args) {
  const std::string command = args.text("command");
  const std::string argument = args.text("argument");
  return text_from_runtime([&](Runtime& runtime) {
    return argument.empty() ? runtime.cache_command(command)
                            : runtime.cache_command(command, argument);
  });
}

Object cache_export_only(Arguments& args) {
  const std::string path = args.text("path");
  const std::vector<std::string> manifests = args.texts("manifests");
  return text_from_runtime(
      [&](Runtime& runtime) { return runtime.cache_export_only(path, manifests); });
}

Object list_ops(Arguments&) {
  return to_text(jitney::list_ops());
}

Object read_model(Arguments& args) {
  return to_text(jitney::read_model(args.text("path")));
}

Object check_faults(Arguments& args) {
  jitney::check_faults(std::bit_cast<jitney_stream>(args.integer<uintptr_t>("stream")));
  return none();
}

Object ignore_faults(Arguments& args) {
  return own(PyBool_FromLong(jitney_ignore_faults(args.flag() ? 1 : 0)));
}

Object version(Arguments&) {
  return to_text(jitney_version());
}

}  // namespace

std::shared_ptr<Runtime> current_runtime() {
  std::shared_ptr<Runtime>& runtime = runtime_slot();
  if (!runtime) runtime = std::make_shared<Runtime>(jitney_runtime_options{.log = log_to_python});
  return runtime;
}

Methods runtime_methods() {
  return {method<configure>("configure"),
          method<report<&Runtime::statistics>>("statistics"),
          method<report<&Runtime::recording>>("recording"),
          method<report<&Runtime::diagnose>>("diagnose"),
          method<prewarm>("prewarm"),
          method<cache_command>("cache_command"),
          method<cache_export_only>("cache_export_only"),
          method<list_ops>("list_ops"),
          method<read_model>("read_model"),
          method<check_faults>("check_faults"),
          method<ignore_faults>("ignore_faults"),
          method<version>("version")};
}

}  // namespace jitney::python
