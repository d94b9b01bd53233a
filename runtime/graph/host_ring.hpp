#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "runtime/cuda/device.hpp"
#include "runtime/cuda/resources.hpp"

namespace jitney::core {

/// Pinned memory through which host inputs reach the staging kernel. It is reused a segment at a
/// time, so that most steps make no driver call for it.
class HostRing {
 public:
  static constexpr std::size_t kAlignment = 16;

  explicit HostRing(const cuda::Device& device) : device_(device) {}

  /// Room for a kernel on `stream` to read. `stream` must already follow all earlier readers.
  /// Waits if the GPU is a whole ring behind.
  std::byte* reserve(std::size_t bytes, CUstream stream);

 private:
  static constexpr std::size_t kSegments = 4;
  static constexpr std::size_t kMinSegmentBytes = std::size_t{256} << 10;

  void grow(std::size_t bytes);
  void enter_next_segment(CUstream stream);

  const cuda::Device& device_;
  // The last is in use. Freeing the others would wait for the whole GPU, and together they are
  // smaller than it.
  std::vector<cuda::PinnedMemory> allocations_;
  std::array<cuda::Event, kSegments> read_;
  std::size_t segment_bytes_ = 0;
  std::size_t segment_ = 0;
  std::size_t used_ = 0;
};

}  // namespace jitney::core
