#include "runtime/os/workers.hpp"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <system_error>
#include <thread>

#include "runtime/os/allowance.hpp"
#include "runtime/os/process.hpp"

namespace jitney::core {

// The thread takes no signals: they are the application's, and it may wait for them elsewhere.
bool start_thread(const std::function<void()>& body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = true;
  try {
    std::thread(body).detach();
  } catch (const std::system_error&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

void run_in_background(const std::function<void()>& task) {
  if (!start_thread(task)) task();
}

using Tasks = std::deque<std::function<void()>>;

// Tasks are destroyed outside the lock, since what they own may take it.
struct Workers::Queue {
  std::function<void()> next_or_leave() {
    const ProcessLock lock;
    if (tasks.empty()) {
      --threads;
      return nullptr;
    }
    std::function<void()> task = std::move(tasks.front());
    tasks.pop_front();
    return task;
  }

  Tasks tasks;
  int threads = 0;
  pid_t process = getpid();
};

Workers::Workers(int max_threads) : queue_(std::make_shared<Queue>()), max_threads_(max_threads) {}

Workers::~Workers() {
  Tasks dropped;
  const ProcessLock lock;
  dropped.swap(queue_->tasks);
}

void Workers::submit(std::function<void()> task) {
  const int limit = max_threads_ > 0 ? max_threads_ : Allowance::of_this_process().compiles();
  {
    Tasks inherited;
    const ProcessLock lock;
    if (queue_->process != getpid()) {
      inherited.swap(queue_->tasks);
      *queue_ = {};
    }
    queue_->tasks.push_back(std::move(task));
    if (queue_->threads >= limit) return;
    ++queue_->threads;
  }
  run_in_background([queue = queue_] {
    while (const std::function<void()> next = queue->next_or_leave()) next();
  });
}

}  // namespace jitney::core
