// Steps from the choice of a bucket to their results.
#include <algorithm>
#include <random>

#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

using core::cuda::driver;

TEST_P(ExecutorTest, EachStepQueuedOnAStalledStreamSeesItsOwnInputs) {
  const int steps = on_fake() ? 400 : 3000;
  ExecutorOptions options = add_100();
  options.inputs.push_back({"ballast", kInt32, {1024}, pad_with(0)});  // to go round the ring
  Executor executor(runtime_, options);
  executor.capture(stream());
  const Tensor log = on_gpu(Ints(8 * steps));
  const Tensor ballast = on_host(Ints(1024));
  Ints reused(8);
  Ints expected;

  stall(stream());
  for (int step = 0; step < steps; ++step) {
    const int64_t rows = 1 + step % 8;
    std::ranges::copy(numbers(rows, 8 * step), reused.begin());
    executor.step({.tokens = rows}, {Tensor(reused.data(), kHost, kInt32, {rows}), ballast},
                  stream());
    std::ranges::fill(reused, -5);
    executor.copy_result(0, Tensor(ints_of(log) + 8 * step, gpu(), kInt32, {rows}), stream());
    expected = std::move(expected) + numbers(rows, 8 * step + 100) + Ints(8 - rows);
  }

  EXPECT_TRUE(read(log) == expected);
}

TEST_P(ExecutorTest, ManyQueuedStepsMatchEagerLaunchesInConstantMemory) {
  const int steps = on_fake() ? 500 : 10'000;
  constexpr int32_t kTop = 100;
  constexpr int32_t kCanary = 0x5eed;
  // Each step writes slots of its own, so every one shows in the end. The padding has one too.
  const int32_t pad_slot = 1 + steps * kTop;
  const Ints blank = Ints{kCanary} + Ints(pad_slot) + Ints{kCanary};
  const Tensor replayed = on_gpu(blank);
  const Tensor eager = on_gpu(blank);
  const Tensor values = on_gpu(numbers(steps + kTop));
  Ints slots = numbers(pad_slot - 1);
  const Tensor device_slots = on_gpu(slots);
  Executor executor(runtime_, {.inputs = {{"values", kInt32, {kTokens}, pad_with(0)},
                                          {"slots", kInt32, {kTokens}, pad_with(pad_slot)}},
                               .max_batch = kTop,
                               .step = [&](const Frame& frame) {
                                 scatter(runtime_,
                                         {ints_of(frame.inputs[0]), ints_of(frame.inputs[1]),
                                          ints_of(replayed), static_cast<int32_t>(frame.tokens)},
                                         frame.stream);
                               }});
  executor.capture(stream());

  const auto run = [&](int first, int last) {
    stall(stream());
    for (int step = first; step < last; ++step) {
      const auto rows = static_cast<int32_t>(std::minstd_rand(step + 1)() % (kTop + 1));
      int32_t* from = ints_of(values) + step;
      int32_t* where = ints_of(device_slots) + step * kTop;
      executor.step({.tokens = rows},
                    {Tensor(from, gpu(), kInt32, {rows}),
                     step % 2 == 0 ? Tensor(&slots[step * kTop], kHost, kInt32, {rows})
                                   : Tensor(where, gpu(), kInt32, {rows})},
                    stream());
      scatter(runtime_, {from, where, ints_of(eager), rows}, stream());
    }
    synchronize();
  };
  const std::string bytes_before = statistics_of(executor)["static_bytes"].dump();
  run(0, steps / 10);
  const fake::Resources resources = fake::live_resources();
  run(steps / 10, steps);

  const Ints result = read(replayed);
  EXPECT_TRUE(result == read(eager));
  EXPECT_FALSE(result == blank);
  EXPECT_EQ(result.front(), kCanary);
  EXPECT_EQ(result.back(), kCanary);
  EXPECT_EQ(bytes_before, std::to_string(2 * kTop * sizeof(int32_t)));
  EXPECT_EQ(statistics_of(executor)["static_bytes"].dump(), bytes_before);
  if (on_fake()) {
    EXPECT_TRUE(fake::live_resources() == resources);
  }
}

