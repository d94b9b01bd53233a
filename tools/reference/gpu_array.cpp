#include "tools/reference/gpu_array.hpp"

#include "runtime/cuda/device.hpp"

namespace jitney::reference {
namespace {

namespace cuda = core::cuda;

constexpr uint8_t kGuardByte = 0xA5;

}  // namespace

GpuBytes::GpuBytes(std::size_t bytes, const Placement& placement)
    : placement_(placement), bytes_(bytes) {
  const std::size_t total = bytes + 2 * placement.guard_bytes;
  if (placement.pinned) {
    pinned_memory_ = cuda::allocate_pinned(total);
    start_ = pinned_memory_.get();
  } else {
    device_memory_ = cuda::allocate_device(total);
    start_ = device_memory_.get();
    device_ = gpu(cuda::current_device().ordinal);
  }
  const std::vector<uint8_t> guard(placement.guard_bytes, kGuardByte);
  transfer(start_, guard.data(), guard.size());
  transfer(data() + bytes, guard.data(), guard.size());
}

void GpuBytes::fill(uint8_t byte) const {
  cuda::driver().MemsetD8Async(cuda::address_of(data()), byte, bytes_, placement_.stream);
  cuda::driver().StreamSynchronize(placement_.stream);
}

void GpuBytes::write(const void* from, std::size_t offset, std::size_t bytes) const {
  transfer(data() + offset, from, bytes);
}

void GpuBytes::read(void* to, std::size_t offset, std::size_t bytes) const {
  transfer(to, data() + offset, bytes);
}

bool GpuBytes::guards_intact() const {
  std::vector<uint8_t> guards(2 * placement_.guard_bytes);
  transfer(guards.data(), start_, placement_.guard_bytes);
  transfer(guards.data() + placement_.guard_bytes, data() + bytes_, placement_.guard_bytes);
  return guards == std::vector<uint8_t>(guards.size(), kGuardByte);
}

void GpuBytes::transfer(void* to, const void* from, std::size_t bytes) const {
  if (bytes == 0) return;
  // A copy between two host addresses need not wait for the stream by itself.
  if (placement_.pinned) cuda::driver().StreamSynchronize(placement_.stream);
  cuda::copy_async(to, from, bytes, placement_.stream);
  cuda::driver().StreamSynchronize(placement_.stream);
}

}  // namespace jitney::reference
