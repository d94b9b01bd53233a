// What the fused stores write for one token, in the order of operations of jitney/ops.h.
#pragma once

#include <cstdint>
#include <span>

#include "tools/reference/rows.hpp"

namespace jitney::reference {

struct Norm {
  std::span<const float> weight;
  std::span<const float> bias;  // LayerNorm only
  float eps;
  /// A GPU's inverse square root is approximate. This one is so many floats above the nearest.
  int root_error = 0;
};

/// `angles` is 32 cosines, and then 32 sines.
Bytes fused_index_key_row(std::span<const uint16_t> key, const Norm& norm,
                          std::span<const float> angles, int32_t rope_pairs, bool hadamard);

/// `angles` is 32 pairs of a cosine and a sine. The row's last byte is one that no store writes.
Bytes fused_dsv4_row(std::span<const uint16_t> token, const Norm& norm,
                     std::span<const float> angles);

}  // namespace jitney::reference
