#include "runtime/jit/runtime.hpp"

#include "runtime/base/error.hpp"

namespace jitney::core {

Runtime::Runtime(const jitney_runtime_options& /*options*/) {}

Runtime::~Runtime() = default;

const cuda::Function& Runtime::load_op(const Op& op, const OpValues& values,
                                       const cuda::Device& /*device*/) {
  fail(JITNEY_ERROR_NOT_CACHED, "{} is not cached", instantiation(op, values));
}

}  // namespace jitney::core
