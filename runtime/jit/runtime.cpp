#include "runtime/jit/runtime.hpp"

#include "runtime/jit/build.hpp"
#include "runtime/os/process.hpp"

namespace jitney::core {

Runtime::Runtime(const jitney_runtime_options& options)
    : build_context_(std::make_shared<BuildContext>(options)),
      workers_(std::make_unique<Workers>(build_context_->compiler.settings().compile_threads)) {}

Runtime::~Runtime() = default;

std::shared_ptr<Build> Runtime::build(KernelSpec spec, const cuda::Device* device) {
  const WantedTarget wanted = wanted_target_of(spec, device);
  spec.line_info = build_context_->compiler.settings().line_info;
  Request request(std::move(spec), wanted);
  Digest key = request.fingerprint;
  key.add({wanted.target.name(), wanted.exact ? "exact" : "", std::to_string(wanted.driver_version),
           request.spec.purpose == Purpose::trial ? "trial" : ""});
  return builds_.find_or_add(key, std::make_shared<Build>(build_context_, std::move(request)));
}

void Runtime::warn_once(const char* topic, const char* message) const {
  build_context_->log.warn_once(topic, message);
  build_context_->log.deliver();
}

const cuda::Function& Runtime::load_op(const Op& op, OpValues values, const cuda::Device& device) {
  const std::vector<int64_t> kept(values.begin(), values.end());
  const cuda::Function& function = build({.op = &op, .values = kept}, &device)->load(device);
  Chain& chain = chain_of(op, values, device);
  const ProcessLock lock;
  loaded_ops_.push_front({&op, &device, kept, &function, chain.load()});
  chain.store(&loaded_ops_.front(), std::memory_order_release);
  return function;
}

}  // namespace jitney::core
