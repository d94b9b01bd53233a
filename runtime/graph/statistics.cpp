#include "runtime/graph/statistics.hpp"

#include <algorithm>

namespace jitney::core {
namespace {

constexpr int64_t kMaxSmallSize = 1 << 16;

}  // namespace

StepStatistics::StepStatistics(const Policy& policy)
    : small_sizes_(std::min(policy.ladder().back(), kMaxSmallSize) + 1) {
  for (const int64_t size : policy.ladder()) buckets_.push_back({size});
}

void StepStatistics::count_step(const Decision& decision, int32_t fallback) {
  ++steps_;
  ++fallbacks_[fallback];
  count_size(decision.demand);
  if (decision.choice.index < 0) return;
  BucketCounts& bucket = buckets_[decision.choice.index];
  ++bucket.steps;
  bucket.padded_rows += bucket.size - decision.real.sequences;
}

void StepStatistics::count_refusal(const Decision& decision) {
  ++refused_;
  count_size(decision.demand);
}

void StepStatistics::count_size(int64_t size) {
  if (size >= 0) ++(size < std::ssize(small_sizes_) ? small_sizes_[size] : large_sizes_[size]);
}

Json StepStatistics::json(int64_t graphs, int64_t static_bytes) const {
  std::vector<Json> buckets;
  buckets.reserve(buckets_.size());
  for (const auto& [size, steps, padded_rows] : buckets_) {
    buckets.push_back(
        Json::object({{"size", size}, {"steps", steps}, {"padded_rows", padded_rows}}));
  }
  Json::Members fallbacks;
  for (int32_t reason = JITNEY_FALLBACK_NONE + 1; reason < std::ssize(fallbacks_); ++reason) {
    fallbacks.emplace_back(fallback_name(reason), fallbacks_[reason]);
  }
  std::vector<Json> sizes;
  for (std::size_t size = 0; size < small_sizes_.size(); ++size) {
    if (small_sizes_[size] > 0) sizes.push_back(Json::list({size, small_sizes_[size]}));
  }
  for (const auto& [size, steps] : large_sizes_) sizes.push_back(Json::list({size, steps}));

  return Json::object({{"steps", steps_},
                       {"graphs", graphs},
                       {"capture_ms", capture_ms_},
                       {"static_bytes", static_bytes},
                       {"refused", refused_},
                       {"buckets", Json::list(buckets)},
                       {"fallbacks", Json::object(fallbacks)},
                       {"sizes", Json::list(sizes)}});
}

}  // namespace jitney::core
