// The two kinds of worker that prewarming hands its kernels to.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "runtime/cuda/target.hpp"

namespace jitney::core {

/// What has become of one kernel.
struct Outcome {
  std::string status = "missing";
  std::optional<Target> target;  // of its entry
  double milliseconds = 0;
  std::string path;  // of its entry
  std::string error;
};

/// The tasks 0 to `count` - 1, of which `jobs` run at a time.
struct Batch {
  std::size_t count;
  std::size_t jobs;
  /// Runs in a worker, and must not throw. It owns what it uses: a thread may outlive the call.
  std::function<Outcome(std::size_t index)> work;
  /// Runs on the caller's thread. False starts no further task.
  std::function<bool(std::size_t index, const Outcome& outcome)> finished;
};

void run_in_threads(const Batch& batch);

/// NVRTC serialises much of its work on large headers within a process, and a crash of it costs a
/// forked worker only one task. `go_on` is asked before the first fork, and often after it. False,
/// from it or from `finished`, ends the workers at once.
void run_in_processes(const Batch& batch, const std::function<bool()>& go_on);

}  // namespace jitney::core
