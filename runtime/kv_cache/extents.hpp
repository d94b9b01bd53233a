// Each request's extents in one kind of pool: the host's rows, or the GPU's index keys. Forks share
// full extents, and a shared extent is never written.
#pragma once

#include <optional>
#include <vector>

#include "runtime/kv_cache/free_list.hpp"
#include "runtime/kv_cache/geometry.hpp"

namespace jitney::core::kv {

/// The start of one extent, which another must now have too.
struct ExtentCopy {
  int32_t from;  // these two are first rows
  int32_t to;
  int32_t tokens;
};

/// A pool of no extents is one that the cache does not have, for which all of these do nothing.
class Extents {
 public:
  /// `name` is the pool's, for messages.
  Extents(const Geometry& geometry, int64_t size, const char* name)
      : geometry_(geometry), name_(name), extents_(size), held_(geometry.max_requests) {}

  [[nodiscard]] int64_t free_tokens() const { return extents_.free() * tokens_in_one(); }
  [[nodiscard]] int64_t count_of(int32_t request) const { return std::ssize(held_[request]); }
  [[nodiscard]] int32_t row_of(int32_t request, int64_t token) const;

  /// Fails with JITNEY_ERROR_OUT_OF_MEMORY. The calls below count on it.
  void expect_free(int64_t count) const;

  void grow(int32_t request, int64_t room);
  void release(int32_t request);

  /// The child gets `room`, and the parent's first `length` tokens.
  std::optional<ExtentCopy> fork(int32_t parent, int32_t child, int64_t length, int64_t room);

  /// How many of the extents that hold the tokens from `length` on are shared.
  [[nodiscard]] int64_t shared_from(int32_t request, int64_t length) const;
  /// Replaces those.
  std::optional<ExtentCopy> unshare_from(int32_t request, int64_t length);

 private:
  [[nodiscard]] int64_t tokens_in_one() const {
    return std::min(geometry_.extent_rows, geometry_.max_length);
  }
  [[nodiscard]] std::optional<ExtentCopy> partial_copy(int32_t from, int32_t to,
                                                       int64_t length) const;

  const Geometry& geometry_;
  const char* name_;
  FreeList extents_;
  std::vector<std::vector<int32_t>> held_;
};

}  // namespace jitney::core::kv
