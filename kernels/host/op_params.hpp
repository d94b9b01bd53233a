// Specialisation parameters that several ops share. Choices are in the order of their enums.
#pragma once

#include <array>

#include "kernels/device/formats.cuh"
#include "runtime/base/error.hpp"
#include "runtime/jit/op.hpp"

namespace jitney::core {

template <int64_t... kValues>
inline constexpr std::array<int64_t, sizeof...(kValues)> kDefaults{kValues...};

inline constexpr OpParam kPageSizeParam{.name = "page_size",
                                        .summary = "tokens in a page of the cache",
                                        .min = 1,
                                        .max = 65536,
                                        .power_of_two = true,
                                        .defaults = kDefaults<64>};

inline constexpr std::array kScaleFormats{OpChoice{"fp32", "jitney::kernels::ScaleFormat::fp32"},
                                          OpChoice{"ue8m0", "jitney::kernels::ScaleFormat::ue8m0"}};
inline constexpr OpParam kScaleFormatParam{.name = "scale_format",
                                           .summary = "ue8m0 rounds scales up to a power of two",
                                           .choices = kScaleFormats,
                                           .defaults = kDefaults<0>};

inline constexpr OpParam kItemSizeParam{.name = "item_size_bytes",
                                        .summary = "bytes in a KV row; 584 in the dsv4 layout",
                                        .min = 1,
                                        .max = 1 << 24};

inline constexpr std::array kLayouts{OpChoice{"linear", "jitney::kernels::Layout::linear"},
                                     OpChoice{"dsv4", "jitney::kernels::Layout::dsv4"}};
inline constexpr OpParam kLayoutParam{.name = "layout",
                                      .summary = "how the pools hold their rows",
                                      .choices = kLayouts,
                                      .defaults = kDefaults<0>};

inline constexpr OpParam kHotBufferSizeParam{.name = "hot_buffer_size",
                                             .summary = "slots in a request's device buffer",
                                             .min = 1,
                                             .max = 32768};

inline constexpr OpParam kQueriesParam{.name = "queries",
                                       .summary = "queries in a request",
                                       .min = 1,
                                       .max = 64,
                                       .defaults = kDefaults<1>};

/// Refuses a specialisation that no call would ever ask for.
inline void check_item_size_fits_layout(int64_t item_size_bytes, int64_t layout) {
  if (static_cast<kernels::Layout>(layout) == kernels::Layout::dsv4 &&
      item_size_bytes != kernels::kDsv4RowBytes) {
    refuse_argument("item_size_bytes", "expected {} in the dsv4 layout, got {}",
                    kernels::kDsv4RowBytes, item_size_bytes);
  }
}

/// The parameters of the ops that only copy rows.
inline constexpr std::array kRowCopyParams{kItemSizeParam, kLayoutParam};

inline void check_row_copy_values(OpValues values) {
  check_item_size_fits_layout(values[0], values[1]);
}

}  // namespace jitney::core