TEST_P(ExecutorTest, OrdersStepsAcrossStreamsEvenIfOneIsDestroyed) {
  Executor executor(runtime_, add_100());
  executor.capture(stream());
  const Tensor first = on_gpu({1, 2});
  const Tensor second = on_gpu({3, 4, 5});
  const Tensor first_result = on_gpu({0, 0});
  {
    const core::cuda::Stream other = core::cuda::make_stream();
    stall(other.get());
    executor.step({.tokens = 2}, {first}, other.get());
    executor.copy_result(0, first_result, other.get());
  }

  const Frame& frame = executor.step({.tokens = 3}, {second}, stream());

  EXPECT_EQ(read(frame.results[0]), (Ints{103, 104, 105}));
  EXPECT_EQ(read(first_result), (Ints{101, 102}));
}

TEST_P(ExecutorTest, AStepWaitsForTheReadsBeforeAFence) {
  Executor executor(runtime_, add_100());
  executor.capture(stream());
  const Tensor first = on_gpu({1, 2});
  const Tensor second = on_gpu({3, 4});
  const Tensor kept = on_gpu({0, 0});
  const core::cuda::Stream other = core::cuda::make_stream();
  const void* result = executor.step({.tokens = 2}, {first}, other.get()).results[0]->data;
  stall(other.get());
  core::cuda::copy_async(kept->data, result, 8, other.get());
  executor.fence(other.get());

  EXPECT_EQ(read(executor.step({.tokens = 2}, {second}, stream()).results[0]), (Ints{103, 104}));
  EXPECT_EQ(read(kept), (Ints{101, 102}));
}

TEST_P(ExecutorTest, StepsOnTheDefaultStreams) {
  Executor executor(runtime_, add_100());
  executor.capture(nullptr);
  int32_t value = 0;
  for (CUstream special : {CUstream{}, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD}) {
    const Frame& frame = executor.step({.tokens = 1}, {on_host({++value})}, special);
    driver().StreamSynchronize(special);
    EXPECT_EQ(read(frame.results[0]), Ints{value + 100});
  }
}

TEST_P(ExecutorTest, StagesAndLaunchesInSeparateCalls) {
  Executor executor(runtime_, add_100());
  executor.capture(stream());
  executor.step({.tokens = 4}, {on_gpu(numbers(4, 50))}, stream());
  EXPECT_FAILS(JITNEY_ERROR_STATE, "no step is staged", executor.launch(stream()));
  EXPECT_EQ(executor.choose({.tokens = 3}).bucket, 4);

  const Frame& frame = executor.stage({.tokens = 3}, {on_host({1, 2, 3})}, stream());
  EXPECT_EQ(read(frame.inputs[0]), (Ints{1, 2, 3, -1}));
  EXPECT_EQ(read(frame.outputs[0]), numbers(4, 150));
  executor.launch(stream());

  EXPECT_EQ(read(frame.results[0]), (Ints{101, 102, 103}));
  EXPECT_FAILS(JITNEY_ERROR_STATE, "no step is staged", executor.launch(stream()));
}

TEST_P(ExecutorTest, RefusesWhatCannotReplayRatherThanClampingIt) {
  Executor executor(runtime_, add_100());
  EXPECT_FAILS(JITNEY_ERROR_STATE, "bucket 2 of variant 0 has no graph",
               executor.step({.tokens = 1}, {on_gpu({1})}, stream()));
  EXPECT_EQ(statistics_of(executor)["static_bytes"].integer(), 0);
  executor.capture(stream());
  EXPECT_REFUSED("expected at most 8 sequences, got 9",
                 executor.step({.tokens = 9}, {on_gpu(numbers(9))}, stream()));

  EXPECT_EQ(statistics_of(executor)["refused"].integer(), 2);
  EXPECT_EQ(statistics_of(executor)["sizes"].dump(), "[[1,1],[9,1]]");
}

