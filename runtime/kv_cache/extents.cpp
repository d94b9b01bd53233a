#include "runtime/kv_cache/extents.hpp"

#include "runtime/base/error.hpp"

namespace jitney::core::kv {

int32_t Extents::row_of(int32_t request, int64_t token) const {
  const int64_t extent = held_[request][token >> geometry_.extent_bits];
  return static_cast<int32_t>(extent * geometry_.extent_rows +
                              token % (1 << geometry_.extent_bits));
}

void Extents::expect_free(int64_t count) const {
  if (extents_.size() == 0 || count <= extents_.free()) return;
  fail(JITNEY_ERROR_OUT_OF_MEMORY,
       "the {} is full: {} more tokens are needed, and {} of its {} are free", name_,
       count * tokens_in_one(), free_tokens(), extents_.size() * tokens_in_one());
}

void Extents::grow(int32_t request, int64_t room) {
  while (extents_.size() > 0 && count_of(request) < geometry_.extents_for(room))
    held_[request].push_back(extents_.take());
}

void Extents::release(int32_t request) {
  for (const int32_t extent : std::exchange(held_[request], {})) extents_.give_back(extent);
}

std::optional<ExtentCopy> Extents::fork(int32_t parent, int32_t child, int64_t length,
                                        int64_t room) {
  const int64_t full = std::min(length >> geometry_.extent_bits, count_of(parent));
  for (int64_t i = 0; i < full; ++i) held_[child].push_back(extents_.share(held_[parent][i]));
  grow(child, room);
  if (full >= std::min(count_of(parent), count_of(child))) return {};
  return partial_copy(held_[parent][full], held_[child][full], length);
}

int64_t Extents::shared_from(int32_t request, int64_t length) const {
  int64_t shared = 0;
  for (int64_t i = length >> geometry_.extent_bits; i < count_of(request); ++i)
    shared += extents_.is_shared(held_[request][i]) ? 1 : 0;
  return shared;
}

std::optional<ExtentCopy> Extents::unshare_from(int32_t request, int64_t length) {
  std::optional<ExtentCopy> copy;
  const int64_t first = length >> geometry_.extent_bits;
  for (int64_t i = first; i < count_of(request); ++i) {
    if (!extents_.is_shared(held_[request][i])) continue;
    const int32_t shared = std::exchange(held_[request][i], extents_.take());
    extents_.give_back(shared);
    if (i == first) copy = partial_copy(shared, held_[request][i], length);
  }
  return copy;
}

std::optional<ExtentCopy> Extents::partial_copy(int32_t from, int32_t to, int64_t length) const {
  const auto rows = static_cast<int32_t>(geometry_.extent_rows);
  const auto tokens = static_cast<int32_t>(length % (1 << geometry_.extent_bits));
  return tokens > 0 ? std::optional(ExtentCopy{from * rows, to * rows, tokens}) : std::nullopt;
}

}  // namespace jitney::core::kv
