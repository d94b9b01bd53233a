// The kernels that serving a model can ask for, from an engine's plugin or a caller's own code.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/model.hpp"

namespace jitney::core {

/// What an engine chooses, where a model's config is silent. Empty means the usual values.
struct ServingChoices {
  std::vector<int64_t> hot_buffer_sizes;
  std::vector<int64_t> page_sizes;
  std::vector<int64_t> queries;
};

/// As a list of manifest items.
Json kernels_for(const Model& model, const ServingChoices& choices);

}  // namespace jitney::core
