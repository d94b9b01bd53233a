#include "tools/reference/rows.hpp"

#include <cstring>

namespace jitney::reference {
namespace {

struct Offsets {
  int64_t values;
  int64_t scales;
};

Offsets offsets_of(const PoolLayout& layout, int64_t row) {
  const int64_t page = layout.start + row / layout.page_tokens * layout.page_stride;
  const int64_t position = row % layout.page_tokens;
  return {page + position * layout.row_stride,
          page + layout.page_tokens * layout.value_bytes + position * layout.scale_bytes};
}

}  // namespace

Bytes PoolLayout::read(std::span<const uint8_t> pool, int64_t row) const {
  const auto [values, scales] = offsets_of(*this, row);
  Bytes bytes(row_bytes());
  std::memcpy(bytes.data(), pool.data() + values, value_bytes);
  std::memcpy(bytes.data() + value_bytes, pool.data() + scales, scale_bytes);
  return bytes;
}

void PoolLayout::write(std::span<uint8_t> pool, int64_t row, std::span<const uint8_t> bytes) const {
  const auto [values, scales] = offsets_of(*this, row);
  std::memcpy(pool.data() + values, bytes.data(), value_bytes);
  std::memcpy(pool.data() + scales, bytes.data() + value_bytes, scale_bytes);
}

}  // namespace jitney::reference
