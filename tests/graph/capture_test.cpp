// Warm-up, capture, and the graphs and buffers of others.
#include <stdexcept>
#include <thread>

#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

using core::cuda::driver;

/// Makes the step function write "w8 " for a warm-up of 8 sequences, and "c8 " for its capture.
void log_steps(ExecutorOptions& options, std::string& log) {
  options.step = [&log, step = options.step](const Frame& frame) {
    log += (frame.phase == JITNEY_PHASE_WARMUP ? "w" : "c") + std::to_string(frame.sequences) + " ";
    step(frame);
  };
}

TEST_P(ExecutorTest, WarmsUpAllBucketsBeforeCapturingTheLargestFirst) {
  std::string log;
  ExecutorOptions options = add_100();
  log_steps(options, log);
  options.buckets = {2, 8};
  options.warmup_runs = 2;
  options.capture_stream = stream();
  options.hook = [&](int32_t event, const Frame& frame) {
    log += std::string(" ()[]").substr(event, 1) + " ";
    EXPECT_EQ(frame.stream, stream());
    EXPECT_EQ(read(frame.inputs[0]), Ints(frame.tokens, -1));
  };
  Executor executor(runtime_, options);

  executor.capture(nullptr);
  executor.capture(nullptr);

  EXPECT_EQ(log, "( w8 w8 ) ( w2 w2 ) [ c8 ] [ c2 ] ");
}

TEST_P(ExecutorTest, CapturesOnFirstUseAfterWarmingUpAll) {
  std::string log;
  ExecutorOptions options = add_100();
  log_steps(options, log);
  options.capture_on_first_use = true;
  Executor executor(runtime_, options);

  for (const int64_t tokens : {3, 4, 7, 3}) {
    const Frame& frame = executor.step({.tokens = tokens}, {on_gpu(numbers(tokens))}, stream());
    EXPECT_EQ(read(frame.results[0]), numbers(tokens, 101));
  }

  EXPECT_EQ(log, "w8 w4 w2 c4 c8 ");
}

TEST_P(ExecutorTest, AWarmUpOnFirstUseSparesTheInputsOfItsStep) {
  const Tensor sampled = on_host({0, 0});
  ExecutorOptions options = add_100();
  options.inputs.push_back({"sampled", kInt32, {2}, pad_with(0)});
  options.hook = [&](int32_t, const Frame&) { ints_of(sampled)[0] = 0; };
  options.capture_on_first_use = true;
  Executor executor(runtime_, options);
  const jitney_tensor* result =
      executor.step({.tokens = 3}, {on_gpu({1, 2, 3}), sampled}, stream()).results[0];
  EXPECT_REFUSED("the step's 4 entries",
                 executor.step({.tokens = 4, .variant = 1}, {result, sampled}, stream()));
  ints_of(sampled)[0] = 7;

  const Frame& frame = executor.step({.tokens = 3, .variant = 1}, {result, sampled}, stream());

  EXPECT_EQ(read(frame.outputs[0]), (Ints{201, 202, 203, 99}));
  EXPECT_EQ(read(frame.inputs[1]), (Ints{7, 0}));
}

TEST_P(ExecutorTest, WarmUpAndCaptureLeaveNoTrace) {
  const Tensor counter = on_gpu({0});
  Executor executor(runtime_, {.max_batch = 8, .step = [&](const Frame& frame) {
                                 count_real_step(runtime_, ints_of(frame.real_sequences),
                                                 ints_of(counter), frame.stream);
                               }});
  executor.capture(stream());
  executor.step({.tokens = 3}, {}, stream());
  EXPECT_EQ(read(counter), Ints{1});
}

TEST_P(ExecutorTest, WarmsUpAfterTheWorkOnTheCallersStream) {
  const Tensor weights = on_gpu({0});
  const Tensor loaded = on_gpu({7});
  const Tensor seen = on_gpu({0});
  Executor executor(runtime_, {.max_batch = 1, .step = [&](const Frame& frame) {
                                 core::cuda::copy_async(seen->data, weights->data, 4, frame.stream);
                               }});
  executor.stage({}, {}, stream());  // compiles, which would outlast the stall
  stall(stream());
  core::cuda::copy_async(weights->data, loaded->data, 4, stream());
  executor.capture(stream());
  EXPECT_EQ(read(seen), Ints{7});
}

