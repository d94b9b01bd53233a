#include "runtime/tune/race.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace jitney::core {
namespace {

struct Round {
  int runs;
  double cutoff;  // those that take more than this times the best time leave after it
};

constexpr std::array kRounds{Round{3, 1.5}, Round{6, 1.15}, Round{16, 1.05}, Round{40, 1}};

// A long kernel's time varies little, so it needs fewer runs.
constexpr double kEnoughMicroseconds = 20'000;

}  // namespace

double Times::typical() const {
  std::vector<double> sorted = runs;
  std::ranges::sort(sorted);
  const std::ptrdiff_t quarter = (std::ssize(sorted) + 1) / 4;
  return std::accumulate(sorted.begin() + quarter, sorted.end() - quarter, 0.0) /
         static_cast<double>(std::ssize(sorted) - 2 * quarter);
}

// The entrants take turns, so that a drift of the GPU's clock meets them all alike.
Race race(std::vector<std::size_t> entrants, const std::function<double(std::size_t)>& time_once) {
  Race result{};
  const auto time_of = [&](std::size_t entrant) { return result.times[entrant].typical(); };
  for (const Round& round : kRounds) {
    for (int run = 0; run < round.runs; ++run) {
      for (const std::size_t entrant : entrants) {
        result.times[entrant].runs.push_back(time_once(entrant));
      }
    }
    result.winner = *std::ranges::min_element(entrants, {}, time_of);
    const double best = time_of(result.winner);
    std::erase_if(entrants,
                  [&](std::size_t entrant) { return time_of(entrant) > round.cutoff * best; });
    const double spent = best * static_cast<double>(result.times[result.winner].runs.size());
    if (entrants.size() == 1 || spent >= kEnoughMicroseconds) break;
  }
  return result;
}

}  // namespace jitney::core
