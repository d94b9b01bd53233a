// Moves a request's rows and index keys outside a step, and tells the GPU where they are.
#pragma once

#include "runtime/kv_cache/backend.hpp"
#include "runtime/kv_cache/coverage.hpp"
#include "runtime/kv_cache/extents.hpp"

namespace jitney::core::kv {

/// For one call.
struct Transfers {
  /// Writes the request's tables from the extent of token `from` on, and its `room`.
  void publish_extents(int64_t from, int64_t room) const;

  /// `slots` is how many of the request's first tokens may have to go into slots too.
  void store_prompt(const Tokens& tokens, int64_t start, int64_t slots) const;

  void copy_rows(const std::optional<ExtentCopy>& copy) const;
  void copy_keys(const std::optional<ExtentCopy>& copy) const;
  /// The first `length` tokens' index keys, from the other side.
  void move_keys_to(Side side, int64_t length) const;
  /// The first `length` tokens' rows, from the host to the slots of their numbers.
  void preload(int64_t length) const;

  const Backend& backend;
  const Extents& host;
  const Extents& keys;
  int32_t request;
  CUstream stream;

 private:
  /// Calls `visit` with pieces that each lie in one extent, and fit the staged rows.
  template <class Visit>
  void for_each_piece(Span tokens, Visit visit) const;

  [[nodiscard]] PoolRows rows_at(int entry, int64_t first) const {
    return {backend.memory.pools_on_gpu(entry), static_cast<int32_t>(first)};
  }
  void move(const Specialised& kernel, MoveParams params, bool crosses_link) const;
};

/// Checks the tensors, and launches the read. With a request of -1, `args` gives rows.
void read(const Backend& backend, const jitney_kv_read_args& args, int32_t request,
          int64_t prompt_stored_until, CUstream stream);

}  // namespace jitney::core::kv
