// What a bad disk does, on real files.
#pragma once

#include <functional>

namespace jitney::testing {

/// In force while it lives. Each error is an errno, or 0 for none.
struct Faults {
  Faults();
  Faults(const Faults&) = delete;
  Faults& operator=(const Faults&) = delete;
  ~Faults();

  bool locks_do_nothing = false;
  int lock_error = 0;
  int entry_read_error = 0;
  int write_error = 0;  // after half of the bytes
  int rename_error = 0;
  /// Runs when a kernel has been compiled and written, and its lock is still held.
  std::function<void()> before_rename;
};

}  // namespace jitney::testing
