// The parts of jitney._native. _native.pyi gives each function's arguments.
#pragma once

#include <memory>
#include <vector>

#include <jitney/runtime.hpp>

#include "runtime/python/binding/python.hpp"

namespace jitney::python {

using Methods = std::vector<PyMethodDef>;

Methods op_methods();
Methods runtime_methods();
Methods kernel_methods();
Methods launch_methods();
Methods family_methods();
Methods tuning_methods();
Methods ladder_methods();
Methods executor_methods();
Methods step_methods();
Methods buffer_methods();
Methods kv_cache_methods();
Methods kv_step_methods();

/// The process's runtime, made on first need. Shared, since another thread may replace it while a
/// call runs without the GIL.
std::shared_ptr<Runtime> current_runtime();

}  // namespace jitney::python
