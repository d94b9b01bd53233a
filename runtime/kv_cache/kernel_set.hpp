// The kernels that a KV cache launches, for the cache itself and for prewarming.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/host/pools.hpp"
#include "runtime/jit/op.hpp"
#include "runtime/model/kernels.hpp"

namespace jitney::core::kv {

struct Specialised {
  const Op* op;
  std::vector<int64_t> values;
};

struct KernelChoices {
  int64_t top_k;
  int64_t queries;
  int64_t policy;
  RowFormat format;
  bool bf16;
  bool ue8m0;
  bool mxfp8_keys = false;
};

struct KernelSet {
  explicit KernelSet(const KernelChoices& choices);

  [[nodiscard]] std::vector<const Specialised*> all(bool with_index_keys) const;

  Specialised begin, locate, load, copy, end, move_rows, read, write, resize, settle, meet;
  Specialised store_rows, store_keys, move_keys;
  bool mxfp8_keys;  // which store_keys takes at run time
};

/// Manifest items for every cache that the model can have with these numbers of queries.
Json kernels_for(const Model& model, const ServingChoices& choices);

}  // namespace jitney::core::kv
