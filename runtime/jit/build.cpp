#include "runtime/jit/build.hpp"

#include <unistd.h>

#include "runtime/base/error.hpp"
#include "runtime/jit/loaded_code.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/stopwatch.hpp"

namespace jitney::core {

BuildContext::BuildContext(const jitney_runtime_options& options)
    : log(options.log, options.log_user_data),
      compiler(Settings::from(options), log),
      recording(compiler.settings().record_path, log) {}

Artifact BuildContext::obtain(const Request& request, std::optional<Artifact> found,
                              bool failed_before) {
  const Stopwatch stopwatch;
  try {
    Artifact artifact = found ? *std::move(found) : compiler.obtain(request);
    const Target target = artifact.entry.key.target;
    statistics.add(request.spec, target, artifact.status(), artifact.milliseconds);
    log.info(formatted("{} {} for {} in {:.1f} ms", artifact.compiled ? "compiled" : "read",
                       request.spec.name(), target.name(), artifact.milliseconds));
    return artifact;
  } catch (const Error&) {
    if (!failed_before)
      statistics.add(request.spec, request.wanted.target, "failed", stopwatch.milliseconds());
    throw;
  }
}

bool Build::claim(pid_t& mark) {
  const ProcessLock lock;
  return !artifact_ && !error_ && std::exchange(mark, getpid()) != getpid();
}

void Build::start(Workers& workers) {
  if (!claim(queued_in_)) return;
  if (std::optional<Artifact> found = build_context_->compiler.find(request_)) {
    run_unless_taken(std::move(found));
    return;
  }
  build_context_->compiler.warm_up(request_);
  workers.submit([wanted = weak_from_this()] {
    if (const std::shared_ptr<Build> build = wanted.lock()) build->run_unless_taken();
  });
}

bool Build::is_taken() const {
  const ProcessLock lock;
  return artifact_ || error_ || running_in_ == getpid();
}

bool Build::done() const {
  const ProcessLock lock;
  return artifact_ || error_;
}

bool Build::is_stale_beside(const Build& newer) const {
  if (const ProcessLock lock; !artifact_) return false;
  return !build_context_->compiler.is_current(newer.request_, artifact_->entry);
}

void Build::run_unless_taken(std::optional<Artifact> found) {
  if (!claim(running_in_)) return;
  std::optional<Artifact> artifact;
  std::exception_ptr error;
  bool lasts = false;
  try {
    artifact = run(std::move(found));
  } catch (const Error& failure) {
    error = std::current_exception();
    lasts = failure.status() == JITNEY_ERROR_COMPILE;
  } catch (...) {
    error = std::current_exception();
  }
  const ProcessLock lock;
  artifact_ = std::move(artifact);
  error_ = error;
  error_lasts_ = lasts;
  lock.notify();
}

void Build::forget_passing_error() {
  const ProcessLock lock;
  if (!error_ || error_lasts_) return;
  error_ = nullptr;
  running_in_ = 0;
  failed_before_ = true;
}

// Any kernel that may compile is recorded: a miss in strict mode is just what prewarming has to
// add.
Artifact Build::run(std::optional<Artifact> found) {
  try {
    Artifact artifact = build_context_->obtain(request_, std::move(found), failed_before_);
    build_context_->recording.add(request_.spec);
    if (!artifact.why_not_stored.empty() && !build_context_->compiler.settings().cache.turned_off) {
      build_context_->log.warn_once(
          "store", "compiled kernels are kept in memory only, because " + artifact.why_not_stored);
    }
    return artifact;
  } catch (const Error& error) {
    if (error.status() != JITNEY_ERROR_COMPILE && error.status() != JITNEY_ERROR_INVALID_ARGUMENT)
      build_context_->recording.add(request_.spec);
    throw;
  }
}

const Artifact& Build::wait() {
  const LogDelivery delivery(build_context_->log);
  forget_passing_error();
  run_unless_taken();
  ProcessLock lock;
  lock.wait_until([this] { return artifact_ || error_; });
  if (!artifact_) std::rethrow_exception(error_);
  return *artifact_;
}

const cuda::Function& Build::load(const cuda::Device& device) {
  const Entry& entry = wait().entry;
  if (!entry.key.target.runs_on(device.capability)) {
    refuse_argument("arch", "expected a target that {} (sm_{}) runs, got {}", device.name,
                    device.capability, entry.key.target.name());
  }
  return load_code(device, entry.cubin, wait().symbols().at(0), entry.has_idle_variables());
}

}  // namespace jitney::core
