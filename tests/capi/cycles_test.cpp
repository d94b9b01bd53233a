// A server that makes and drops handles for as long as it runs.
#include <malloc.h>

#include <jitney/jitney.hpp>

#include "runtime/os/file.hpp"
#include "tests/support/fake_driver.hpp"
#include "tests/support/gpu_test.hpp"

namespace jitney::testing {
namespace {

struct Usage {
  static Usage now() {
    if (fake::installed()) fake::take_calls();  // a list that would grow
    const struct mallinfo2 heap = mallinfo2();
    return {heap.uordblks + heap.hblkhd, core::names_in("/proc/self/fd").size(),
            fake::live_resources()};
  }

  std::size_t heap_bytes;
  std::size_t descriptors;
  fake::Resources driver_objects;  // all zero on a GPU
};

class Cycles : public GpuTest {
 protected:
  Usage usage_after(int cycles) {
    for (int cycle = 0; cycle < cycles; ++cycle) {
      const Runtime runtime({.cache_dir = shared_cache_dir()});
      Kernel(runtime, {.op = "hisparse_reset"}).wait();
      const SharedBuffer buffer(std::to_string(cycle), Tensor(nullptr, gpu(), kInt32, {1}));
      Executor executor(runtime, {.inputs = {{"x", kInt32, {kTokens}, pad_with(0)}},
                                  .max_batch = 1,
                                  .step = [](const Frame&) {}});
      executor.capture(stream());
      executor.step({.tokens = 1}, {buffer}, stream());
    }
    return Usage::now();
  }
};

TEST_F(Cycles, TenThousandOfEveryHandleLeaveNothingBehind) {
  constexpr int kCycles = 10'000;
  const Usage before = usage_after(200);
  const Usage after = usage_after(kCycles);
  EXPECT_LT(after.heap_bytes, before.heap_bytes + 16 * kCycles);  // malloc gives no fewer than 32
  EXPECT_EQ(after.descriptors, before.descriptors);
  EXPECT_TRUE(after.driver_objects == before.driver_objects);
}

}  // namespace
}  // namespace jitney::testing
