#pragma once

#include <sys/types.h>

#include <exception>
#include <memory>
#include <optional>

#include "runtime/base/process.hpp"
#include "runtime/base/workers.hpp"
#include "runtime/cuda/function.hpp"
#include "runtime/jit/compiler.hpp"
#include "runtime/jit/history.hpp"

namespace jitney::core {

/// The part of a runtime that background work needs, and keeps alive until it ends.
struct Services {
  explicit Services(const jitney_runtime_options& options);

  /// Compiler::obtain(), counted and logged.
  Artifact obtain(const Request& request);

  Log log;
  Compiler compiler;
  Statistics statistics;
  Recording recording;
};

/// The future cubin of one request. Whoever gets to it first does the work: a background thread,
/// or a thread that would otherwise wait. The child of a fork takes over what its parent began.
class Build : public std::enable_shared_from_this<Build> {
 public:
  Build(std::shared_ptr<Services> services, Request request)
      : services_(std::move(services)), request_(std::move(request)) {}

  /// Hands the work to `workers`, unless this process has seen to it already.
  void start(Workers& workers);

  [[nodiscard]] bool done() const;
  [[nodiscard]] bool failed(const ProcessLock& /*held*/) const { return error_ != nullptr; }

  /// Throws the build's error, if it has one.
  const Artifact& wait();

  /// Waits, and loads the cubin. The function lives as long as the process, and is shared by all
  /// runtimes, since loaded code is never unloaded.
  const cuda::Function& load(const cuda::Device& device);

 private:
  void run_unless_taken();
  Artifact run();

  std::shared_ptr<Services> services_;
  Request request_;
  pid_t queued_in_ = 0;
  pid_t running_in_ = 0;
  std::optional<Artifact> artifact_;
  std::exception_ptr error_;
};

}  // namespace jitney::core
