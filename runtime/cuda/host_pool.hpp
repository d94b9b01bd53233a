#pragma once

#include <cstddef>

namespace jitney::core::cuda {

/// A large range of pinned host memory. A child of fork() does not get it, where it would otherwise
/// get a copy. Creating and destroying one need a RelaxedScope.
class HostPool {
 public:
  /// Pins `bytes` bytes at `memory`, which starts a page, or new ones if that is null. It fails
  /// with JITNEY_ERROR_OUT_OF_MEMORY, and at once if the process could not have so many. Memory
  /// that several pools are given stays pinned until the last is gone.
  HostPool(std::byte* memory, std::size_t bytes);
  HostPool(const HostPool&) = delete;
  HostPool& operator=(const HostPool&) = delete;
  ~HostPool();

  /// Where the current context's kernels find it.
  [[nodiscard]] std::byte* on_device() const { return on_device_; }

 private:
  std::byte* start_ = nullptr;  // null if the caller has pinned it
  std::byte* on_device_ = nullptr;
};

}  // namespace jitney::core::cuda
