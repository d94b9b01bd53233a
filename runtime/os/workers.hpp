#pragma once

#include <functional>
#include <memory>

namespace jitney::core {

/// `body` must not throw. False if no thread can be started.
bool start_thread(const std::function<void()>& body);

/// Runs `task`, which must not throw, on a new thread, or on this one if none can be started.
void run_in_background(const std::function<void()>& task);

/// Background threads that exist only while there is work, so that an idle process has none.
class Workers {
 public:
  /// 0 is as many as there is room to compile on.
  explicit Workers(int max_threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Drops the tasks that have not started, and does not wait for the others.
  ~Workers();

  /// `task` must not throw. It runs on this thread if no other can be started. The child of a fork
  /// starts with no tasks.
  void submit(std::function<void()> task);

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
  int max_threads_;
};

}  // namespace jitney::core
