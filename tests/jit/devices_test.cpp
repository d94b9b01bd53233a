// GPUs and drivers that are not at hand, on the fake driver and with real cubins.

#include <jitney/jitney.hpp>

#include "kernels/host/ops.hpp"
#include "runtime/cache/cache_folder.hpp"
#include "runtime/capi/handles.hpp"
#include "runtime/cuda/resources.hpp"
#include "tests/support/cache_fixture.hpp"
#include "tests/support/fake_driver.hpp"

namespace jitney::testing {
namespace {

namespace cuda = core::cuda;

// No NVRTC knows sm_99 or sm_990.
enum Gpu { kSm90, kSecondSm90, kSm86, kSm99, kSm990, kShareOfSm90 };

class Devices : public CacheTest {
 protected:
  static void SetUpTestSuite() {
    fake::install({{90}, {90}, {86}, {99}, {990}, {.max_cluster_blocks = 6}});
  }

  Devices() { fake::set_driver_version(99'000); }
  void TearDown() override { fake::on_kernel(nullptr); }

  static KernelOptions on(Gpu ordinal, KernelOptions options = scale_kernel()) {
    options.arch.clear();
    options.device = gpu(ordinal);
    return options;
  }

  void prewarm(const std::string& arch) {
    KernelOptions options = scale_kernel();
    options.arch = arch;
    fresh_status(options);
  }

  /// "cached sm_90".
  std::string served(Gpu ordinal, jitney_runtime_options options = {}) {
    const JsonNode info = parsed(Kernel(open(options), on(ordinal)).info());
    return info["status"].text() + ' ' + info["arch"].text();
  }

  /// Replaces the cache's entries with copies that other releases of NVRTC seem to have made.
  void relabel_entry(const std::vector<int>& nvrtc_versions) {
    core::Entry entry = *core::parse_entry(contents_of(cache_files()[0]));
    open().cache_command("prune", "0");
    for (const int version : nvrtc_versions) {
      entry.nvrtc_version = version;
      entry.key.toolchain = core::Digest::of(std::to_string(version));
      core::CacheFolder(cache_dir).write(entry);
    }
  }

  /// A load with a workspace, in which each request selects four tokens.
  static void load(const Runtime& runtime, Gpu ordinal, int requests, int block_size = 0) {
    const cuda::ContextScope context(cuda::device(ordinal));
    const auto memory = cuda::allocate_device(1024);
    const auto pinned = cuda::allocate_pinned(128);
    const auto tensor = [&](jitney_dtype dtype, auto... shape) {
      return Tensor(memory.get(), gpu(ordinal), dtype, {shape...});
    };
    hisparse_load(runtime,
                  {.top_k_tokens = tensor(kInt32, requests, 4 / std::max(block_size, 1)),
                   .top_k_device_locs = tensor(kInt32, requests, 4),
                   .req_pool_indices = tensor(kInt32, requests),
                   .seq_lens = tensor(kInt32, requests),
                   .device_buffer_tokens = tensor(kInt32, requests, 4),
                   .device_buffer_locs = tensor(kInt32, requests, 5),
                   .lru_slots = tensor(kInt16, requests, 4),
                   .host_cache_locs = tensor(kInt64, requests, 8),
                   .host_cache = Tensor(pinned.get(), kHost, kUInt8, {128}),
                   .device_buffer = tensor(kUInt8, 128),
                   .item_size_bytes = 16,
                   .workspace = tensor(kUInt8, 1024),
                   .sparse_block_size = block_size},
                  nullptr);
  }

  static constexpr jitney_runtime_options kStrict{.strict = JITNEY_SWITCH_ON};
  static constexpr jitney_launch_options kOneBlock{.grid = {1}, .block = {32}};
  float* data = nullptr;
};

TEST_F(Devices, AGpuTakesItsOwnTargetWithOrWithoutTheSuffix) {
  prewarm("sm_90a");
  EXPECT_EQ(served(kSm90), "cached sm_90a");
  EXPECT_EQ(served(kSm90, kStrict), "cached sm_90a");
  error_of(JITNEY_ERROR_NOT_CACHED, [&] { served(kSm99, kStrict); });
}

TEST_F(Devices, ALowerMinorVersionServesOnlyWhereCompilingIsRuledOut) {
  prewarm("sm_80");
  prewarm("sm_89");
  EXPECT_EQ(served(kSm86, kStrict), "cached sm_80");
  EXPECT_EQ(served(kSm86, {.nvrtc_path = "none"}), "cached sm_80");
  EXPECT_THAT(error_of(JITNEY_ERROR_NOT_CACHED, [&] { served(kSm90, kStrict); }),
              AllOf(HasSubstr("not cached for sm_90"), HasSubstr("The cache has it for sm_80")));
  EXPECT_EQ(served(kSm86), "compiled sm_86");
  EXPECT_EQ(served(kSm86, kStrict), "cached sm_86");
}

TEST_F(Devices, AGpuNewerThanNvrtcGetsACompatibleTargetOrAnErrorNamingBoth) {
  EXPECT_EQ(served(kSm99), "compiled sm_90");
  EXPECT_EQ(served(kSm99), "cached sm_90");
  EXPECT_THAT(error_of(JITNEY_ERROR_UNAVAILABLE, [&] { served(kSm990); }),
              AllOf(HasSubstr("sm_990"), ::testing::ContainsRegex("NVRTC 1[0-9]\\.[0-9]")));
  EXPECT_THAT(open().diagnose(), HasSubstr("has no target for GPU 4"));
}

TEST_F(Devices, WithoutCompilingTheNewestEntryThatTheDriverLoadsIsTaken) {
  prewarm("sm_90");
  relabel_entry({12040, 12080, 13000, 14010});
  for (const auto& [driver, nvrtc] : {std::pair{14000, "14.1"}, {13020, "13.0"}, {12040, "12.8"}}) {
    fake::set_driver_version(driver);
    EXPECT_EQ(parsed(Kernel(open(kStrict), on(kSm90)).info())["nvrtc"].text(), nvrtc);
  }
  fake::set_driver_version(14000);
  EXPECT_EQ(served(kSm90), "compiled sm_90");
}

TEST_F(Devices, ADriverOlderThanTheEntryOrThanNvrtcGivesAnErrorNamingBoth) {
  prewarm("sm_90");
  relabel_entry({13000});
  fake::set_driver_version(12040);
  EXPECT_THAT(error_of(JITNEY_ERROR_NOT_CACHED, [&] { served(kSm90, kStrict); }),
              HasSubstr("from NVRTC 13.0, which a driver for CUDA 12.4 cannot load"));
  fake::set_driver_version(11080);  // older than any NVRTC that may be here
  EXPECT_THAT(error_of(JITNEY_ERROR_UNAVAILABLE, [&] { served(kSm90); }),
              HasSubstr("supports CUDA 11.8, cannot load what NVRTC 1"));
}

TEST_F(Devices, PrewarmDefaultsToTheGpusPresent) {
  const JsonNode report =
      parsed(open().prewarm(R"({"kernels": {"op": "stage"}, "dry_run": true})"));
  std::vector<std::string> targets;
  for (const JsonNode& kernel : report["kernels"].items()) targets.push_back(kernel["arch"].text());
  EXPECT_THAT(targets, ElementsAre("sm_86", "sm_90", "sm_99", "sm_990"));
}

TEST_F(Devices, AnOpIsCompiledOncePerTargetAndThenNeedsNoDriverCall) {
  const Runtime runtime = open();
  const core::Op& op = **std::ranges::find(core::builtin_ops(), "stage", &core::Op::name);
  const auto function_on = [&](Gpu ordinal) {
    return &core::unwrap(runtime.get()).op_function(op, {}, cuda::device(ordinal));
  };
  const cuda::Function* first = function_on(kSm90);
  EXPECT_EQ(function_on(kSecondSm90)->device().ordinal, kSecondSm90);
  EXPECT_EQ(function_on(kSm86)->device().ordinal, kSm86);
  EXPECT_EQ(parsed(runtime.statistics())["compiled"].integer(), 2);
  EXPECT_EQ(parsed(runtime.recording()).dump(), R"({"kernels":[{"op":"stage","params":{}}]})");
  fake::take_calls();
  EXPECT_EQ(function_on(kSm90), first);
  EXPECT_THAT(fake::take_calls(), IsEmpty());
}

TEST_F(Devices, TheLoadsClustersFitTheStreamsShareOfTheGpu) {
  const Runtime runtime = open();
  unsigned cluster = 0;
  fake::on_kernel([&](const fake::KernelLaunch& launch) { cluster = launch.shape.cluster.x; });
  const auto cluster_on = [&](Gpu ordinal) {
    load(runtime, ordinal, 1);
    return cluster;
  };
  EXPECT_EQ(cluster_on(kSm90), 8);
  EXPECT_EQ(cluster_on(kShareOfSm90), 4);
  EXPECT_EQ(cluster_on(kSm86), 1);
  fake::fail_once("cuOccupancyMaxPotentialClusterSize", CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cluster_on(kSecondSm90), 8);
  EXPECT_FALSE(fake::stop_failing());
  fake::take_calls();
  EXPECT_EQ(cluster_on(kSm90), 8);
  EXPECT_THAT(fake::take_calls(),
              ::testing::Not(::testing::Contains("cuOccupancyMaxPotentialClusterSize")));
}

TEST_F(Devices, OnlyALargeBatchOfScatteredRowsIsCopiedInASecondLaunch) {
  const Runtime runtime = open();
  int launches = 0;
  fake::on_kernel([&](const fake::KernelLaunch&) { ++launches; });
  const auto launches_for = [&](int requests, int block_size) {
    launches = 0;
    load(runtime, kSm90, requests, block_size);
    return launches;
  };
  EXPECT_EQ(launches_for(11, 0), 1);
  EXPECT_EQ(launches_for(12, 0), 2);
  EXPECT_EQ(launches_for(12, 2), 2);
  EXPECT_EQ(launches_for(12, 4), 1);
}

// With more, a prompt's back-up would slow the model that runs beside it.
TEST_F(Devices, ALongTransferTakesFourSmsByDefault) {
  unsigned blocks = 0;
  fake::on_kernel([&](const fake::KernelLaunch& launch) { blocks = launch.shape.grid.x; });
  const cuda::ContextScope context(cuda::device(kSm90));
  const auto memory = cuda::allocate_device(4096 * sizeof(int64_t));
  const Tensor pools(memory.get(), gpu(kSm90), kInt64, {61});
  const Tensor rows(memory.get(), gpu(kSm90), kInt64, {4096});
  hisparse_transfer(open(), {0, pools, pools, rows, rows, 656}, nullptr);
  EXPECT_EQ(blocks, 4);
}

TEST_F(Devices, CodeIsLoadedOnceForAllRuntimes) {
  served(kSm90);
  fake::take_calls();
  served(kSm90);
  EXPECT_THAT(fake::take_calls(), ::testing::Not(::testing::Contains("cuLibraryLoadData")));
}

TEST_F(Devices, BadLaunchesAreRefusedBeforeAnythingRuns) {
  fake::on_kernel([](const fake::KernelLaunch&) { ADD_FAILURE() << "a kernel ran"; });
  const Kernel kernel(open(), on(kSm86));
  const auto refusal = [&](const jitney_launch_options& options, auto... arguments) {
    return refusal_of([&] { kernel.launch(options, nullptr, arguments...); });
  };
  EXPECT_THAT(refusal(kOneBlock), HasSubstr("expected the 1 that scale<float, 4> takes, got 0"));
  EXPECT_THAT(refusal(kOneBlock, data, 1), HasSubstr("got 2"));
  EXPECT_THAT(refusal(kOneBlock, 1), HasSubstr("arguments[0]: expected a pointer to float32"));
  EXPECT_THAT(refusal({.grid = {1}, .block = {64, 64}}, data), HasSubstr("block: expected"));
  EXPECT_THAT(refusal({.grid = {1}, .block = {1, 1, 65}}, data), HasSubstr("a z of at most 64"));
  EXPECT_THAT(refusal({.grid = {1, 70'000}}, data), HasSubstr("grid: expected"));
  EXPECT_THAT(refusal({.grid = {2}, .cluster = {2}}, data), HasSubstr("older than sm_90"));
  EXPECT_THAT(refusal({.grid = {1}, .shared_bytes = 1 << 20}, data), HasSubstr("shared memory"));
  kernel.launch({.grid = {0}, .block = {32}}, nullptr, data);

  const Kernel on_hopper(open(), on(kSm90));
  EXPECT_REFUSED("cluster: expected at most 8 blocks",
                 on_hopper.launch({.grid = {4, 4}, .cluster = {4, 4}}, nullptr, data));

  KernelOptions for_another = scale_kernel();
  for_another.device = gpu(kSm86);
  EXPECT_THAT(refusal_of([&] { Kernel(open(), for_another).wait(); }),
              AllOf(HasSubstr("sm_86"), HasSubstr("got sm_90")));
}

TEST_F(Devices, AStreamOfAnotherGpuIsRefused) {
  fake::on_kernel([](const fake::KernelLaunch&) { ADD_FAILURE() << "a kernel ran"; });
  const cuda::Stream stream = [] {
    const cuda::ContextScope context(cuda::device(kSecondSm90));
    return cuda::make_stream();
  }();
  const char* words = "stream: expected one of GPU 0, got one of GPU 1";
  const Runtime runtime = open();
  EXPECT_REFUSED(words, Kernel(runtime, on(kSm90)).launch(kOneBlock, stream.get(), data));
  fake::fail_once("cuStreamGetCtx", CUDA_ERROR_NOT_SUPPORTED);  // a green stream, on CUDA 12
  EXPECT_REFUSED(words, Kernel(runtime, on(kSm90)).launch(kOneBlock, stream.get(), data));
  EXPECT_FALSE(fake::stop_failing());

  std::array<int32_t, 1> memory{};
  const Tensor rows(memory.data(), gpu(), kInt32, {1});
  const Tensor tags(memory.data(), gpu(), kInt32, {1, 1});
  const Tensor lru(memory.data(), gpu(), kInt16, {1, 1});
  EXPECT_REFUSED(words, hisparse_reset(runtime, {0, rows, nullptr, tags, lru}, stream.get()));

  Executor executor(runtime, {.max_batch = 1, .step = [](const Frame&) {}});
  EXPECT_REFUSED(words, executor.capture(stream.get()));
  EXPECT_REFUSED(words, executor.stage({}, {}, stream.get()));
}

TEST_F(Devices, AnExecutorTakesTheGpuOfItsFirstCallUnlessItNamesOne) {
  const auto gpu_of = [](Executor& executor) {
    return executor.stage({.bucket = 1}, {}, nullptr).real_tokens->device.id;
  };
  Executor unnamed(open(), {.max_batch = 1});
  Executor named(open(), {.max_batch = 1, .device = gpu(kSm90)});
  {
    const cuda::ContextScope context(cuda::device(kSecondSm90));
    EXPECT_EQ(gpu_of(unnamed), kSecondSm90);
    EXPECT_EQ(gpu_of(named), kSm90);
  }
  EXPECT_EQ(gpu_of(unnamed), kSecondSm90);
  EXPECT_REFUSED("device: expected", Executor(open(), {.max_batch = 1, .device = kHost}));
  EXPECT_REFUSED("device: expected", Executor(open(), {.max_batch = 1, .device = gpu(-1)}));
}

TEST_F(Devices, CodeThatFailsToLoadIsUnloaded) {
  const Kernel kernel(open(), on(kSm90, scale_kernel(77)));
  fake::fail_once("cuKernelGetFunction", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_FAILS(JITNEY_ERROR_OUT_OF_MEMORY, "cuKernelGetFunction", kernel.wait());
  EXPECT_THAT(fake::take_calls(), ::testing::Contains("cuLibraryUnload"));
  kernel.wait();
  EXPECT_THAT(fake::take_calls(), ::testing::Not(::testing::Contains("cuLibraryUnload")));
}

TEST_F(Devices, ALaunchCarriesItsShapeAndArguments) {
  float value = 1;
  fake::on_kernel([&](const fake::KernelLaunch& launch) {
    const auto& [grid, block, cluster, shared_bytes, cooperative, dependent] = launch.shape;
    EXPECT_THAT((std::array{grid.x, grid.y, grid.z, block.x, block.y, cluster.x, shared_bytes}),
                ElementsAre(4, 3, 1, 32, 1, 2, 100'000));
    EXPECT_TRUE(cooperative && dependent);
    **static_cast<float**>(launch.arguments[0]) *= 4;
  });
  Kernel(open(), scale_kernel())
      .launch({.grid = {4, 3},
               .block = {32},
               .cluster = {2},
               .shared_bytes = 100'000,
               .cooperative = 1,
               .dependent = 1},
              nullptr, &value);
  EXPECT_EQ(value, 4);
}

}  // namespace
}  // namespace jitney::testing
