// The executor on the real driver.
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <fstream>

#include "tests/graph/rig.hpp"
#include "tests/support/installed_driver.hpp"

namespace jitney::testing {
namespace {

INSTANTIATE_TEST_SUITE_P(Gpu, ExecutorTest, ::testing::Values(Backend::kGpu));

using ExecutorOnGpu = Rig;

int64_t resident_bytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

// The GPU's free memory also moves with other processes, so the benchmark reports that one.
TEST_F(ExecutorOnGpu, HostMemoryDoesNotGrowWithSteps) {
  Executor executor(runtime_, add_100());
  executor.capture(stream());
  Ints values = numbers(8);
  const auto run = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      const int64_t rows = 1 + step % 8;
      executor.step({.tokens = rows}, {Tensor(values.data(), kHost, kInt32, {rows})}, stream());
    }
    synchronize();
  };
  run(10'000);
  const int64_t before = resident_bytes();
  run(50'000);
  EXPECT_LT(resident_bytes() - before, 2 << 20);
}

// The driver cannot copy such a graph, and allows it one executable.
TEST_F(ExecutorOnGpu, AdoptsAGraphThatAllocatesAndAdoptsItAgain) {
  const Tensor x = on_gpu(Ints(4));
  const Tensor y = on_gpu(Ints(4));
  const core::cuda::Graph graph = core::cuda::capture(stream(), [&] {
    CUdeviceptr address = 0;
    INSTALLED(MemAllocAsync, 11020)(&address, 4 * sizeof(int32_t), stream());
    auto* between = std::bit_cast<int32_t*>(address);
    scatter(runtime_, {.from = ints_of(x), .to = between, .count = 4, .add = 60}, stream());
    scatter(runtime_, {.from = between, .to = ints_of(y), .count = 4, .add = 40}, stream());
    INSTALLED(MemFreeAsync, 11020)(address, stream());
  });
  Executor executor(runtime_, add_100());
  for (const int32_t first : {1, 11}) {
    executor.adopt({.bucket = 4, .inputs = {x}, .outputs = {y}, .graph = graph.get()});
    EXPECT_EQ(read(executor.step({.tokens = 3}, {on_host(numbers(3, first))}, stream()).results[0]),
              numbers(3, first + 100));
  }
}

// The fault ruins the context, so it happens in a process of its own.
TEST_F(ExecutorOnGpu, KeepsReportingAFaultAndNeverFallsBack) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto count_reports = [&] {
    ExecutorOptions options = add_100();
    options.eager_fallback = true;
    Executor executor(runtime_, options);
    executor.capture(stream());
    executor.step({.tokens = 1}, {Tensor(reinterpret_cast<void*>(256), gpu(), kInt32, {1})},
                  stream());
    core::cuda::driver().StreamSynchronize.unchecked(stream());
    int reports = 0;
    for (const int64_t tokens : {1, 1, 20}) {
      const auto step = [&] {
        executor.step({.tokens = tokens}, {on_host(numbers(tokens))}, stream());
      };
      if (fails_with(JITNEY_ERROR_CUDA, "ILLEGAL_ADDRESS", step)) ++reports;
    }
    return reports;
  };
  EXPECT_EXIT(std::_Exit(count_reports()), ::testing::ExitedWithCode(3), "");
}

}  // namespace
}  // namespace jitney::testing
