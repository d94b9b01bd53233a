// How the ops are told of a pool's layout.
#pragma once

#include <vector>

#include "tools/reference/gpu_array.hpp"
#include "tools/reference/rows.hpp"

namespace jitney::testing {

/// `rows` rows of `memory`, without the gaps. With `layers`, a first axis counts such pools.
inline Tensor view_of(const reference::GpuArray<uint8_t>& memory,
                      const reference::PoolLayout& layout, int64_t rows, int64_t layers = 0,
                      int64_t layer_stride = 0) {
  std::vector shape{layers, rows / layout.page_tokens, layout.page_tokens, layout.value_bytes};
  std::vector<int64_t> strides{layer_stride, layout.page_stride, layout.row_stride, 1};
  if (layout.scale_bytes != 0) {
    shape = {layers, rows / layout.page_tokens, layout.page_tokens * layout.row_bytes()};
    strides = {layer_stride, layout.page_stride, 1};
  }
  const std::size_t first_axis = layers != 0 ? 0 : 1;
  return {memory.data() + layout.start, memory.bytes().device(), kUInt8,
          std::span(shape).subspan(first_axis), std::span(strides).subspan(first_axis)};
}

/// All of `memory`, in a shape that shows its pages.
inline Tensor pages_of(const reference::GpuArray<uint8_t>& memory,
                       const reference::PoolLayout& layout) {
  return memory.tensor({memory.size() / layout.page_stride, layout.page_stride});
}

inline int32_t kind_of(const reference::PoolLayout& kv) {
  return kv.scale_bytes != 0 ? JITNEY_LAYOUT_DSV4 : JITNEY_LAYOUT_LINEAR;
}

/// The pool_page_size that goes with a view. A linear pool's view shows its pages by itself.
inline int64_t page_size_of(const reference::PoolLayout& kv) {
  return kv.scale_bytes != 0 ? kv.page_tokens : 0;
}

}  // namespace jitney::testing