TEST_P(ExecutorTest, RunsEagerlyAndCountsTheReason) {
  ExecutorOptions options = add_100();
  options.eager_fallback = true;
  Executor executor(runtime_, options);
  const auto step = [&](Batch batch, int32_t fallback, int64_t padded) {
    const Frame& frame = executor.step(batch, {on_host(numbers(batch.tokens))}, stream());
    EXPECT_EQ(read(frame.results[0]), numbers(batch.tokens, 101));
    EXPECT_EQ(frame.fallback, fallback);
    EXPECT_EQ(frame.phase, fallback != 0 ? JITNEY_PHASE_EAGER : JITNEY_PHASE_REPLAY);
    EXPECT_EQ(frame.tokens, padded);
  };

  step({.tokens = 3}, JITNEY_FALLBACK_NOT_CAPTURED, 4);
  executor.capture(stream());
  step({.tokens = 5}, JITNEY_FALLBACK_NONE, 8);
  step({.tokens = 9}, JITNEY_FALLBACK_OVER_CAPACITY, 9);
  step({.tokens = 700}, JITNEY_FALLBACK_OVER_CAPACITY, 700);
  step({.tokens = 5, .eager = true}, JITNEY_FALLBACK_NOT_REPLAYABLE, 5);

  const core::JsonNode statistics = statistics_of(executor);
  EXPECT_EQ(statistics["steps"].integer(), 5);
  EXPECT_EQ(statistics["graphs"].integer(), 3);
  EXPECT_GT(statistics["capture_ms"].number(), 0);
  EXPECT_EQ(statistics["buckets"].items()[2].dump(), R"({"padded_rows":3,"size":8,"steps":1})");
  EXPECT_EQ(statistics["fallbacks"].dump(),
            R"({"mixed_variants":0,"not_captured":1,"not_replayable":1,"over_capacity":2,)"
            R"("uneven_tokens":0})");
  EXPECT_EQ(statistics["sizes"].dump(), "[[3,1],[5,1],[9,1],[700,1]]");
}

TEST_P(ExecutorTest, TakesAResultAsTheNextInput) {
  ExecutorOptions options = add_100();
  options.eager_fallback = true;
  Executor executor(runtime_, options);
  executor.capture(stream());
  for (const int64_t tokens : {3, 20}) {
    const Frame* frame = &executor.step({.tokens = tokens}, {on_gpu(numbers(tokens))}, stream());
    for (int step = 0; step < 3; ++step) {
      frame = &executor.step({.tokens = tokens}, {frame->results[0]}, stream());
    }
    EXPECT_EQ(read(frame->results[0]), numbers(tokens, 401));
  }
}

TEST_P(ExecutorTest, CopiesResultsThatOutliveTheNextStep) {
  Executor executor(runtime_, {.inputs = {{"x", kInt32, {2, kTokens}, pad_with(0)}},
                               .outputs = {{"y", kInt32, {2, kTokens}}},
                               .buckets = {4},
                               .step = [&](const Frame& frame) {
                                 core::cuda::copy_async(frame.outputs[0]->data,
                                                        frame.inputs[0]->data, 32, frame.stream);
                               }});
  executor.capture(stream());
  const Tensor with_gaps = on_gpu(Ints(6), {2, 3});
  const Tensor dense = on_host(Ints(8), {2, 4});
  EXPECT_FAILS(JITNEY_ERROR_STATE, "no step", executor.copy_result(0, dense, stream()));

  executor.step({.tokens = 3}, {on_gpu(numbers(6), {2, 3})}, stream());
  executor.copy_result(0, with_gaps, stream());
  EXPECT_REFUSED("the result's shape", executor.copy_result(0, dense, stream()));
  EXPECT_REFUSED("output: expected", executor.copy_result(1, dense, stream()));
  executor.step({.tokens = 4}, {on_gpu(numbers(8, 11), {2, 4})}, stream());
  executor.copy_result(0, dense, stream());

  EXPECT_EQ(read(with_gaps), numbers(6));
  EXPECT_EQ(read(dense), numbers(8, 11));
}

