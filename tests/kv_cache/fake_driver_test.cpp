// What a KV cache asks of the driver, and what it does when the driver fails.
#include "tests/support/fake_driver.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <thread>

#include <gmock/gmock.h>

#include "kernels/kv_cache/params.cuh"
#include "tests/kv_cache/rig.hpp"

namespace jitney::testing {
namespace {

namespace cuda = core::cuda;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Property;
using ::testing::Throws;
using Driver = GpuTest;

constexpr const char* kConfig =
    R"({"index_topk": 8, "num_hidden_layers": 4, "kv_lora_rank": 512, "qk_rope_head_dim": 64})";

KvCache make_cache(CUstream stream, int64_t max_requests = 2, int64_t max_length = 100) {
  return {shared_runtime(),
          {.config_json = kConfig, .max_requests = max_requests, .max_length = max_length},
          stream};
}

auto runs_out(const char* words) {
  return Throws<Error>(AllOf(Property(&Error::status, JITNEY_ERROR_OUT_OF_MEMORY),
                             Property(&Error::what, HasSubstr(words))));
}

int64_t mapped_bytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

TEST_F(Driver, AFailedPinLeavesNothingBehind) {
  make_cache(stream());
  const fake::Resources before = fake::live_resources();
  fake::fail_once("cuMemHostRegister", CUDA_ERROR_INVALID_VALUE);
  EXPECT_THAT([&] { make_cache(stream()); }, runs_out("cannot pin"));
  EXPECT_EQ(fake::live_resources(), before);
  EXPECT_EQ(make_cache(stream()).admit(0, 0, stream()), 0);
}

TEST_F(Driver, MoreThanTheMachineHasIsRefusedBeforeAnyIsPinned) {
  fake::take_calls();
  EXPECT_THAT([&] { make_cache(stream(), 100, 20'000'000); }, runs_out("or its container has"));
  EXPECT_THAT(fake::take_calls(), Not(Contains("cuMemHostRegister")));
}

TEST_F(Driver, EveryFailureOfACreationLeavesNothingBehind) {
  make_cache(stream());
  const fake::Resources before = fake::live_resources();
  int failures = 0;
  for (bool reached = true; reached; ++failures) {
    fake::fail_once("", CUDA_ERROR_UNKNOWN, failures);
    try {
      make_cache(stream());
    } catch (const Error&) {
      EXPECT_EQ(fake::live_resources(), before);
    }
    reached = !fake::stop_failing();
  }
  EXPECT_GT(failures, 10);
}

TEST_F(Driver, AChildOfForkHasNoHostPool) {
  std::optional cache = make_cache(stream(), 1, 100'000);
  const int64_t in_parent = mapped_bytes();
  const pid_t child = ::fork();
  if (child == 0) {
    const bool lacks_it = in_parent - mapped_bytes() > 200 << 20;
    cache.reset();
    _exit(lacks_it ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Driver, SharedMemoryStaysPinnedForItsLastCache) {
  jitney_kv_cache_options options{.config_json = kConfig, .max_requests = 1, .max_length = 64};
  const int64_t bytes = KvCache::sizes(options).host_bytes;
  const std::unique_ptr<void, void (*)(void*)> memory(std::aligned_alloc(4096, bytes), std::free);
  std::memset(memory.get(), 0, bytes);
  const Tensor shared(memory.get(), kHost, kUInt8, {bytes});
  options.host_memory = shared;
  options.ranks = 2;
  std::optional<KvCache> first(std::in_place, shared_runtime(), options, stream());
  options.rank = 1;
  std::optional<KvCache> second(std::in_place, shared_runtime(), options, stream());
  fake::take_calls();
  first.reset();
  EXPECT_THAT(fake::take_calls(), Not(Contains("cuMemHostUnregister")));
  second.reset();
  EXPECT_THAT(fake::take_calls(), Contains("cuMemHostUnregister"));
}

TEST_F(Driver, DroppingACacheEndsNoCapture) {
  std::optional own = make_cache(stream());
  std::optional other = make_cache(stream());
  cuda::driver().StreamBeginCapture(stream(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  EXPECT_THAT([&] { return own->admit(0, 0, stream()); },
              Throws<Error>(Property(&Error::what, HasSubstr("being captured"))));
  own.reset();
  std::thread([&] { other.reset(); }).join();
  CUgraph graph = nullptr;
  cuda::driver().StreamEndCapture(stream(), &graph);
  EXPECT_NE(cuda::Graph(graph), nullptr);
}

TEST_F(Driver, NoCallOfARequestsLifeWaitsOrLoadsAKernel) {
  const Rig rig(
      {.options = {.max_requests = 2, .max_length = 200, .extent_tokens = 64, .index_keys = 1}},
      stream());
  fake::take_calls();
  const int64_t request = rig.admit(0, 150, 160);
  const int64_t child = rig.cache.fork(request, 140, 0, stream());
  rig.cache.truncate(child, 70, stream());
  rig.cache.extend(child, 70, 200, stream());
  rig.cache.park(request, 150, stream());
  rig.cache.resume(request, stream());
  rig.cache.release(child, stream());
  for (const std::string_view call : fake::take_calls())
    EXPECT_THAT(call, Not(::testing::AnyOf(EndsWith("Synchronize"), HasSubstr("Mem"),
                                           HasSubstr("Library"))));
}

TEST_F(Driver, AStepOfItsOwnTakesTwoLaunches) {
  const KvCache cache = make_cache(stream());
  const reference::GpuArray<int64_t> numbers({cache.admit(0, 0, stream()), 1}, {stream()});
  fake::take_calls();
  KvStep(cache, {.requests = numbers.tensor({1}), .lengths = numbers.tensor({1}, {}, 1)}, stream())
      .end();
  EXPECT_EQ(std::ranges::count(fake::take_calls(), "cuLaunchKernelEx"), 2);
  EXPECT_THAT(take_faults(), HasSubstr("some layer stored nothing"));
}

TEST_F(Driver, CallsOnTwoStreamsRunInTheirOrder) {
  const Rig rig({.options = {.max_requests = 1, .max_length = 100}}, stream());
  const cuda::Stream other = cuda::make_stream();
  fake::stall(other.get());
  const int64_t request = rig.cache.admit(70, 0, other.get());
  for (const jitney_kv_layer* layer : rig.cache.layers())
    rig.store_prompt(request, *layer, 0, 3, 70);
  fake::resume(other.get());
  EXPECT_TRUE(rig.holds(request, run_of(3, 70), 0, false));
}

TEST_F(Driver, StepsOnTwoStreamsRunInTheirOrder) {
  const KvCache cache = make_cache(stream());
  const reference::GpuArray<int64_t> numbers({cache.admit(0, 0, stream()), 1, 2}, {stream()});
  const reference::GpuArray<int64_t> location(1, {stream()});
  const cuda::Stream other = cuda::make_stream();
  fake::stall(other.get());
  int64_t length = 0;
  for (CUstream on : {other.get(), stream()}) {
    KvStep step(
        cache, {.requests = numbers.tensor({1}), .lengths = numbers.tensor({1}, {}, ++length)}, on);
    step.locations(location.tensor());
    step.end();
  }
  fake::resume(other.get());
  EXPECT_EQ(take_faults(), "");
  EXPECT_EQ(location.read()[0], 1);
}

// The emulator overlaps no kernels, so the count that two ends at once can leave is planted.
TEST_F(Driver, AStepEndsWhateverCountOfBlocksWasLeft) {
  Rig rig({.options = {.max_requests = 1, .max_length = 100}}, stream());
  const Row row{rig.admit(0, 80), 81, reference::counting<int32_t>(16, 0)};
  const fake::KernelHook emulate = fake::on_kernel([&](const fake::KernelLaunch& launch) {
    if (launch.symbol.find("kv_begin") != std::string_view::npos)
      static_cast<kernels::kv::BeginParams*>(launch.arguments[0])->ledger.counts->ended_blocks = 99;
    emulate(launch);
  });
  rig.step({row}, 500);
  fake::on_kernel(emulate);
  EXPECT_TRUE(rig.holds(row.request, joined(run_of(0, 80), 500), 0, false));
}

// The emulator runs a graph's branches in the order of their capture, so only eager steps show
// this.
TEST_F(Driver, EveryLayerWaitsForTheSecondStream) {
  Rig rig({.options = {.max_requests = 1, .max_length = 300}}, stream());
  Tokens tokens = run_of(0, 200);
  const int64_t request = rig.admit(0, 200);
  fake::stall_all_but(stream());
  for (const Schedule schedule : {Schedule::load, Schedule::micro_batches, Schedule::helper}) {
    tokens.push_back(500);
    const Row row{request, std::ssize(tokens),
                  reference::counting<int32_t>(16, 100 + 20 * static_cast<int32_t>(schedule))};
    rig.step({row}, 500, schedule);
    EXPECT_TRUE(rig.attended(0, row, tokens));
  }
}

}  // namespace
}  // namespace jitney::testing
