// Where a token's bytes lie in a pool.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <jitney/ops.h>

namespace jitney::reference {

using Bytes = std::vector<uint8_t>;

/// Pages of values followed by scales. A linear pool has one token a page, and no scales.
struct PoolLayout {
  int64_t page_tokens;
  int64_t value_bytes;
  int64_t scale_bytes;
  int64_t page_stride;
  int64_t row_stride = value_bytes;  // within a page
  int64_t start = 0;

  static PoolLayout linear(int64_t row_bytes) { return {1, row_bytes, 0, row_bytes}; }
  static PoolLayout dsv4(int64_t page_size = 64) {
    return {page_size, 576, 8, (584 * page_size + 575) / 576 * 576};
  }
  static constexpr PoolLayout index_cache(int64_t page_size) {
    return {page_size, 128, 4, 132 * page_size};
  }
  static PoolLayout kv(int32_t layout, int64_t row_bytes) {
    return layout == JITNEY_LAYOUT_DSV4 ? dsv4() : linear(row_bytes);
  }

  /// One of several layers whose pages, or rows, lie side by side.
  [[nodiscard]] PoolLayout beside(int64_t layers, int64_t layer) const {
    return {page_tokens,          value_bytes, scale_bytes,
            layers * page_stride, row_stride,  layer * page_stride};
  }
  /// One of several layers whose pools of `rows` rows follow each other.
  [[nodiscard]] PoolLayout after(int64_t rows, int64_t layer) const {
    return {page_tokens, value_bytes, scale_bytes,
            page_stride, row_stride,  layer * pool_bytes(rows)};
  }

  [[nodiscard]] int64_t row_bytes() const { return value_bytes + scale_bytes; }
  /// The size of a pool with room for `rows` rows.
  [[nodiscard]] int64_t pool_bytes(int64_t rows) const {
    return (rows + page_tokens - 1) / page_tokens * page_stride;
  }

  /// A row is its values and then its scales.
  [[nodiscard]] Bytes read(std::span<const uint8_t> pool, int64_t row) const;
  void write(std::span<uint8_t> pool, int64_t row, std::span<const uint8_t> bytes) const;
};

}  // namespace jitney::reference