TEST_P(ExecutorTest, SelectsGraphsByVariant) {
  ExecutorOptions options = add_100();
  options.variant_tokens = {1, 3};
  options.step = [&](const Frame& frame) {
    scatter(runtime_,
            {.from = ints_of(frame.inputs[0]),
             .to = ints_of(frame.outputs[0]),
             .count = static_cast<int32_t>(frame.tokens),
             .add = static_cast<int32_t>(frame.variant)},
            frame.stream);
  };
  Executor executor(runtime_, options);
  executor.capture(stream(), {1, 5000});

  const Frame& wide = executor.step({.tokens = 21, .variant = 1}, {on_gpu(numbers(21))}, stream());
  EXPECT_EQ(wide.sequences, 8);
  EXPECT_EQ(read(wide.results[0]), numbers(21, 2));
  EXPECT_EQ(read(executor.step({.tokens = 1, .variant = 5000}, {on_gpu({1})}, stream()).results[0]),
            Ints{5001});
  EXPECT_FAILS(JITNEY_ERROR_STATE, "variant 0",
               executor.step({.tokens = 1}, {on_gpu({1})}, stream()));
}

TEST_P(ExecutorTest, OutlivesItsRuntime) {
  Executor executor(Runtime({.cache_dir = "none"}), add_100());
  executor.capture(stream());
  EXPECT_EQ(read(executor.step({.tokens = 1}, {on_gpu({1})}, stream()).results[0]), Ints{101});
}

TEST_P(ExecutorTest, RefusesAStreamThatIsCapturingAndLeavesItIntact) {
  Executor executor(runtime_, add_100());
  executor.capture(stream());
  const Tensor input = on_gpu({1});
  EXPECT_NO_THROW(core::cuda::capture(stream(), [&] {
    EXPECT_FAILS(JITNEY_ERROR_STATE, "capturing", executor.step({.tokens = 1}, {input}, stream()));
  }));
}

// As when a garbage collector runs in the middle of a framework's capture.
TEST_P(ExecutorTest, IsDestroyedDuringACaptureWithoutEndingIt) {
  std::optional<Executor> executor(std::in_place, runtime_, add_100());
  executor->capture(stream());
  executor->step({.tokens = 1}, {on_host({1})}, stream());
  const core::cuda::Stream other = core::cuda::make_stream();
  EXPECT_NO_THROW(core::cuda::capture(other.get(), [&] { executor.reset(); }));
}

TEST_P(ExecutorTest, ARefusedStepLeavesTheLastOneAsItWas) {
  ExecutorOptions options = add_100();
  options.eager_fallback = true;
  Executor executor(runtime_, options);
  const Tensor copy = on_gpu(Ints(20));
  const Tensor larger = on_gpu(numbers(900));
  const auto make_mistakes = [&] {
    EXPECT_REFUSED(
        "expected int32",
        executor.step({.tokens = 900}, {Tensor(larger->data, gpu(), kFloat32, {900})}, stream()));
    EXPECT_REFUSED("the step's 2000000000 entries",
                   executor.step({.tokens = 2'000'000'000}, {larger}, stream()));
    // This one fails only after it has outgrown the last step's buffers.
    const core::cuda::Stream other = core::cuda::make_stream();
    core::cuda::capture(other.get(), [&] {
      EXPECT_FAILS(JITNEY_ERROR_STATE, "capturing",
                   executor.step({.tokens = 900}, {larger}, other.get()));
    });
  };

  const Frame& first = executor.stage({.tokens = 20}, {on_gpu(numbers(20))}, stream());
  make_mistakes();
  executor.launch(stream());
  make_mistakes();
  executor.copy_result(0, copy, stream());
  const Frame& second = executor.step({.tokens = 20}, {first.results[0]}, stream());

  EXPECT_EQ(read(copy), numbers(20, 101));
  EXPECT_EQ(read(second.results[0]), numbers(20, 201));
}

}  // namespace
}  // namespace jitney::testing
