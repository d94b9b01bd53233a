// Users' kernels on a GPU.
#include <numeric>
#include <thread>

#include "tests/support/cache_fixture.hpp"
#include "tests/support/gpu_test.hpp"

namespace jitney::testing {
namespace {

namespace cuda = core::cuda;

class LaunchOnGpu : public GpuTest, protected CacheFixture {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    memory_ = cuda::allocate_pinned(kCount * sizeof(int));
    data = reinterpret_cast<int*>(memory_.get());
    std::iota(data, data + kCount, 0);
  }

  Kernel kernel_of(const std::string& code, const std::string& entry = "k") {
    return {open(), {.code = code, .entry = entry}};
  }

  std::vector<int> first(int count) {
    synchronize();
    return {data, data + count};
  }

  static constexpr int kCount = 64;
  int* data = nullptr;

 private:
  cuda::PinnedMemory memory_;
};

TEST_F(LaunchOnGpu, ArgumentsAreCheckedAgainstTheDriversTable) {
  const Kernel kernel = kernel_of(R"(
    struct Line { int slope; char unused[4100]; int offset; };
    __global__ void k(int* x, char step, Line line) {
      __shared__ int staged[100];
      staged[threadIdx.x] = x[threadIdx.x];
      __syncthreads();
      x[threadIdx.x] = staged[threadIdx.x ^ step] * line.slope + line.offset;
    })");
  struct Line {
    int slope;
    std::array<char, 4100> unused;
    int offset;
  };
  const JsonNode info = parsed(kernel.info());
  EXPECT_EQ(info["parameter_sizes"].dump(), "[8,1,4108]");
  EXPECT_EQ(info["shared_bytes"].integer(), 400);
  EXPECT_GT(info["registers"].integer(), 0);

  const jitney_launch_options options{.grid = {1}, .block = {4}};
  refusal_of([&] { kernel.launch(options, stream(), data, char{1}); });
  refusal_of([&] { kernel.launch(options, stream(), data, 1000, Line{}); });
  kernel.launch(options, stream(), data, char{1}, Line{10, {}, 5});
  EXPECT_THAT(first(5), ElementsAre(15, 5, 35, 25, 4));
  kernel_of("__global__ void k() {}").launch(options, stream());
}

TEST_F(LaunchOnGpu, FirstUseDuringACaptureLeavesItValid) {
  const std::string arch = std::to_string(cuda::device(0).capability);
  fresh_status({.code = kScaleCode, .entry = "scale<int, 5>", .arch = arch});
  for (const auto& [entry, expected] :
       {std::pair{"scale<int, 3>", "compiled"}, {"scale<int, 5>", "cached"}}) {
    cuda::driver().StreamBeginCapture(stream(), CU_STREAM_CAPTURE_MODE_GLOBAL);
    {
      const Kernel kernel = kernel_of(kScaleCode, entry);
      kernel.launch({.grid = {1}, .block = {4}, .shared_bytes = 60'000}, stream(), data);
      EXPECT_EQ(parsed(kernel.info())["status"].text(), expected);
    }
    CUgraph graph = nullptr;
    cuda::driver().StreamEndCapture(stream(), &graph);
    cuda::driver().GraphLaunch(cuda::instantiate(cuda::Graph(graph).get()).get(), stream());
  }
  EXPECT_THAT(first(5), ElementsAre(0, 15, 30, 45, 4));
}

TEST_F(LaunchOnGpu, ThreadsMayAlternateSmallAndLargeSharedMemory) {
  const Kernel kernel = kernel_of(R"(
    __global__ void k(int* x, int last) {
      extern __shared__ int shared[];
      volatile int& word = shared[last];
      word = 1;
      *x += word;
    })");
  const unsigned largest = cuda::device(0).max_shared_bytes;
  {
    std::vector<std::jthread> threads(4);
    for (unsigned thread = 0; thread < threads.size(); ++thread) {
      threads[thread] = std::jthread([&, thread] {
        for (unsigned round = 0; round < 100; ++round) {
          const unsigned bytes = (round + thread) % 2 == 0 ? 1024 : largest - 400 * (99 - round);
          kernel.launch({.grid = {1}, .shared_bytes = bytes}, stream(), data, bytes / 4 - 1);
        }
      });
    }
  }
  EXPECT_THAT(first(1), ElementsAre(400));
}

TEST_F(LaunchOnGpu, ACooperativeGridSynchronises) {
  kernel_of(R"(
    #include <cooperative_groups.h>
    __global__ void k(int* x) {
      const int opposite = x[gridDim.x - 1 - blockIdx.x];
      cooperative_groups::this_grid().sync();
      x[blockIdx.x] = opposite;
    })")
      .launch({.grid = {4}, .cooperative = 1}, stream(), data);
  EXPECT_THAT(first(4), ElementsAre(3, 2, 1, 0));
}

TEST_F(LaunchOnGpu, ClustersAndDependentLaunchesWork) {
  if (!cuda::device(0).has_clusters()) GTEST_SKIP() << "needs sm_90";
  const Kernel kernel = kernel_of(R"(
    __global__ void k(int* x) {
      asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
      x[blockIdx.x] += 100 * __clusterRelativeBlockRank();
    })");
  const jitney_launch_options options{.grid = {4}, .cluster = {2}, .dependent = 1};
  for (int launch = 0; launch < 3; ++launch) kernel.launch(options, stream(), data);
  EXPECT_THAT(first(4), ElementsAre(0, 301, 2, 303));
  refusal_of([&] { kernel.launch({.grid = {3}, .cluster = {2}}, stream(), data); });
}

TEST_F(LaunchOnGpu, AShippedCacheServesWithNoNvrtcAndNoHeaders) {
  KernelOptions options{.code =
                            "#include <cuda_fp16.h>\n"
                            "__global__ void k(int* x) { *x = __half2int_rn(__half(2049)); }",
                        .entry = "k",
                        .arch = std::to_string(cuda::device(0).capability)};
  fresh_status(options);
  open().cache_command("export", scratch.path("bundle"));
  cache_dir = scratch.path("elsewhere");
  Runtime serving =
      open({.nvrtc_path = "none", .toolkit_include = "none", .strict = JITNEY_SWITCH_ON});
  serving.cache_command("import", scratch.path("bundle"));
  options.arch.clear();
  Kernel(serving, options).launch({.grid = {1}}, stream(), data);
  EXPECT_THAT(first(1), ElementsAre(2048));
}

// This kind of death test runs in a new process, where nothing has touched the driver yet.
TEST(ForkOnGpu, AChildForkedAfterACompileCanLaunch) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  constexpr const char* kGpuWasFound =
      "JITNEY_TEST_GPU_WAS_FOUND";  // tells that process not to ask
  if (std::getenv(kGpuWasFound) == nullptr && cuda::device_count() == 0)
    GTEST_SKIP() << "needs a GPU";
  setenv(kGpuWasFound, "1", 1);
  const auto compile_then_fork = [] {
    const Runtime runtime({.cache_dir = "none"});
    Kernel(runtime, scale_kernel()).wait();
    return Child([&] {
             const cuda::ContextScope context(cuda::device(0));
             const cuda::PinnedMemory memory = cuda::allocate_pinned(sizeof(int));
             int* const value = new (memory.get()) int(7);
             Kernel(runtime, {.code = kScaleCode, .entry = "scale<int, 6>"})
                 .launch({.grid = {1}}, nullptr, value);
             cuda::driver().StreamSynchronize(nullptr);
             return *value;
           })
        .wait();
  };
  EXPECT_EXIT(std::exit(compile_then_fork()), ::testing::ExitedWithCode(42), "");
}

}  // namespace
}  // namespace jitney::testing
