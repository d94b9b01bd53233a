#include "runtime/graph/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kDefaultCount = 10;
constexpr int64_t kDefaultMin = 32;
constexpr int64_t kDecodeStride = 16;
constexpr double kMaxCost = 1e100;  // no sum over steps can then overflow

int64_t checked_size(std::string_view name, int64_t size) {
  if (size < 1 || size > kMaxRung)
    refuse_argument(name, "expected 1 to {}, got {}", kMaxRung, size);
  return size;
}

int64_t size_or(std::string_view name, int64_t size, int64_t fallback) {
  return checked_size(name, size != 0 ? size : fallback);
}

std::vector<int64_t> decode_rungs(int64_t max) {
  std::vector<int64_t> rungs;
  for (int64_t size = 1; size < max; size += std::min(size, kDecodeStride)) rungs.push_back(size);
  return rungs;
}

std::vector<int64_t> linear_rungs(int64_t max, int64_t count, int64_t min) {
  min = std::min(min, max);
  const double step = static_cast<double>(max - min) / static_cast<double>(count);
  std::vector<int64_t> rungs;
  for (int64_t i = 0; i + 1 < count; ++i) {
    // Stored, so that no compiler fuses the product into the sum and moves a rung by one.
    const volatile double distance = static_cast<double>(i) * step;
    rungs.push_back(static_cast<int64_t>(static_cast<double>(min) + distance));
  }
  return rungs;
}

double cost_of(const jitney_ladder_args& args, int64_t size) {
  if (args.costs == nullptr) return static_cast<double>(size);
  if (std::cmp_greater_equal(size, args.cost_count)) {
    refuse_argument("cost_count", "expected more than the rung {}, got {}", size, args.cost_count);
  }
  const double cost = args.costs[size];
  if (std::isnan(cost) || cost < 0 || cost > kMaxCost) {
    refuse_argument(formatted("costs[{}]", size), "expected a cost from 0 to {}, got {}", kMaxCost,
                    cost);
  }
  return cost;
}

std::vector<int64_t> fitted_rungs(const jitney_ladder_args& args, int64_t max, int64_t multiple) {
  const int64_t top = round_up(max, multiple);
  std::map<int64_t, double> steps_by_rung{{top, 0}};
  for (std::size_t i = 0; i < args.size_count; ++i) {
    const int64_t steps = args.steps != nullptr ? args.steps[i] : 1;
    if (args.sizes[i] < 0)
      refuse_argument(formatted("sizes[{}]", i), "expected 0 or more, got {}", args.sizes[i]);
    if (steps < 0) refuse_argument(formatted("steps[{}]", i), "expected 0 or more, got {}", steps);
    if (args.sizes[i] > top || steps == 0) continue;
    steps_by_rung[round_up(std::max<int64_t>(args.sizes[i], 1), multiple)] +=
        static_cast<double>(steps);
  }
  // By rows, a rung gains nothing above the largest size that it serves. By a table of costs it
  // may.
  if (args.costs != nullptr) {
    for (int64_t size = multiple; size < top && std::cmp_less(size, args.cost_count);
         size += multiple) {
      steps_by_rung.try_emplace(size, 0);
    }
  }
  std::vector<Candidate> candidates;
  candidates.reserve(steps_by_rung.size());
  for (const auto& [size, steps] : steps_by_rung) {
    candidates.push_back({size, cost_of(args, size), steps});
  }
  return cheapest_ladder(candidates, size_or("count", args.count, kDefaultCount));
}

int64_t top_size(const jitney_ladder_args& args, std::span<const int64_t> sizes) {
  if (args.max != 0 || sizes.empty()) return checked_size("max", args.max);
  return checked_size("the largest of sizes", std::ranges::max(sizes));
}

}  // namespace

std::vector<int64_t> build_ladder(const jitney_ladder_args& args) {
  if (args.sizes == nullptr && args.size_count != 0) {
    refuse_argument("sizes", "expected {} sizes, got NULL", args.size_count);
  }
  const std::span sizes(args.sizes, args.size_count);
  const int64_t max = top_size(args, sizes);
  const int64_t multiple = size_or("multiple_of", args.multiple_of, 1);

  std::vector<int64_t> rungs;
  switch (args.kind) {
    case JITNEY_LADDER_DECODE:
      rungs = decode_rungs(max);
      break;
    case JITNEY_LADDER_LINEAR:
      rungs = linear_rungs(max, size_or("count", args.count, kDefaultCount),
                           size_or("min", args.min, kDefaultMin));
      break;
    case JITNEY_LADDER_EXPLICIT:
      for (const int64_t size : sizes) rungs.push_back(std::min(checked_size("a rung", size), max));
      break;
    case JITNEY_LADDER_FITTED:
      rungs = fitted_rungs(args, max, multiple);
      break;
    default:
      refuse_argument("kind", "expected a JITNEY_LADDER_* value, got {}", args.kind);
  }

  rungs.push_back(max);
  for (int64_t& rung : rungs) rung = round_up(rung, multiple);
  std::ranges::sort(rungs);
  rungs.erase(std::unique(rungs.begin(), rungs.end()), rungs.end());
  return rungs;
}

}  // namespace jitney::core
