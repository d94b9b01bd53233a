#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "runtime/os/file.hpp"

namespace jitney::core {

/// A lock between processes that only ever saves work: nothing is lost where it does not hold.
/// It is a POSIX record lock, which ends with its process and which a forked child does not get.
class FileLock {
 public:
  /// Waits until it has the lock, `no_longer_needed` says so, or the time is up. Returns at once
  /// where the file cannot be made, or its file system has no locks.
  FileLock(std::string path, std::chrono::milliseconds timeout,
           const std::function<bool()>& no_longer_needed);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  [[nodiscard]] bool timed_out() const { return timed_out_; }

 private:
  /// False while someone else has it.
  bool try_lock();

  std::string path_;
  File file_;
  bool timed_out_ = false;
};

}  // namespace jitney::core