TEST_P(ExecutorTest, RecoversFromAStepThatBreaksItsCapture) {
  std::function<void(const Frame&)> mistake;
  int open_hooks = 0;
  ExecutorOptions options = add_100();
  options.step = [&, step = options.step](const Frame& frame) {
    step(frame);
    if (mistake && frame.phase == JITNEY_PHASE_CAPTURE && frame.sequences == 4) mistake(frame);
  };
  options.hook = [&](int32_t event, const Frame&) { open_hooks += event % 2 == 1 ? 1 : -1; };
  Executor executor(runtime_, options);
  const core::cuda::Stream side = core::cuda::make_stream();
  const core::cuda::Event fork = core::cuda::make_event();
  const Tensor scratch = on_gpu({0});

  mistake = [](const Frame&) { throw std::domain_error("the model's own"); };
  EXPECT_THROW(executor.capture(stream()), std::domain_error);

  mistake = [](const Frame& frame) { driver().StreamSynchronize(frame.stream); };
  EXPECT_FAILS(JITNEY_ERROR_CUDA, "cuStreamSynchronize", executor.capture(stream()));

  mistake = [](const Frame& frame) { driver().StreamSynchronize.unchecked(frame.stream); };
  EXPECT_FAILS(JITNEY_ERROR_CUDA, "cuStreamEndCapture", executor.capture(stream()));

  mistake = [&](const Frame& frame) {
    driver().EventRecord(fork.get(), frame.stream);
    driver().StreamWaitEvent(side.get(), fork.get(), 0);
    driver().MemsetD8Async(core::cuda::address_of(scratch->data), 0, 4, side.get());
  };
  EXPECT_FAILS(JITNEY_ERROR_CUDA, "cuStreamEndCapture", executor.capture(stream()));

  mistake = [&](const Frame&) { executor.step({.tokens = 1}, {scratch}, stream()); };
  EXPECT_FAILS(JITNEY_ERROR_STATE, "in another call", executor.capture(stream()));

  EXPECT_EQ(open_hooks, 0);
  EXPECT_EQ(statistics_of(executor)["graphs"].integer(), 0);
  mistake = nullptr;
  executor.capture(stream());
  EXPECT_EQ(read(executor.step({.tokens = 3}, {on_gpu({1, 2, 3})}, stream()).results[0]),
            numbers(3, 101));
}

TEST_P(ExecutorTest, ReportsTheStepsErrorRatherThanTheHooks) {
  ExecutorOptions options = add_100();
  options.step = [](const Frame&) { throw std::domain_error("first"); };
  options.hook = [](int32_t event, const Frame&) {
    if (event == JITNEY_HOOK_AFTER_WARMUP) throw std::range_error("second");
  };
  EXPECT_THROW(Executor(runtime_, options).capture(stream()), std::domain_error);
}

TEST_P(ExecutorTest, CapturesWhileAnotherThreadAllocatesAndWaits) {
  const auto allocate_and_wait = [] {
    const core::cuda::ContextScope context(core::cuda::device(0));
    const core::cuda::DeviceMemory memory = core::cuda::allocate_device(1024);
    const core::cuda::Event event = core::cuda::make_event();
    driver().EventRecord(event.get(), nullptr);
    driver().EventSynchronize(event.get());
  };
  ExecutorOptions options = add_100();
  options.step = [&, step = options.step](const Frame& frame) {
    step(frame);
    std::thread([&] { EXPECT_NO_THROW(allocate_and_wait()); }).join();
  };
  Executor executor(runtime_, options);
  executor.capture(stream());
  EXPECT_EQ(read(executor.step({.tokens = 1}, {on_gpu({1})}, stream()).results[0]), Ints{101});
}

