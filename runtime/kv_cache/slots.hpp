// Shares the GPU's slots among the running requests, a page at a time.
#pragma once

#include <span>
#include <vector>

#include "runtime/kv_cache/backend.hpp"
#include "runtime/kv_cache/free_list.hpp"

namespace jitney::core::kv {

class TableWriter;

struct Claim {
  int32_t request;
  int64_t length;  // as far as the host knows
  int64_t room;
};

class Slots {
 public:
  explicit Slots(const Backend& backend);

  [[nodiscard]] int64_t of(int64_t request) const { return std::ssize(held_[request]) * kPageRows; }

  /// Gives each claim its share. `leaving` gives up all its slots, unless it is -1.
  void share(std::span<const Claim> claims, int32_t leaving, CUstream stream);

  /// Follows the last shrinking, which waits on the GPU for a step that has begun.
  [[nodiscard]] CUevent shrunk() const { return shrunk_.get(); }

 private:
  using Changes = std::vector<ResizeParams::Change>;

  [[nodiscard]] std::vector<int64_t> shares_of(std::span<const Claim> claims) const;
  void shrink(int32_t request, int64_t pages, Changes& changes);
  void grow(int32_t request, int64_t pages, Changes& changes, TableWriter& writer);
  void publish(Changes& changes, CUstream stream) const;

  const Backend& backend_;
  FreeList pages_;
  std::vector<std::vector<int32_t>> held_;
  cuda::Event shrunk_ = cuda::make_event();
};

}  // namespace jitney::core::kv
