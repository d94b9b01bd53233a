#include "runtime/jit/runtime.hpp"

#include "runtime/base/process.hpp"
#include "runtime/jit/build.hpp"

namespace jitney::core {

Runtime::Runtime(const jitney_runtime_options& options)
    : services_(std::make_shared<Services>(options)),
      workers_(std::make_unique<Workers>(services_->compiler.settings().compile_threads)) {}

Runtime::~Runtime() = default;

// A build that failed is replaced, since the cache may have been filled or a header fixed since.
std::shared_ptr<Build> Runtime::build(KernelSpec spec, const cuda::Device* device) {
  const Goal goal = goal_of(spec, device);
  Request request(std::move(spec), goal);
  Digest key = request.fingerprint.digest;
  key.add({goal.target.name(), goal.exact ? "exact" : "", std::to_string(goal.driver_version)});
  const auto fresh = std::make_shared<Build>(services_, std::move(request));

  const ProcessLock lock;
  std::shared_ptr<Build>& known = builds_[key];
  if (known == nullptr || !known->reusable(lock)) known = fresh;
  return known;
}

const cuda::Function& Runtime::load_op(const Op& op, const OpValues& values,
                                       const cuda::Device& device) {
  const cuda::Function& function = build({.op = &op, .values = values}, &device)->load(device);
  Chain& chain = chain_of(op, values, device);
  const ProcessLock lock;
  loaded_ops_.push_front({&op, &device, values, &function, chain.load()});
  chain.store(&loaded_ops_.front(), std::memory_order_release);
  return function;
}

}  // namespace jitney::core
