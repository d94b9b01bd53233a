#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "runtime/jit/runtime.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

/// Gets each kernel of the report as it is finished. False starts no further one.
using PrewarmProgress =
    std::function<bool(std::size_t done, std::size_t total, const Json& kernel)>;

/// jitney_prewarm(). Cubins go to the disk alone, so its memory does not grow with their number.
Json prewarm(const std::shared_ptr<Runtime>& runtime, const JsonNode& request,
             const PrewarmProgress& progress);

}  // namespace jitney::core
