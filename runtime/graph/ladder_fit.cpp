// The exact fit. With served[j] the steps that fit in the first j candidates, the cheapest ladder
// of at most k rungs that ends at candidate j costs
//
//   best[k][j] = cost[j] served[j] + min over i < j of (best[k - 1][i] - served[i] cost[j])
//
// Each i is a line in cost[j], so a Li Chao tree finds the minimum in O(log n), for costs in any
// order. It only evaluates lines, so whole numbers below 2^53 stay exact.
#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/graph/ladder.hpp"

namespace jitney::core {
namespace {

using Cost = double;

constexpr Cost kUnreachable = std::numeric_limits<Cost>::max();
constexpr int64_t kMaxTableCells = int64_t{1} << 28;

struct Line {
  [[nodiscard]] Cost at(Cost x) const { return intercept + slope * x; }

  Cost intercept = kUnreachable;
  Cost slope = 0;
  uint32_t origin = 0;
};

/// The lowest of a set of lines, at any of some ascending points. A binary search over the points
/// is the tree: each point holds the line that is lowest there, of those that reached it.
class LowerEnvelope {
 public:
  explicit LowerEnvelope(std::span<const Cost> points) : points_(points), lines_(points.size()) {}

  void add(Line line) {
    for (std::size_t low = 0, high = points_.size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      Line& kept = lines_[middle];
      // At a huge cost, rounding would hide the distance between parallel lines.
      if (line.slope == kept.slope) {
        if (line.intercept < kept.intercept) kept = line;
        return;
      }
      if (line.at(points_[middle]) < kept.at(points_[middle])) std::swap(line, kept);
      if (line.intercept == kUnreachable) return;
      if (line.slope > kept.slope) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
  }

  [[nodiscard]] const Line& lowest_at(Cost x) const {
    const Line* lowest = &lines_[points_.size() / 2];
    for (std::size_t low = 0, high = points_.size();;) {
      const std::size_t middle = (low + high) / 2;
      if (lines_[middle].at(x) < lowest->at(x)) lowest = &lines_[middle];
      if (x == points_[middle]) return *lowest;
      if (x < points_[middle]) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
  }

 private:
  std::span<const Cost> points_;
  std::vector<Line> lines_;
};

std::vector<Cost> distinct_costs(std::span<const Candidate> candidates) {
  std::vector<Cost> costs;
  for (const Candidate& candidate : candidates) costs.push_back(candidate.cost);
  std::ranges::sort(costs);
  costs.erase(std::unique(costs.begin(), costs.end()), costs.end());
  return costs;
}

}  // namespace

std::vector<int64_t> cheapest_ladder(std::span<const Candidate> candidates, int64_t count) {
  const auto n = static_cast<uint32_t>(candidates.size());
  count = std::min<int64_t>(count, n);
  if (count * n > kMaxTableCells) {
    refuse_argument("count", "expected at most {} rungs for {} sizes, got {}", kMaxTableCells / n,
                    n, count);
  }
  const std::vector<Cost> points = distinct_costs(candidates);

  // Positions count from 1 here, and 0 is the ladder with no rung.
  std::vector<Cost> served{0};
  for (const Candidate& candidate : candidates) served.push_back(served.back() + candidate.steps);
  std::vector<Cost> best(n + 1, kUnreachable);
  best[0] = 0;
  std::vector<std::vector<uint32_t>> rung_below;
  Cost least = kUnreachable;
  std::size_t rung_count = 0;

  while (std::ssize(rung_below) < count) {
    LowerEnvelope envelope(points);
    std::vector<Cost> with_another_rung(n + 1, 0);
    std::vector<uint32_t> below(n + 1);
    for (uint32_t j = 1; j <= n; ++j) {
      if (best[j - 1] != kUnreachable) envelope.add({best[j - 1], -served[j - 1], j - 1});
      const Cost cost = candidates[j - 1].cost;
      const Line& line = envelope.lowest_at(cost);
      with_another_rung[j] = best[line.origin] + cost * (served[j] - served[line.origin]);
      below[j] = line.origin;
    }
    best = std::move(with_another_rung);
    rung_below.push_back(std::move(below));
    if (best[n] < least) {
      least = best[n];
      rung_count = rung_below.size();
    }
  }

  std::vector<int64_t> rungs;
  for (uint32_t j = n; j != 0; j = rung_below[--rung_count][j]) {
    rungs.push_back(candidates[j - 1].size);
  }
  std::ranges::reverse(rungs);
  return rungs;
}

}  // namespace jitney::core
