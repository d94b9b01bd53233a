// What only the fake driver can show: the calls that a step makes, and what failed ones leave.
#include <algorithm>

#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

INSTANTIATE_TEST_SUITE_P(Fake, ExecutorTest, ::testing::Values(Backend::kFake));

class ExecutorOnFake : public Rig {
 protected:
  void SetUp() override { set_up_on_fake_driver(); }
};

using Calls = std::vector<std::string_view>;

TEST_F(ExecutorOnFake, AWarmStepIsOneGraphLaunch) {
  Executor executor(runtime_, add_100());
  executor.capture(stream());
  const Tensor input = on_host({1, 2, 3});
  executor.step({.tokens = 3}, {input}, stream());
  fake::take_calls();

  executor.step({.tokens = 3}, {input}, stream());

  EXPECT_EQ(fake::take_calls(),
            (Calls{"cuCtxGetDevice", "cuStreamIsCapturing", "cuStreamGetId",
                   "cuGraphExecKernelNodeSetParams", "cuGraphLaunch", "cuEventRecord"}));
}

TEST_F(ExecutorOnFake, UpdatesTheStagingNodeOnlyWhenItsArgumentsChange) {
  Executor executor(runtime_, add_100());
  executor.capture(stream());
  const Tensor one = on_gpu({1, 2, 3, 4});
  const Tensor other = on_gpu({5, 6, 7, 8});
  const auto updates_in_step = [&](const Tensor& input, int64_t rows, int32_t first) {
    fake::take_calls();
    const Frame& frame =
        executor.step({.tokens = rows}, {Tensor(input->data, gpu(), kInt32, {rows})}, stream());
    const auto updates = std::ranges::count(fake::take_calls(), "cuGraphExecKernelNodeSetParams");
    EXPECT_EQ(read(frame.outputs[0]), numbers(rows, first + 100) + Ints(4 - rows, 99));
    return updates;
  };

  EXPECT_EQ(updates_in_step(one, 4, 1), 1);
  core::cuda::copy_async(one->data, on_gpu(numbers(4, 11))->data, 16, stream());
  EXPECT_EQ(updates_in_step(one, 4, 11), 0);
  EXPECT_EQ(updates_in_step(one, 3, 11), 1);
  EXPECT_EQ(updates_in_step(other, 3, 5), 1);
  executor.stage({.tokens = 3}, {on_gpu({0, 0, 0})}, stream());
  executor.launch(stream());
  EXPECT_EQ(updates_in_step(other, 3, 5), 1);
}

TEST_F(ExecutorOnFake, CreatingAndChoosingTouchNoGpu) {
  fake::take_calls();
  EXPECT_EQ(Executor(runtime_, add_100()).choose({.tokens = 3}).bucket, 4);
  EXPECT_EQ(fake::take_calls(), Calls{});
}

TEST_F(ExecutorOnFake, HoldsTheTopBucketsMemoryAloneAndFreesItsGraphsAtOnce) {
  const fake::Resources before = fake::live_resources();
  ExecutorOptions options = add_100();
  options.buckets = decode_ladder(256);
  std::optional<Executor> executor(std::in_place, runtime_, options);
  executor->capture(stream(), {0, 1});

  // The input, the output and the two real counts.
  EXPECT_EQ(fake::live_resources().device_bytes - before.device_bytes, (256 + 256 + 2) * 4);
  EXPECT_EQ(fake::live_resources().graph_execs, 2 * std::ssize(options.buckets));
  executor.reset();
  EXPECT_TRUE(fake::live_resources() == before);
}

TEST_F(ExecutorOnFake, AssignmentFreesTheGraphsBeforeWhatTheStepFunctionOwns) {
  int graphs_left = -1;
  const auto note_graphs = [&](void*) { graphs_left = fake::live_resources().graph_execs; };
  Executor executor(
      runtime_,
      {.max_batch = 1,
       .step = [communicator = std::shared_ptr<void>(nullptr, note_graphs)](const Frame&) {}});
  executor.capture(stream());
  Executor other(runtime_, add_100());

  executor = std::move(other);

  EXPECT_EQ(graphs_left, 0);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_REFUSED("executor: expected a pointer", other.capture(stream()));
}

TEST_F(ExecutorOnFake, TheRingStaysBoundedOnAStalledStream) {
  constexpr int64_t kRows = 20'000;
  Executor executor(runtime_, {.inputs = {{"x", kInt32, {kTokens}, kKeep}}, .buckets = {kRows}});
  const Tensor input = on_host(Ints(kRows));
  stall(stream());
  for (int step = 0; step < 40; ++step) executor.stage({.tokens = kRows}, {input}, stream());
  EXPECT_EQ(fake::live_resources().pinned_bytes, 1 << 20);
}

