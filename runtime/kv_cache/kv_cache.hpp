// A whole KV cache: its parts, and the rules for when each may be called.
#pragma once

#include <unistd.h>

#include "runtime/kv_cache/description.hpp"
#include "runtime/kv_cache/step.hpp"

namespace jitney::core::kv {

/// Creating and destroying one need a RelaxedScope.
class KvCache {
 public:
  KvCache(std::shared_ptr<Runtime> runtime, const jitney_kv_cache_options& options,
          const cuda::Device& device, CUstream stream);

  [[nodiscard]] const cuda::Device& device() const { return backend_.device; }
  /// A child of fork() has neither its memory nor a driver that works.
  [[nodiscard]] bool is_of_this_process() const { return process_ == getpid(); }

  [[nodiscard]] const jitney_kv_cache_info& info() const { return description_.info(); }
  const jitney_kv_cache_state& status() noexcept { return description_.status(requests_); }

  enum class Turn : uint8_t {
    between_steps,
    despite_faults,  // likewise, but it raises an earlier fault only afterwards
    any_time,        // it moves no slots, so a step may be open
  };

  /// Runs `call(requests)`, whose work follows that of the last such call on the GPU.
  template <class Call>
  void in_turn(Turn turn, CUstream stream, Call call) {
    const cuda::ContextScope context(device());
    take_turn(turn, stream);
    call(requests_);
    cuda::driver().EventRecord(last_turn_.get(), stream);
    if (turn == Turn::despite_faults) raise_faults(device(), stream);
  }

  void begin_step(const jitney_kv_step_args& args, CUstream stream);

  /// Runs `call(step)`.
  template <class Call>
  void in_step(Call call) {
    const cuda::ContextScope context(device());
    call(step_);
  }

  void read(const jitney_kv_read_args& args, CUstream stream);

 private:
  void take_turn(Turn turn, CUstream stream);

  pid_t process_ = getpid();
  Backend backend_;
  Requests requests_;
  Description description_;
  cuda::Event last_turn_ = cuda::make_event();
  /// Last, so that it goes first: freeing its memory waits for all kernels, and ends no capture.
  Step step_;
};

}  // namespace jitney::core::kv
