// The load in the contexts, streams and memory that engines set up for themselves.
#include <sys/mman.h>

#include "tests/kernels/load_scene.hpp"
#include "tests/support/installed_driver.hpp"

namespace jitney::testing {
namespace {

namespace cuda = core::cuda;

constexpr LoadSizes kSizes{.top_k = 2048, .slots = 4096, .row_bytes = 656, .state_rows = 2};

class EngineSetup : public LargeOpTest {
 protected:
  std::vector<BatchRow> one_request() {
    std::vector<BatchRow> batch{{0, kSizes.context, std::vector<int32_t>(kSizes.top_k, -1)}};
    reference::drift(random_, batch[0].tokens, kSizes.context, kSizes.top_k);
    return batch;
  }

  void expect_reference_on(CUstream stream) {
    LoadScene scene(runtime(), {.stream = stream}, kSizes);
    EXPECT_TRUE(scene.step(one_request(), {.in_graph = true}));  // the context's first launch
    EXPECT_TRUE(scene.step(one_request()));
  }

  /// On a stream of the smallest share of the SMs that the driver gives with these flags.
  void expect_reference_in_green_context(unsigned split_flags) {
    const CUdevice device = cuda::device(0).handle;
    CUdevResource all{};
    CUdevResource share{};
    unsigned shares = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUcontext context = nullptr;
    INSTALLED(DeviceGetDevResource, 12040)(device, &all, CU_DEV_RESOURCE_TYPE_SM);
    INSTALLED(DevSmResourceSplitByCount, 12040)(&share, &shares, &all, nullptr, split_flags, 1);
    INSTALLED(DevResourceGenerateDesc, 12040)(&description, &share, 1);
    INSTALLED(GreenCtxCreate, 12040)(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM);
    INSTALLED(CtxFromGreenCtx, 12040)(&context, green);
    SCOPED_TRACE(::testing::Message() << share.sm.smCount << " SMs");

    cuda::driver().CtxPushCurrent(context);
    cuda::Stream stream = cuda::make_stream();
    cuda::driver().CtxPopCurrent(&context);
    expect_reference_on(stream.get());
#if CUDA_VERSION >= 12050
    CUstream direct = nullptr;
    INSTALLED(GreenCtxStreamCreate, 12050)(&direct, green, CU_STREAM_NON_BLOCKING, 0);
    stream.reset(direct);
    expect_reference_on(direct);
#endif
    stream.reset();
    INSTALLED(GreenCtxDestroy, 12040)(green);
  }

  Random random_{1};
};

TEST_F(EngineSetup, DefaultStreams) {
  expect_reference_on(CU_STREAM_PER_THREAD);
  LoadScene scene(runtime(), {.stream = nullptr}, kSizes);
  EXPECT_TRUE(scene.step(one_request()));
}

TEST_F(EngineSetup, AContextOfItsOwn) {
  expect_reference_on(stream());  // so that the kernel is loaded in another context first
  CUcontext own = nullptr;
  INSTALLED(CtxCreate, 11040)(&own, nullptr, 0, 0, cuda::device(0).handle);
  expect_reference_on(cuda::make_stream().get());
  INSTALLED(CtxDestroy, 4000)(own);
}

TEST_F(EngineSetup, AGreenContext) {
  expect_reference_in_green_context(0);
}

TEST_F(EngineSetup, AGreenContextTooSmallForACluster) {
  constexpr unsigned kIgnoreCoscheduling = 1;  // which CUDA 12.4's header does not name
  expect_reference_on(stream());               // so that another context's limit is known first
  expect_reference_in_green_context(kIgnoreCoscheduling);
}

TEST_F(EngineSetup, AHostPoolThatIsRegisteredInParts) {
  LoadScene scene(runtime(), placement(), kSizes);
  const Bytes& rows = scene.host_pools[0].expected;
  const std::size_t half = rows.size() / 2;
  auto* pool = static_cast<uint8_t*>(
      mmap(nullptr, rows.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::ranges::copy(rows, pool);
  const Tensor view(pool, kHost, kUInt8, {std::ssize(rows)});
  const std::vector<BatchRow> batch = one_request();
  const auto load = [&] {
    scene.launch(batch, {}, [&](jitney_hisparse_load_args& args) { args.host_cache = view; });
  };

  INSTALLED(MemHostRegister, 6050)(pool, half, 0);
  EXPECT_TRUE(refused(load, "host_cache: expected pinned memory"));
  INSTALLED(MemHostRegister, 6050)(pool + half, half, 0);
  load();
  scene.apply_reference(batch[0], 0, {});
  EXPECT_TRUE(scene.matches());

  for (uint8_t* part : {pool, pool + half}) INSTALLED(MemHostUnregister, 4000)(part);
  munmap(pool, rows.size());
}

}  // namespace
}  // namespace jitney::testing
