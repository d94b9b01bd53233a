#pragma once

#include <string>
#include <vector>

#include "runtime/cache/upkeep.hpp"
#include "runtime/jit/settings.hpp"

namespace jitney::core {

/// The kernels that the manifests name, and the choices that they have won.
CachePart part_named_by(const std::vector<std::string>& manifests, const Settings& settings);

}  // namespace jitney::core
