#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "runtime/jit/runtime.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

/// As jitney_progress_fn, but true means to go on.
using PrewarmProgress =
    std::function<bool(std::size_t done, std::size_t total, const Json& kernel)>;

/// jitney_prewarm(). Cubins go to the disk alone, so its memory does not grow with their number.
Json prewarm(const std::shared_ptr<Runtime>& runtime, const JsonNode& request,
             const PrewarmProgress& progress);

}  // namespace jitney::core
