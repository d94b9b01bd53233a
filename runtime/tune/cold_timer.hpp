#pragma once

#include <cstddef>
#include <functional>

#include "runtime/cuda/device.hpp"
#include "runtime/cuda/resources.hpp"

namespace jitney::core {

/// Times work on the GPU, with a cold L2 and without the host's time to enqueue it. It needs a
/// ContextScope of the stream throughout.
class ColdTimer {
 public:
  ColdTimer(const cuda::Device& device, CUstream stream);

  /// `prepare` enqueues what comes before the timed work. Both may be called several times.
  double microseconds(const std::function<void()>& prepare, const std::function<void()>& enqueue);

 private:
  [[nodiscard]] bool has_started() const;

  CUstream stream_;
  std::size_t flush_bytes_;
  cuda::DeviceMemory flush_memory_;
  cuda::Event start_ = cuda::make_event(CU_EVENT_DEFAULT);
  cuda::Event end_ = cuda::make_event(CU_EVENT_DEFAULT);
  int flushes_ = 1;
};

}  // namespace jitney::core
