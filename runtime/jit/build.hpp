#pragma once

#include <sys/types.h>

#include <exception>
#include <memory>
#include <optional>

#include "runtime/cuda/function.hpp"
#include "runtime/jit/compiler.hpp"
#include "runtime/jit/history.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/workers.hpp"

namespace jitney::core {

/// The part of a runtime that background work needs, and keeps alive until it ends.
struct BuildContext {
  explicit BuildContext(const jitney_runtime_options& options);

  /// Compiler::obtain(), or what Compiler::find() has `found` already, counted and logged. A kernel
  /// that `failed_before` does not count as failed again.
  Artifact obtain(const Request& request, std::optional<Artifact> found = std::nullopt,
                  bool failed_before = false);

  Log log;
  Compiler compiler;
  Statistics statistics;
  Recording recording;
};

/// The future cubin of one request. Whoever gets to it first does the work: a background thread,
/// or a thread that would otherwise wait. The child of a fork takes over what its parent began.
class Build : public std::enable_shared_from_this<Build> {
 public:
  Build(std::shared_ptr<BuildContext> context, Request request)
      : build_context_(std::move(context)), request_(std::move(request)) {}
  Build(const Build&) = delete;
  Build& operator=(const Build&) = delete;
  ~Build() { note_freed_memory(request_.bytes + (artifact_ ? artifact_->entry.cubin.size() : 0)); }

  /// Hands the work to `workers`, unless this process has seen to it already. A hit on disk is
  /// read here and now, which takes less time than starting a thread.
  void start(Workers& workers);

  /// Does the work on this thread, unless it has ended or another thread is doing it.
  void run_unless_taken(std::optional<Artifact> found = std::nullopt);

  [[nodiscard]] bool is_taken() const;
  [[nodiscard]] bool done() const;
  [[nodiscard]] bool reusable(const ProcessLock& /*held*/) const {
    return artifact_ ? !artifact_->outdated : error_ == nullptr;
  }

  /// For two builds of one digest, which leaves out the headers that count as the toolchain.
  [[nodiscard]] bool is_stale_beside(const Build& newer) const;

  /// About how much memory it holds.
  [[nodiscard]] std::size_t bytes(const ProcessLock& /*held*/) const {
    return request_.bytes + (artifact_ ? artifact_->entry.cubin.size() : 0);
  }

  /// Throws the build's error, if it has one. One that is not the source's fault, such as a full
  /// disk or a miss in strict mode, may have passed: for that, each call makes another attempt.
  const Artifact& wait();

  /// Waits, and loads the cubin: see load_code().
  const cuda::Function& load(const cuda::Device& device);

 private:
  /// False if the build has ended, or if this process has set the `mark` before.
  bool claim(pid_t& mark);
  void forget_passing_error();
  Artifact run(std::optional<Artifact> found);

  std::shared_ptr<BuildContext> build_context_;
  Request request_;
  pid_t queued_in_ = 0;
  pid_t running_in_ = 0;
  std::optional<Artifact> artifact_;
  std::exception_ptr error_;
  bool error_lasts_ = false;
  bool failed_before_ = false;
};

}  // namespace jitney::core
