// The emulator behind the two entry points by which libjitney.so finds a driver's functions.
#include <string_view>

#include "runtime/cuda/device.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/resources.hpp"
#include "tests/emulator/emulated_gpu.hpp"
#include "tests/support/fake_driver.hpp"

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {

namespace cuda = jitney::core::cuda;

const cuda::Driver& emulator() {
  [[maybe_unused]] static const bool installed = (jitney::emulator::install(), true);
  return cuda::driver();
}

}  // namespace

EXPORTED CUresult cuDriverGetVersion(int* driverVersion) {
  return emulator().DriverGetVersion.unchecked(driverVersion);
}

EXPORTED CUresult cuGetProcAddress(const char* symbol, void** pfn, int, cuuint64_t,
                                   CUdriverProcAddressQueryResult*) {
  *pfn = nullptr;
  const auto offer = [&](const auto& function) {
    if (std::string_view(symbol) == function.name)
      *pfn = reinterpret_cast<void*>(function.unchecked);
  };
#define JITNEY_OFFER(name, version) offer(emulator().name);
  JITNEY_DRIVER_FUNCTIONS(JITNEY_OFFER)
#undef JITNEY_OFFER
  return CUDA_SUCCESS;
}

/// For the tests' host pools. It is never freed.
EXPORTED void* allocate_pinned(std::size_t bytes) {
  emulator();
  const cuda::ContextScope context(cuda::device(0));
  return cuda::allocate_pinned(bytes).release();
}

/// For the tests of tuning, whose candidates take the time that the test says.
EXPORTED void pass_time(double microseconds) {
  jitney::testing::fake::pass_time(microseconds);
}
