#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <vector>

namespace jitney::core {

/// One candidate's times, in microseconds.
struct Times {
  /// The mean of the middle half, which neither an outlier nor the clock's steps move much.
  [[nodiscard]] double typical() const;

  std::vector<double> runs;
};

struct Race {
  std::size_t winner;
  std::map<std::size_t, Times> times;
};

/// Finds the fastest of `entrants`, which may not be empty, and spends few runs on the slow ones.
Race race(std::vector<std::size_t> entrants, const std::function<double(std::size_t)>& time_once);

}  // namespace jitney::core
