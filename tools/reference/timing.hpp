#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/os/stopwatch.hpp"

namespace jitney::reference {

inline double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

/// Wall-clock microseconds.
template <class Work>
double host_microseconds(Work&& work) {
  const core::Stopwatch stopwatch;
  std::forward<Work>(work)();
  return 1e3 * stopwatch.milliseconds();
}

}  // namespace jitney::reference
