#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/layers.hpp"

namespace jitney::core {

/// What a query selects.
struct TopK {
  int64_t tokens = 0;
  std::optional<int64_t> block_size;  // of a model that selects whole blocks
  std::optional<int64_t> key_pool;    // of one that pools index keys: the tokens that share a key
};

struct KvRows {
  std::string layout;
  std::vector<int64_t> bytes;  // the FP8 row first
  /// Of a row that holds the keys and values of so many heads, which GPUs may share out.
  std::optional<int64_t> heads;
};

/// All that differs between families of models.
struct SparseAttention {
  TopK top_k;
  KvRows rows;
  /// Called only on demand, since no kernel depends on the layers.
  LayerRule (*layer_rule)(const ModelConfig&);
};

/// Refuses a config that is of no known family.
SparseAttention attention_of(const ModelConfig& config);

}  // namespace jitney::core
