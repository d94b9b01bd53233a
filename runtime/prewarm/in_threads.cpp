#include <atomic>
#include <deque>
#include <memory>

#include "runtime/os/process.hpp"
#include "runtime/os/workers.hpp"
#include "runtime/prewarm/batch.hpp"

namespace jitney::core {

void run_in_threads(const Batch& batch) {
  struct Shared {
    decltype(Batch::work) work;
    std::atomic<bool> cancelled;
    std::deque<std::pair<std::size_t, std::optional<Outcome>>> results;  // under the process lock
  };
  const auto shared = std::make_shared<Shared>();
  shared->work = batch.work;

  Workers workers(static_cast<int>(batch.jobs));
  for (std::size_t index = 0; index < batch.count; ++index) {
    workers.submit([shared, index] {
      auto outcome = shared->cancelled ? std::nullopt : std::optional(shared->work(index));
      const ProcessLock lock;
      shared->results.emplace_back(index, std::move(outcome));
      lock.notify();
    });
  }
  const auto next_result = [&] {
    ProcessLock lock;
    lock.wait_until([&] { return !shared->results.empty(); });
    auto result = std::move(shared->results.front());
    shared->results.pop_front();
    return result;
  };
  for (std::size_t left = batch.count; left > 0; --left) {
    const auto [index, outcome] = next_result();
    if (outcome && !batch.finished(index, *outcome)) shared->cancelled = true;
  }
}

}  // namespace jitney::core
