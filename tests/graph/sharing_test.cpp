// Executors that share their input buffers.
#include <thread>

#include <jitney/buffer.hpp>

#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

ExecutorOptions sharing(ExecutorOptions options) {
  options.share_inputs = true;
  return options;
}

TEST_P(ExecutorTest, SharesInputsOfTheSameNameAndSizeOnRequest) {
  const auto address = [&](Executor& executor) {
    return executor.stage({}, {}, stream()).inputs[0]->data;
  };
  ExecutorOptions larger = sharing(add_100());
  larger.buckets = {16};
  std::optional<Executor> draft(std::in_place, runtime_, sharing(add_100()));
  Executor target(runtime_, sharing(add_100()));
  Executor other_size(runtime_, larger);
  Executor apart(runtime_, add_100());

  EXPECT_EQ(address(*draft), address(target));
  EXPECT_NE(address(other_size), address(target));
  EXPECT_NE(address(apart), address(target));

  target.capture(stream());
  draft->stage({}, {}, stream());
  draft.reset();
  EXPECT_EQ(read(target.step({.tokens = 1}, {on_gpu({1})}, stream()).results[0]), Ints{101});
}

TEST_P(ExecutorTest, OrdersExecutorsThatShareABuffer) {
  Executor draft(runtime_, sharing(add_100()));
  draft.capture(stream());
  // The target comes to the same memory through a lease, as a framework's tensor does.
  const SharedBuffer shared("x", Tensor(nullptr, gpu(), kInt32, {8}));
  Executor target(runtime_, add_100());
  target.adopt({.bucket = 8, .inputs = {shared}});
  target.capture(stream());
  const Tensor first = on_gpu(numbers(8));
  const Tensor second = on_gpu(numbers(8, 11));
  const core::cuda::Stream other = core::cuda::make_stream();

  stall(other.get());
  const Frame& drafted = draft.step({.tokens = 8}, {first}, other.get());
  const Frame& verified = target.step({.tokens = 8}, {second}, stream());

  EXPECT_EQ(read(drafted.results[0]), numbers(8, 101));
  EXPECT_EQ(read(verified.results[0]), numbers(8, 111));
}

TEST_P(ExecutorTest, RefusesToLaunchInputsThatAnotherExecutorOverwrote) {
  Executor draft(runtime_, sharing(add_100()));
  Executor target(runtime_, sharing(add_100()));
  draft.capture(stream());
  target.capture(stream());

  target.stage({.tokens = 1}, {on_gpu({1})}, stream());
  draft.step({.tokens = 1}, {on_gpu({2})}, stream());

  EXPECT_FAILS(JITNEY_ERROR_STATE, "another executor", target.launch(stream()));
}

TEST_P(ExecutorTest, ThreadsTakeTurnsWithASharedBuffer) {
  constexpr int kSteps = 150;
  const auto work = [&](const Tensor& log, int32_t first) {
    const core::cuda::ContextScope context(core::cuda::device(0));
    const core::cuda::Stream own = core::cuda::make_stream();
    Executor executor(runtime_, sharing(add_100()));
    executor.capture(own.get());
    for (int32_t step = 0; step < kSteps; ++step) {
      int32_t value = first + step;
      executor.step({.tokens = 1}, {Tensor(&value, kHost, kInt32, {1})}, own.get());
      executor.copy_result(0, Tensor(ints_of(log) + step, gpu(), kInt32, {1}), own.get());
    }
  };
  const Tensor one = on_gpu(Ints(kSteps));
  const Tensor two = on_gpu(Ints(kSteps));
  {
    const std::jthread thread(work, one, 1000);
    work(two, 2000);
  }
  EXPECT_EQ(read(one), numbers(kSteps, 1100));
  EXPECT_EQ(read(two), numbers(kSteps, 2100));
}

}  // namespace
}  // namespace jitney::testing
