#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/base/error.hpp"

namespace jitney::core::kv {

/// Marks a caller's host memory as taken by one rank, in the memory itself so that other processes
/// see it too. Two caches with one rank would overwrite each other's rows.
class RankClaim {
 public:
  /// `words` has one for each rank.
  RankClaim(uint64_t* words, int rank) : word_(words[rank]) {
    if (word_.exchange(kTaken) != kTaken) return;
    refuse_argument("host_memory",
                    "expected memory that no other cache of rank {} uses, or has left behind. "
                    "Give each cache its own, or give ranks that share it their rank and ranks",
                    rank);
  }
  RankClaim(const RankClaim&) = delete;
  RankClaim& operator=(const RankClaim&) = delete;
  ~RankClaim() { word_ = 0; }

 private:
  static constexpr uint64_t kTaken = 0x6a69746e65796b76;  // "jitneykv", which no stray bytes are

  std::atomic_ref<uint64_t> word_;
};

}  // namespace jitney::core::kv
