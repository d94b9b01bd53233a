// Threads that share one runtime, and all start on an empty cache.
#include <barrier>
#include <thread>

#include <jitney/jitney.hpp>

#include "tests/support/cache_fixture.hpp"
#include "tests/support/gpu_test.hpp"
#include "tools/reference/fp8_rows.hpp"
#include "tools/reference/gpu_array.hpp"
#include "tools/reference/numbers.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::testing {
namespace {

namespace cuda = core::cuda;

constexpr int kThreads = 6;
constexpr int64_t kRounds = 8;

class Threads : public GpuTest, protected CacheFixture {
 protected:
  /// Stores a key each round, by turns directly and through an executor of the thread's own.
  void serve(Runtime& runtime, int thread) {
    const cuda::ContextScope context(cuda::device(0));
    const cuda::Stream stream = cuda::make_stream();
    const reference::PoolLayout layout = reference::PoolLayout::index_cache(64);
    const std::vector<uint16_t> values = reference::Random(thread).activations(kRounds * 128);
    const reference::GpuArray<uint16_t> keys(values, {stream.get()});
    const reference::GpuArray<int64_t> slots(reference::counting<int64_t>(kRounds), {stream.get()});
    const reference::GpuArray<uint8_t> page(layout.page_stride, {stream.get()});
    const auto store = [&](const jitney_tensor* key, const jitney_tensor* slot, CUstream on) {
      store_index_k(runtime, {0, key, page.tensor({1, layout.page_stride}), slot}, on);
    };
    Executor executor(
        runtime,
        {.inputs = {{"key", kBFloat16, {kTokens, 128}, pad_with(0)},
                    {"slot", kInt64, {kTokens}, pad_with(-1)}},
         .buckets = {2},
         .step = [&](const Frame& frame) { store(frame.inputs[0], frame.inputs[1], frame.stream); },
         .capture_on_first_use = true,
         .share_inputs = true});

    start_.arrive_and_wait();
    for (int64_t round = 0; round < kRounds; ++round) {
      const Tensor key = keys.tensor({1, 128}, {}, round * 128);
      const Tensor slot = slots.tensor({1}, {}, round);
      if ((thread + round) % 2 == 0) {
        store(key, slot, stream.get());
      } else {
        executor.step({.tokens = 1}, {key, slot}, stream.get());
      }
      use_the_cold_paths(runtime, thread + round);
    }

    const reference::Bytes stored = page.read();
    std::vector<float> key(128);
    for (int64_t round = 0; round < kRounds; ++round) {
      std::ranges::transform(std::span(values).subspan(round * 128, 128), key.begin(),
                             reference::float_from_bf16);
      EXPECT_EQ(layout.read(stored, round), reference::index_key_row(key))
          << "thread " << thread << ", round " << round;
    }
  }

  static void use_the_cold_paths(Runtime& runtime, int64_t turn) {
    const Kernel kernel(runtime, scale_kernel(static_cast<int>(turn % 2)));
    if (turn % 3 != 0) kernel.wait();  // else it is dropped, perhaps in the middle of its compile
    const std::string prewarm = R"({"kernels": {"op": "hisparse_reset"}, "arch": "sm_80"})";
    EXPECT_EQ(parsed(runtime.prewarm(prewarm))["failed"].integer(), 0);
    EXPECT_EQ(parsed(runtime.cache_command("verify"))["damaged"].integer(), 0);
    EXPECT_EQ(parsed(runtime.statistics())["failed"].integer(), 0);
    EXPECT_THAT(parsed(runtime.recording())["kernels"].items(), Not(IsEmpty()));
  }

  std::barrier<> start_{kThreads};
};

TEST_F(Threads, ShareOneRuntimeAndCompileEachKernelOnce) {
  const std::string record_path = scratch.path("used.json");
  Runtime runtime = open({.record_path = record_path.c_str()});
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] { serve(runtime, thread); });
    }
  }
  // The store, the staging kernel, two of the user's, and the one that is only prewarmed.
  EXPECT_EQ(parsed(runtime.statistics())["compiled"].integer(), 5);
  EXPECT_THAT(cache_files(), SizeIs(5));
  EXPECT_THAT(JsonNode::read(record_path)["kernels"].items(), SizeIs(4));
  EXPECT_THAT(warnings, IsEmpty());
}

}  // namespace
}  // namespace jitney::testing
