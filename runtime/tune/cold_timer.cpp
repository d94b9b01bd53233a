#include "runtime/tune/cold_timer.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kCachesInAFlush = 3;  // lines are not evicted strictly by age
// They outlast a wait for Python's GIL. Work that itself waits for the GPU is always late.
constexpr int kMaxFlushes = 256;

std::size_t l2_bytes(const cuda::Device& device) {
  int bytes = 0;
  cuda::driver().DeviceGetAttribute(&bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device.handle);
  return bytes;
}

}  // namespace

ColdTimer::ColdTimer(const cuda::Device& device, CUstream stream)
    : stream_(stream),
      flush_bytes_(kCachesInAFlush * l2_bytes(device)),
      flush_memory_(cuda::allocate_device(flush_bytes_)) {}

bool ColdTimer::has_started() const {
  float unused = 0;
  return cuda::driver().EventElapsedTime.unchecked(&unused, start_.get(), start_.get()) !=
         CUDA_ERROR_NOT_READY;
}

// The flush also keeps the GPU busy while the host enqueues. If it ends too soon, the time may hold
// a wait for the host, so the run is repeated behind more flushes.
double ColdTimer::microseconds(const std::function<void()>& prepare,
                               const std::function<void()>& enqueue) {
  const cuda::Driver& driver = cuda::driver();
  for (int flushes = flushes_;; flushes *= 2) {
    prepare();
    for (int i = 0; i < flushes; ++i) {
      driver.MemsetD8Async(cuda::address_of(flush_memory_.get()), 0, flush_bytes_, stream_);
    }
    driver.EventRecord(start_.get(), stream_);
    enqueue();
    driver.EventRecord(end_.get(), stream_);
    const bool was_late = has_started();
    driver.EventSynchronize(end_.get());
    if (was_late && flushes < kMaxFlushes) continue;

    // One slow moment of the host's should not slow all later runs.
    flushes_ = flushes > flushes_ ? 2 * flushes_ : flushes_;
    float milliseconds = 0;
    driver.EventElapsedTime(&milliseconds, start_.get(), end_.get());
    return 1e3 * milliseconds;
  }
}

}  // namespace jitney::core
