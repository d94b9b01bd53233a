// The ways in which configs say which layers select.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/model/config.hpp"

namespace jitney::core {

inline constexpr int64_t kMaxLayers = 4096;

/// Where a layer's attention gets its selection of tokens from.
enum class Selection : uint8_t {
  kOwn,     // its own indexer
  kReused,  // the nearest layer before it that has one
  kNone     // nowhere: it is dense, linear or has a sliding window
};

struct LayerRule {
  std::function<Selection(int64_t layer)> selection_of;
  int64_t layers_listed = 0;  // for a config that does not give their number
  /// Most checkpoints say "full_attention" in `layer_types` for a layer that has an indexer.
  bool full_attention_is_dense = false;
};

/// A list with a number for each layer, which is 0 unless the layer selects.
LayerRule by_flags(const JsonNode& flags);

/// The `layer_types`, which must be there, decide alone.
LayerRule by_layer_types(const ModelConfig& config);

/// A list of the layers that select, counted from 1.
LayerRule by_numbers(const JsonNode& numbers);

/// The layers up to `first` select, and from there on one in each period. The rest reuse.
LayerRule by_period(int64_t period, int64_t first);

/// The last layer of each `interval` selects.
LayerRule by_interval(int64_t interval);

/// "full,shared,shared", or a list of those words, repeated over all layers. With none, all select.
LayerRule by_sharing(const std::optional<JsonNode>& pattern);

/// `rule`, but for a list of layers, counted from 0, that have no selection.
LayerRule without_layers(const JsonNode& numbers, LayerRule rule);

/// For each layer, however the config spells them. None for a model that does not compress.
std::vector<JsonNode> compress_ratios_of(const ModelConfig& config);

/// The compress ratios, or one of the keys with which layers share an indexer. Else all select.
LayerRule by_indexer_keys(const ModelConfig& config);

/// For each attention layer, of which there is at least one.
std::vector<Selection> selections_of(const ModelConfig& config, const LayerRule& rule);

}  // namespace jitney::core
