// What the FP8 stores write for one token, as PoolLayout::write() takes it.
#pragma once

#include <cstdint>
#include <span>

#include "tools/reference/rows.hpp"

namespace jitney::reference {

Bytes index_key_row(std::span<const float> key, int32_t scale_format = JITNEY_SCALE_FP32,
                    int32_t rounding = JITNEY_ROUNDING_RECIPROCAL, bool saturate_nan = false);

struct LatentOptions {
  bool scale_by_reciprocal = false;
  bool saturate_nan = false;
};

/// `latent` and `rope` hold bf16 bits.
Bytes mla_row(std::span<const uint16_t> latent, std::span<const uint16_t> rope, int32_t layout,
              int32_t scale_format, LatentOptions options = {});
Bytes mla_row(std::span<const float> latent, std::span<const uint16_t> rope, int32_t layout,
              int32_t scale_format, LatentOptions options = {});

}  // namespace jitney::reference
