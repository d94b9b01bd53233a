#include "runtime/os/process.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <memory>
#include <set>
#include <thread>
#include <tuple>

#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

struct State {
  std::mutex mutex;
  std::condition_variable changed;
  int compiles = 0;
  int forks_waiting = 0;
  std::thread::id exiting_thread;
  std::set<int> exit_notices;
};

State& state() {
  static auto* const instance = new State;  // never destroyed: threads outlive the statics
  return *instance;
}

void before_fork() {
  std::unique_lock lock(state().mutex);
  ++state().forks_waiting;
  state().changed.wait(lock, [] { return state().compiles == 0; });
  lock.release();
}

void after_fork_in_parent() {
  --state().forks_waiting;
  state().changed.notify_all();
  state().mutex.unlock();
}

void after_fork_in_child() {
  state().forks_waiting = 0;
  state().exit_notices.clear();
  std::construct_at(&state().changed);  // it still counts the parent's waiters
  state().mutex.unlock();
}

bool another_thread_exits() {
  const std::thread::id exiting = state().exiting_thread;
  return exiting != std::thread::id{} && exiting != std::this_thread::get_id();
}

void give_notice(int pipe) {
  std::ignore = write(pipe, "\n", 1);
}

void before_exit() {
  ProcessLock lock;
  state().exiting_thread = std::this_thread::get_id();
  for (const int pipe : state().exit_notices) give_notice(pipe);
  lock.wait_until([] { return state().compiles == 0; });
}

// NVRTC registers destructors in the middle of a compile, and exit() runs the latest first, so an
// atexit() hook can be too late. But exit() starts with its own thread's thread_local objects,
// and the main thread destroys those at no other time.
void watch_exit_of_main_thread() {
  struct Watch {
    ~Watch() { before_exit(); }
  };
  thread_local const bool on_main_thread = syscall(SYS_gettid) == getpid();
  if (on_main_thread) {
    thread_local const Watch watch;
  }
}

[[gnu::constructor]] void install_hooks() {
  state();
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  watch_exit_of_main_thread();
}

}  // namespace

ProcessLock::ProcessLock() : lock_(state().mutex) {}

void ProcessLock::wait_until(const std::function<bool()>& ready) {
  state().changed.wait(lock_, ready);
}

void ProcessLock::notify() const {
  if (lock_.owns_lock()) state().changed.notify_all();
}

CompilerScope::CompilerScope() {
  ProcessLock lock;
  lock.wait_until([] { return state().forks_waiting == 0; });
  if (another_thread_exits()) fail(JITNEY_ERROR_STATE, "the process is exiting");
  ++state().compiles;
}

CompilerScope::~CompilerScope() {
  const ProcessLock lock;
  --state().compiles;
  lock.notify();
}

ExitNotice::ExitNotice(int pipe) : pipe_(pipe) {
  const ProcessLock lock;
  state().exit_notices.insert(pipe);
  if (another_thread_exits()) give_notice(pipe);
}

ExitNotice::~ExitNotice() {
  const ProcessLock lock;
  state().exit_notices.erase(pipe_);
}

void renew_exit_hook() {
  std::atexit(before_exit);
}

void note_freed_memory(std::size_t bytes) {
  constexpr std::size_t kStep = 8 << 20;
  static std::atomic<std::size_t> total{0};
  const std::size_t before = total.fetch_add(bytes);
  if (before / kStep != (before + bytes) / kStep) malloc_trim(0);
}

}  // namespace jitney::core
