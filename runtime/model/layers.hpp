// The ways in which configs say which layers select.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/model/config.hpp"

namespace jitney::core {

/// Where a layer's attention gets its selection of tokens from.
enum class Selection : uint8_t {
  kOwn,     // its own indexer
  kReused,  // the nearest layer before it that has one
  kNone     // nowhere: it is dense, linear or has a sliding window
};

struct LayerRule {
  std::function<Selection(int64_t layer)> selection_of;
  int64_t layers_listed = 0;  // for a config that does not give their number
};

/// A list with a number for each layer, which is 0 unless the layer selects.
LayerRule by_flags(const JsonNode& flags);

/// `compress_ratios`, or one of the keys with which layers share an indexer. Else all select.
LayerRule by_indexer_keys(const ModelConfig& config);

/// For each attention layer, of which there is at least one.
std::vector<Selection> selections_of(const ModelConfig& config, const LayerRule& rule);

}  // namespace jitney::core
