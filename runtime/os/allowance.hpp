// How much of the machine this process may use, which in a container is less than it sees.
#pragma once

#include <cstdint>
#include <string>

namespace jitney::core {

struct Allowance {
  /// By its affinity and its control groups, of either version. `root` holds /proc and /sys.
  static Allowance of_this_process(const std::string& root = "");

  /// How many compiles fit side by side. At least one.
  [[nodiscard]] int compiles() const;

  int64_t cores;
  int64_t free_bytes;  // of memory
};

}  // namespace jitney::core
