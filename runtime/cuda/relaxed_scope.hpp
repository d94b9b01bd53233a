#pragma once

#include <optional>

#include "runtime/cuda/device.hpp"

namespace jitney::core::cuda {

/// Lets this thread allocate, free and wait without ending a capture that is under way, its own or
/// another thread's. It never throws, so destructors can use it: if the context cannot be had, the
/// calls inside the scope say so.
class RelaxedScope {
 public:
  explicit RelaxedScope(const Device& device) noexcept {
    try {
      context_.emplace(device);
    } catch (...) {
      return;
    }
    exchanged_ = driver().ThreadExchangeStreamCaptureMode.unchecked(&mode_) == CUDA_SUCCESS;
  }

  RelaxedScope(const RelaxedScope&) = delete;
  RelaxedScope& operator=(const RelaxedScope&) = delete;

  ~RelaxedScope() {
    if (exchanged_) driver().ThreadExchangeStreamCaptureMode.unchecked(&mode_);
  }

 private:
  std::optional<ContextScope> context_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_ = false;
};

}  // namespace jitney::core::cuda
