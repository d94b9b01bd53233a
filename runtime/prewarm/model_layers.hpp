#pragma once

#include <cstdint>
#include <vector>

#include "runtime/prewarm/model_config.hpp"

namespace jitney::core {

/// Where a layer's attention gets its selection of tokens from.
enum class Selection : uint8_t {
  kOwn,     // its own indexer
  kReused,  // the nearest layer before it that has one
  kNone     // nowhere: it is dense, linear or has a sliding window
};

/// For each attention layer, of which there is at least one.
std::vector<Selection> selections_of(const ModelConfig& config);

}  // namespace jitney::core
