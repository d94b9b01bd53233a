// The number formats and cache layouts that host and device code both describe.
#pragma once

#include "kernels/device/types.cuh"

namespace jitney::kernels {

enum class Scalar : u8 { bf16, fp16, fp32 };
enum class ScaleFormat : u8 { fp32, ue8m0 };
enum class Rounding : u8 { reciprocal, divide };
enum class Layout : u8 { linear, dsv4 };

/// Pages that hold all their tokens' values first, and then all their scales.
template <int kTokens, int kValues, int kScales>
struct SplitPages {
  static constexpr int kPageTokens = kTokens;
  static constexpr int kValueBytes = kValues;
  static constexpr int kScaleBytes = kScales;

  JITNEY_HOST_DEVICE static constexpr u64 values_at(u64 token, u64 page_stride) {
    return token / kPageTokens * page_stride + token % kPageTokens * kValueBytes;
  }

  JITNEY_HOST_DEVICE static constexpr u64 scales_at(u64 token, u64 page_stride) {
    return token / kPageTokens * page_stride + u64{kPageTokens} * kValueBytes +
           token % kPageTokens * kScaleBytes;
  }
};

/// The indexer's cache: 128 e4m3 values and an fp32 scale for each token.
inline constexpr int kIndexKeyValues = 128;
inline constexpr int kIndexTokenBytes = kIndexKeyValues + 4;
template <int kPageSize>
using IndexPages = SplitPages<kPageSize, kIndexKeyValues, 4>;

/// An MLA token has a latent and RoPE values. DeepSeek-V4's latent is shorter.
inline constexpr int kMlaLatentValues = 512;
inline constexpr int kDsv4LatentValues = 448;
inline constexpr int kRopeValues = 64;
inline constexpr int kBf16Bytes = 2;
inline constexpr int kRopeBytes = kRopeValues * kBf16Bytes;
inline constexpr int kMlaLatentBytes = kMlaLatentValues * kBf16Bytes;

/// An FP8 row has the latent, an fp32 scale for each 128 of its values, and the RoPE values.
inline constexpr int kMlaRowBytesWithoutRope = kMlaLatentValues + 4 * 4;
inline constexpr int kMlaRowBytes = kMlaRowBytesWithoutRope + kRopeBytes;

/// A page of DeepSeek-V4's KV pools is split likewise, and padded to a multiple of the values'
/// size.
inline constexpr int kDsv4ValueBytes = 576;
inline constexpr int kDsv4ScaleBytes = 8;
inline constexpr int kDsv4RowBytes = kDsv4ValueBytes + kDsv4ScaleBytes;

}  // namespace jitney::kernels
