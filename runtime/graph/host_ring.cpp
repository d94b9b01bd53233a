#include "runtime/graph/host_ring.hpp"

#include <algorithm>
#include <bit>

#include "runtime/base/arithmetic.hpp"
#include "runtime/cuda/relaxed_scope.hpp"

namespace jitney::core {

std::byte* HostRing::reserve(std::size_t bytes, CUstream stream) {
  bytes = round_up(bytes, kAlignment);
  if (bytes > segment_bytes_) {
    grow(bytes);
  } else if (bytes > segment_bytes_ - used_) {
    enter_next_segment(stream);
  }
  std::byte* room = allocations_.back().get() + segment_ * segment_bytes_ + used_;
  used_ += bytes;
  return room;
}

void HostRing::grow(std::size_t bytes) {
  const cuda::RelaxedScope relaxed(device_);
  const std::size_t segment_bytes = std::bit_ceil(std::max(bytes, kMinSegmentBytes));
  for (cuda::Event& event : read_) {
    if (!event) event = cuda::make_event();
  }
  allocations_.push_back(cuda::allocate_pinned(kSegments * segment_bytes));
  segment_bytes_ = segment_bytes;
  used_ = 0;
}

void HostRing::enter_next_segment(CUstream stream) {
  const cuda::RelaxedScope relaxed(device_);
  const std::size_t next = (segment_ + 1) % kSegments;
  cuda::driver().EventRecord(read_[segment_].get(), stream);
  cuda::driver().EventSynchronize(read_[next].get());
  segment_ = next;
  used_ = 0;
}

}  // namespace jitney::core
