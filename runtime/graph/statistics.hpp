#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "runtime/graph/policy.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

class StepStatistics {
 public:
  explicit StepStatistics(const Policy& policy);

  /// `fallback` is the one that was taken, which may differ from the choice's.
  void count_step(const Decision& decision, int32_t fallback);
  void count_refusal(const Decision& decision);
  void count_capture(double milliseconds) { capture_ms_ += milliseconds; }

  [[nodiscard]] Json json(int64_t graphs, int64_t static_bytes) const;

 private:
  struct BucketCounts {
    int64_t size;
    int64_t steps = 0;
    int64_t padded_rows = 0;
  };

  void count_size(int64_t size);

  int64_t steps_ = 0;
  int64_t refused_ = 0;
  double capture_ms_ = 0;
  std::vector<BucketCounts> buckets_;
  std::array<int64_t, JITNEY_FALLBACK_NOT_CAPTURED + 1> fallbacks_{};
  std::vector<int64_t> small_sizes_;  // an array, so that counting a replay allocates nothing
  std::map<int64_t, int64_t> large_sizes_;
};

}  // namespace jitney::core