TEST_F(ExecutorOnFake, AnyCallMayFailWithoutALeakAndARetryWorks) {
  const Tensor small = on_host({1, 2, 3});
  const Tensor large = on_gpu(numbers(9));
  ExecutorOptions options = add_100();
  options.eager_fallback = true;
  options.share_inputs = true;
  const auto use = [&](Executor& executor) {
    executor.capture(stream());
    executor.step({.tokens = 9}, {large}, stream());
    executor.stage({.tokens = 3}, {small}, nullptr);
    executor.launch(stream());
    return executor.step({.tokens = 3}, {small}, stream()).results[0];
  };
  Executor loader(runtime_, add_100());
  loader.capture(stream());
  const fake::Resources before = fake::live_resources();

  int failures = 0;
  for (int skip = 0;; ++skip) {
    SCOPED_TRACE("failing call " + std::to_string(skip));
    ASSERT_TRUE(fake::live_resources() == before);
    Executor executor(runtime_, options);
    fake::fail_once("", CUDA_ERROR_OUT_OF_MEMORY, skip);
    failures += fails_with(JITNEY_ERROR_OUT_OF_MEMORY, "", [&] { use(executor); }) ? 1 : 0;
    if (fake::stop_failing()) break;
    ASSERT_EQ(read(use(executor)), numbers(3, 101));
  }
  EXPECT_GT(failures, 80);
}

TEST_F(ExecutorOnFake, KeepsReportingAStickyErrorAndNeverFallsBack) {
  int eager_runs = 0;
  ExecutorOptions options = add_100();
  options.step = [&](const Frame& frame) { eager_runs += frame.phase == JITNEY_PHASE_EAGER; };
  options.eager_fallback = true;
  Executor executor(runtime_, options);
  executor.capture(stream());

  fake::fail_always(CUDA_ERROR_ILLEGAL_ADDRESS);
  for (const int64_t tokens : {1, 1, 20}) {
    EXPECT_FAILS(JITNEY_ERROR_CUDA, "700",
                 executor.step({.tokens = tokens}, {on_host(numbers(tokens))}, stream()));
  }
  fake::stop_failing();

  fake::fail_once("cuGraphLaunch", CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_FAILS(JITNEY_ERROR_CUDA, "719", executor.step({.tokens = 1}, {on_host({1})}, stream()));
  EXPECT_EQ(eager_runs, 0);
  EXPECT_EQ(statistics_of(executor)["steps"].integer(), 0);
}

TEST_F(ExecutorOnFake, StagesSeparatelyForAGraphThatCannotBeCopied) {
  const ExecutorOptions options = add_100();
  Executor executor(runtime_, options);
  const Frame& idle = executor.stage({.bucket = 2}, {}, stream());
  const core::cuda::Graph graph = core::cuda::capture(stream(), [&] { options.step(idle); });

  fake::fail_once("cuGraphClone", CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_FAILS(JITNEY_ERROR_CUDA, "700", executor.adopt({.bucket = 2, .graph = graph.get()}));
  fake::fail_once("cuGraphClone", CUDA_ERROR_NOT_SUPPORTED);
  executor.adopt({.bucket = 2, .graph = graph.get()});

  EXPECT_EQ(read(executor.step({.tokens = 1}, {on_gpu({1})}, stream()).results[0]), Ints{101});
}

TEST_F(ExecutorOnFake, OnlyCountsAStepThatIsLeftToTheCaller) {
  const auto options = detail::with_size<jitney_executor_options>(
      {.max_batch = 2,
       .step = [](void*, const Frame* frame) { return frame->phase == JITNEY_PHASE_EAGER ? 1 : 0; },
       .flags = JITNEY_EXECUTOR_CALLER_FALLBACK});
  jitney_executor* executor = nullptr;
  check(jitney_executor_create(runtime_.get(), &options, &executor));
  check(jitney_executor_capture(executor, nullptr, 0, stream()));
  const Frame* frame = nullptr;
  const auto has_frame = [&](auto function, int64_t tokens) {
    const auto args = detail::with_size<jitney_step_args>({.tokens = tokens});
    check(function(executor, &args, stream(), &frame));
    return frame != nullptr;
  };

  EXPECT_TRUE(has_frame(jitney_executor_step, 2));
  EXPECT_FALSE(has_frame(jitney_executor_step, 3));
  EXPECT_TRUE(has_frame(jitney_executor_stage, 1));
  EXPECT_FALSE(has_frame(jitney_executor_stage, 9));
  EXPECT_FAILS(JITNEY_ERROR_STATE, "no step is staged",
               check(jitney_executor_launch(executor, stream())));

  const auto statistics =
      core::JsonNode::parse(detail::text_from(jitney_executor_statistics, executor), "statistics");
  EXPECT_EQ(statistics["sizes"].dump(), "[[2,1],[3,1],[9,1]]");
  EXPECT_EQ(statistics["fallbacks"]["over_capacity"].integer(), 2);
  jitney_executor_destroy(executor);
}

TEST_F(ExecutorOnFake, PassesOnTheMessageOfACallThatFailedInACStepFunction) {
  const auto capture_with = [&](jitney_step_fn step) {
    const auto options = detail::with_size<jitney_executor_options>({.max_batch = 1, .step = step});
    jitney_executor* executor = nullptr;
    check(jitney_executor_create(runtime_.get(), &options, &executor));
    EXPECT_EQ(jitney_executor_capture(executor, nullptr, 0, stream()), JITNEY_ERROR_CALLBACK);
    jitney_executor_destroy(executor);
    return std::string(jitney_last_error());
  };
  EXPECT_EQ(
      capture_with([](void*, const Frame*) { return jitney_ladder(nullptr, nullptr, 0, nullptr); }),
      "executor_capture: the step function returned 1 for 1 sequences of variant 0, after: "
      "ladder: count: expected a pointer, got NULL");
  EXPECT_EQ(capture_with([](void*, const Frame*) { return -4; }),
            "executor_capture: the step function returned -4 for 1 sequences of variant 0");
}

}  // namespace
}  // namespace jitney::testing