// Global mode is PyTorch's default.
TEST_P(ExecutorTest, CapturesWithoutEndingAnotherThreadsGlobalCapture) {
  Executor executor(runtime_, add_100());
  executor.capture(stream());  // loads the kernels
  const core::cuda::Stream other = core::cuda::make_stream();

  driver().StreamBeginCapture(other.get(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  std::thread([&] { EXPECT_NO_THROW(executor.capture(stream(), {1})); }).join();
  CUgraph graph = nullptr;
  EXPECT_EQ(driver().StreamEndCapture.unchecked(other.get(), &graph), CUDA_SUCCESS);
  const core::cuda::Graph owner(graph);
}

TEST_P(ExecutorTest, CapturesAStepThatEnqueuesNothing) {
  ExecutorOptions options = add_100();
  options.step = [](const Frame&) {};
  Executor executor(runtime_, options);
  executor.capture(stream());
  EXPECT_EQ(read(executor.step({.tokens = 1}, {on_gpu({1})}, stream()).inputs[0]), (Ints{1, -1}));
}

TEST_P(ExecutorTest, CapturesIntoTheCallersBuffers) {
  ExecutorOptions options = add_100();
  options.buckets = {4};
  Executor executor(runtime_, options);
  const Tensor x = on_gpu(Ints(4));
  const Tensor y = on_gpu(Ints(4));
  EXPECT_REFUSED("bucket: expected 4, got 3", executor.adopt({.bucket = 3}));
  EXPECT_REFUSED("x: expected the bucket's 4 entries",
                 executor.adopt({.bucket = 4, .inputs = {on_gpu(Ints(3))}}));
  EXPECT_REFUSED("x: expected a tensor on GPU 0",
                 executor.adopt({.bucket = 4, .inputs = {on_host(Ints(4))}}));

  executor.adopt({.bucket = 4, .inputs = {x}, .outputs = {y}});
  executor.capture(stream());
  executor.step({.tokens = 3}, {on_host({1, 2, 3})}, stream());

  EXPECT_EQ(read(y), (Ints{101, 102, 103, 99}));
  EXPECT_EQ(statistics_of(executor)["static_bytes"].integer(), 0);
}

TEST_P(ExecutorTest, AdoptsAGraphAndLeavesTheOriginalAsItWas) {
  const Tensor x = on_gpu(Ints(6), {1, 3, 2});
  const Tensor bias = on_gpu({42});
  const Tensor y = on_gpu(Ints(6));
  const core::cuda::Graph graph = core::cuda::capture(stream(), [&] {
    scatter(runtime_, {.from = ints_of(x), .to = ints_of(y), .count = 6, .add = 1}, stream());
    scatter(runtime_, {.from = ints_of(y), .to = ints_of(y), .count = 6, .add = 1}, stream());
  });
  Executor executor(runtime_,
                    {.inputs = {{"x", kInt32, {}, pad_with(0), JITNEY_INPUT_OPTIONAL},
                                {"bias", kInt32, {}, pad_with(0), JITNEY_INPUT_PERSISTENT}},
                     .buckets = {3, 9}});
  executor.adopt({.bucket = 3, .inputs = {x, bias}, .graph = graph.get()});

  executor.step({.tokens = 3, .bucket = 3}, {on_gpu(numbers(4), {1, 2, 2}), nullptr}, stream());
  EXPECT_EQ(read(y), (Ints{3, 4, 5, 6, 2, 2}));
  EXPECT_EQ(read(bias), Ints{42});

  core::cuda::copy_async(x->data, on_gpu(numbers(6, 11))->data, 24, stream());
  driver().GraphLaunch(core::cuda::instantiate(graph.get()).get(), stream());
  EXPECT_EQ(read(y), numbers(6, 13));
}

TEST_P(ExecutorTest, LetsTheStepFunctionReplayAGraphThatWasCapturedOutside) {
  const ExecutorOptions model = add_100();
  core::cuda::GraphExec own;
  ExecutorOptions options = model;
  options.step = [&](const Frame& frame) {
    EXPECT_EQ(frame.phase, JITNEY_PHASE_REPLAY);
    driver().GraphLaunch(own.get(), frame.stream);
  };
  Executor executor(runtime_, options);

  const Frame& idle = executor.stage({.bucket = 4}, {}, stream());
  EXPECT_EQ(read(idle.inputs[0]), Ints(4, -1));
  own = core::cuda::instantiate(core::cuda::capture(stream(), [&] { model.step(idle); }).get());
  executor.adopt({.bucket = 4, .replay_in_step = true});

  EXPECT_EQ(read(executor.step({.tokens = 3}, {on_gpu({1, 2, 3})}, stream()).results[0]),
            numbers(3, 101));
}

}  // namespace
}  // namespace jitney::testing
