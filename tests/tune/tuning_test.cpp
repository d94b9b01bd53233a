// Tuned families on the fake driver, whose kernels take the times that the test sets.
#include <csignal>
#include <deque>
#include <fstream>
#include <set>

#include <jitney/tuning.hpp>

#include "runtime/cuda/resources.hpp"
#include "tests/support/cache_fixture.hpp"
#include "tests/support/fake_driver.hpp"

namespace jitney::testing {
namespace {

namespace cuda = core::cuda;

constexpr const char* kCode = R"(
  __device__ int calls;
  template <class T, int kThreads> __global__ void add(T* sum, int* counter, const T* x) {
    static_assert(kThreads != 13, "unlucky");
    ++calls;
  })";

class Tuning : public CacheTest {
 protected:
  static void SetUpTestSuite() { fake::install({{}, {}}); }

  void SetUp() override {
    *sum = 10;
    *counter = 0;
    fake::on_kernel([this](const fake::KernelLaunch& launch) {
      const unsigned threads = launch.shape.block.x;
      EXPECT_EQ(**static_cast<int**>(launch.arguments[1]), counter_at_call_);
      ++**static_cast<int**>(launch.arguments[1]);
      **static_cast<float**>(launch.arguments[0]) += threads == wrong ? 2 : 1;
      fake::pass_time(time_of(threads, runs[threads]++));
    });
  }

  void TearDown() override {
    fake::on_kernel(nullptr);
    EXPECT_EQ(fake::live_resources(), resources_before_);
  }

  static KernelFamily family_of(const Runtime& runtime, int ordinal = 0, std::string code = kCode) {
    return {runtime,
            {.code = std::move(code), .entry = "add<{T}, {threads}>", .device = gpu(ordinal)}};
  }

  static TunedFamily tuned_of(const KernelFamily& family,
                              const std::vector<int>& blocks = {32, 64}) {
    TuningOptions options{.parameters = {"threads"}, .sizes = {"n"}};
    for (const int threads : blocks) options.candidates.push_back({threads});
    return {family, options};
  }

  void launch(const Candidate& candidate, CUstream stream = nullptr) const {
    const auto threads = static_cast<uint32_t>(candidate.values[0].integer);
    candidate.kernel.launch({.grid = {1}, .block = {threads}}, stream, sum, counter, sum + 2);
  }

  /// Returns the threads of the last launch.
  int64_t call(const TunedFamily& tuned, int n = 1, CUstream stream = nullptr) {
    int64_t threads = 0;
    counter_at_call_ = *counter;
    tuned.launch({"float", n}, {.outputs = {sum_tensor}, .scratch = {counter_tensor}}, stream,
                 [&](const Candidate& candidate) {
                   threads = candidate.values[0].integer;
                   launch(candidate, stream);
                 });
    return threads;
  }

  /// Whether a new process would tune.
  bool tunes(const TunedFamily& tuned, int n = 1) {
    runs.clear();
    call(tuned, n);
    return runs.size() > 1;
  }

  std::string choice_path() {
    for (const JsonNode& entry : parsed(open().cache_command("ls"))["entries"].items()) {
      if (entry["choice"].boolean()) return entry["path"].text();
    }
    return "";
  }

  const cuda::ContextScope context{cuda::device(0)};
  const cuda::DeviceMemory memory = cuda::allocate_device(16);
  float* const sum = reinterpret_cast<float*>(memory.get());
  int* const counter = reinterpret_cast<int*>(sum + 1);
  const Tensor sum_tensor{sum, gpu(), kFloat32, {1}};
  const Tensor counter_tensor{counter, gpu(), kInt32, {1}};

  std::function<double(unsigned threads, int run)> time_of = [](unsigned threads, int) {
    return threads == 64 ? 10 : 20;
  };
  std::map<unsigned, int> runs;
  unsigned wrong = 0;

 private:
  int counter_at_call_ = 0;
  fake::Resources resources_before_ = fake::live_resources();
};

TEST_F(Tuning, PicksTheFastestDropsThePoorEarlyAndRunsTheCallOnce) {
  time_of = [](unsigned threads, int run) {
    const double noise = (run * 7919 % 11 - 5) * 0.02 + (run % 97 == 0 ? 500 : 0);
    return (threads == 32 ? 30 : threads == 64 ? 10.2 : 10) + noise;
  };
  const KernelFamily family = family_of(open());
  const TunedFamily tuned = tuned_of(family, {32, 64, 128});
  EXPECT_THAT(tuned.problem(), ElementsAre(std::string("T"), std::string("n")));
  EXPECT_FALSE(tuned.find({"float", 1}));
  EXPECT_FAILS(JITNEY_ERROR_NOT_CACHED, "has not been tuned", tuned.report({"float", 1}));

  EXPECT_EQ(call(tuned), 128);
  EXPECT_EQ(*sum, 11);
  EXPECT_EQ(*counter, 1);
  EXPECT_EQ(tuned.find({"float", 1})->kernel.get(), family("float", 128).get());
  const JsonNode report = parsed(tuned.report({"float", 1}));
  const std::vector<JsonNode> candidates = report["candidates"].items();
  EXPECT_EQ(report["choice"]["threads"].integer(), 128);
  EXPECT_EQ(candidates[0]["runs"].integer(), 3);
  EXPECT_EQ(candidates[1]["runs"].integer(), 65);
  EXPECT_NEAR(candidates[2]["microseconds"].number(), 10, 0.05);

  fake::take_calls();
  EXPECT_FALSE(tunes(tuned));
  EXPECT_THAT(fake::take_calls(), ::testing::Not(::testing::Contains("cuStreamSynchronize")));
  EXPECT_EQ(*sum, 12);
}

TEST_F(Tuning, EachTimedRunFollowsAFlushAndIsRepeatedIfTheHostWasLate) {
  const TunedFamily tuned = tuned_of(family_of(open()));
  const cuda::Stream stream = cuda::make_stream();
  fake::stall(stream.get());  // so the host is always ahead
  fake::take_calls();
  EXPECT_EQ(call(tuned, 1, stream.get()), 64);
  fake::resume(stream.get());
  EXPECT_EQ(runs[32], 1 + 3);
  EXPECT_EQ(std::ranges::count(fake::take_calls(), "cuMemsetD8Async"), 2 * 3);

  runs.clear();
  EXPECT_EQ(call(tuned, 2, stream.get()), 64);
  EXPECT_GT(runs[32], 1 + 3);
}

TEST_F(Tuning, TrialsGetCopiesOfTheVariables) {
  const KernelFamily family = family_of(open());
  for (const int threads : {32, 64}) family("float", threads).write("calls", 5, nullptr);
  tuned_of(family).launch({"float", 1}, {.outputs = {sum_tensor}}, nullptr,
                          [&](const Candidate& one) {
                            EXPECT_EQ(one.kernel.read<int>("calls", nullptr), 5);
                            one.kernel.write("calls", 6, nullptr);
                            ++*sum;
                            fake::pass_time(one.index == 1 ? 1 : 5);
                          });
  EXPECT_EQ(family("float", 32).read<int>("calls", nullptr), 5);
  EXPECT_EQ(family("float", 64).read<int>("calls", nullptr), 6);
}

TEST_F(Tuning, SkipsAndReportsWhatDoesNotCompileOrFit) {
  const Runtime runtime = open();
  const KernelFamily family = family_of(runtime);
  const TunedFamily tuned = tuned_of(family, {13, 2048, 32});
  EXPECT_EQ(call(tuned), 32);
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("skipped 2 of 3"), HasSubstr("unlucky"))));
  EXPECT_THAT(parsed(tuned.report({"float", 1}))["candidates"].items()[1]["skipped"].text(),
              HasSubstr("at most the 1024 threads"));

  EXPECT_FAILS(JITNEY_ERROR_COMPILE, "threads=13: ", call(tuned_of(family, {13})));
  EXPECT_REFUSED("no candidate of add<{T}, {threads}> with T=float, n=1",
                 call(tuned_of(family, {13, 2048})));
}

TEST_F(Tuning, ADisagreementNamesBothAndLeavesNothing) {
  wrong = 64;
  const TunedFamily tuned = tuned_of(family_of(open()));
  EXPECT_REFUSED("element 0 of outputs[0] is 11 with threads=32, and 12 with threads=64",
                 call(tuned));
  EXPECT_EQ(*sum, 10);
  EXPECT_EQ(*counter, 0);
  EXPECT_EQ(choice_path(), "");
}

TEST_F(Tuning, ACandidateThatWritesNothingIsFoundThoughTheOutputHeldTheResult) {
  const TunedFamily tuned = tuned_of(family_of(open()));
  *counter = 7;
  const auto only_the_first = [&](const Candidate& candidate) {
    if (candidate.index != 0) return;
    *sum = 10;
    *counter = 7;
  };
  for (const jitney_tensor* output : {sum_tensor.get(), counter_tensor.get()}) {
    EXPECT_REFUSED("disagree",
                   tuned.launch({"float", 1}, {.outputs = {output}}, nullptr, only_the_first));
    EXPECT_EQ(*sum, 10);
    EXPECT_EQ(*counter, 7);
  }
}

TEST_F(Tuning, RefusesALaunchThatItCouldNotUndo) {
  const TunedFamily tuned = tuned_of(family_of(open()));
  const cuda::Stream other = cuda::make_stream();
  const auto plain = [&](const Candidate& candidate) { launch(candidate); };
  const Tensor gapped(sum, gpu(), kFloat32, {2}, {2});
  EXPECT_REFUSED("add<float, 32> may write to arguments[1]",
                 tuned.launch({"float", 1}, {.outputs = {sum_tensor}}, nullptr, plain));
  EXPECT_REFUSED("another stream",
                 tuned.launch({"float", 1}, {{sum_tensor}, {counter_tensor}}, other.get(), plain));
  EXPECT_REFUSED("outputs[0]: expected no gaps",
                 tuned.launch({"float", 1}, {.outputs = {gapped}}, nullptr, plain));
  EXPECT_REFUSED("outputs: expected at least one", tuned.launch({"float", 1}, {}, nullptr, plain));
  EXPECT_THAT(runs, IsEmpty());
}

TEST_F(Tuning, AnExceptionOfTheLaunchFunctionComesOutAndLeavesNothing) {
  const auto failing = [&](const Candidate& candidate) {
    launch(candidate);
    if (runs[32] == 3) throw std::out_of_range("mine");
  };
  EXPECT_THROW(tuned_of(family_of(open()))
                   .launch({"float", 1}, {{sum_tensor}, {counter_tensor}}, nullptr, failing),
               std::out_of_range);
  EXPECT_EQ(*sum, 10);
}

TEST_F(Tuning, AFailedDriverCallLeavesNoTraceAndNoChoice) {
  const TunedFamily tuned = tuned_of(family_of(open()));
  for (const char* function :
       {"cuMemAlloc", "cuMemcpyAsync", "cuEventRecord", "cuStreamSynchronize"}) {
    fake::fail_once(function, CUDA_ERROR_UNKNOWN, 2);
    EXPECT_FAILS(JITNEY_ERROR_CUDA, "999", call(tuned)) << function;
    EXPECT_EQ(*sum, 10);
    EXPECT_FALSE(tuned.find({"float", 1}));
  }
}

TEST_F(Tuning, ACallThatChangesNoOutputDecidesNothing) {
  const TunedFamily tuned = tuned_of(family_of(open()));
  std::size_t last = 1;
  const auto idle = [&](const Candidate& candidate) { last = candidate.index; };
  tuned.launch({"float", 1}, {.outputs = {sum_tensor}}, nullptr, idle);
  EXPECT_EQ(last, 0);
  EXPECT_EQ(*sum, 10);
  EXPECT_FALSE(tuned.find({"float", 1}));

  const auto first_is_idle = [&](const Candidate& candidate) {
    if (candidate.index != 0) *sum = 11;
  };
  EXPECT_REFUSED("disagree",
                 tuned.launch({"float", 1}, {.outputs = {sum_tensor}}, nullptr, first_is_idle));

  int calls = 0;
  tuned_of(family_of(open({.strict = JITNEY_SWITCH_ON})))
      .launch({"float", 1}, {.outputs = {Tensor(nullptr, gpu(), kFloat32, {0})}}, nullptr,
              [&](const Candidate&) { ++calls; });
  EXPECT_EQ(calls, 1);
}

TEST_F(Tuning, TheChoiceIsKeptForItsSourcesCandidatesProblemAndModelOfGpu) {
  call(tuned_of(family_of(open())));
  const Runtime later = open();
  EXPECT_FALSE(tunes(tuned_of(family_of(later))));
  EXPECT_EQ(runs[64], 1);
  EXPECT_EQ(parsed(later.statistics())["compiled"].integer(), 0);

  EXPECT_TRUE(tunes(tuned_of(family_of(later)), 2));
  EXPECT_FALSE(tuned_of(family_of(later), {64, 32}).find({"float", 1}));
  EXPECT_FALSE(tuned_of(family_of(later)).find({"int", 1}));
  EXPECT_FALSE(tuned_of(family_of(later, 1)).find({"float", 1}));
  EXPECT_FALSE(tuned_of(family_of(later, 0, kCode + std::string(" "))).find({"float", 1}));
}

TEST_F(Tuning, ADamagedChoiceIsFoundAndTunedAgain) {
  call(tuned_of(family_of(open())));
  const std::string path = choice_path();
  EXPECT_THAT(open().cache_command("ls"), HasSubstr("with T=float, n=1 on Fake GPU 0: threads=64"));
  const auto damage = [&] { std::fstream(path).seekp(200).put('\x7f'); };
  damage();
  EXPECT_TRUE(tunes(tuned_of(family_of(open()))));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("damaged")));
  EXPECT_EQ(parsed(open().cache_command("verify"))["sound"].integer(), 3);
  damage();
  EXPECT_EQ(parsed(open().cache_command("verify"))["damaged"].integer(), 1);
}

TEST_F(Tuning, WithNoCacheTheChoiceStaysInMemory) {
  const Runtime runtime = open({.cache_dir = "none"});
  const TunedFamily tuned = tuned_of(family_of(runtime));
  EXPECT_TRUE(tunes(tuned));
  EXPECT_FALSE(tunes(tuned));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Tuning, OfSeveralProcessesOneTunesAndAllTakeItsChoice) {
  std::deque<Child> children;
  for (const unsigned favourite : {32, 64, 128}) {
    children.emplace_back([&] {
      time_of = [=](unsigned threads, int) { return threads == favourite ? 10 : 20; };
      const int64_t threads = call(tuned_of(family_of(open()), {32, 64, 128}));
      return static_cast<int>(threads) + (runs.size() > 1 ? 1 : 0);
    });
  }
  std::multiset<int> codes;
  for (Child& child : children) codes.insert(child.wait());
  const int chosen = *codes.begin();
  EXPECT_THAT(codes, ElementsAre(chosen, chosen, chosen + 1));
}

TEST_F(Tuning, AProcessThatIsKilledWhileItTunesHoldsUpNoOther) {
  Child killed([&] {
    time_of = [](unsigned, int run) { return run == 2 ? raise(SIGSTOP) : 10; };
    return static_cast<int>(call(tuned_of(family_of(open()))));
  });
  killed.wait_until_stopped();
  Child waiting([&] { return static_cast<int>(call(tuned_of(family_of(open())))); });
  killed.send(SIGKILL);
  EXPECT_EQ(waiting.wait(), 64);
  EXPECT_FALSE(tunes(tuned_of(family_of(open()))));
}

TEST_F(Tuning, StrictModeAndACaptureUseAChoiceButMakeNone) {
  call(tuned_of(family_of(open())));
  const TunedFamily strict = tuned_of(family_of(open({.strict = JITNEY_SWITCH_ON})));
  EXPECT_EQ(call(strict), 64);
  EXPECT_FAILS(JITNEY_ERROR_NOT_CACHED, "once without strict mode", call(strict, 2));

  const TunedFamily tuned = tuned_of(family_of(open()));
  const cuda::Stream stream = cuda::make_stream();
  const cuda::Graph graph = cuda::capture(stream.get(), [&] {
    EXPECT_FAILS(JITNEY_ERROR_NOT_CACHED, "once before the capture", call(tuned, 2, stream.get()));
    call(tuned, 1, stream.get());
  });
  cuda::driver().GraphLaunch(cuda::instantiate(graph.get()).get(), stream.get());
  EXPECT_EQ(*sum, 13);
}

TEST_F(Tuning, ARecordingsExportHoldsTheWinnerAndItsChoiceAndServesWithNoCompiler) {
  const std::string manifest = scratch.path("used.json");
  const std::string bundle = scratch.path("bundle");
  const std::string layer = scratch.path("layer");
  call(tuned_of(family_of(open()), {32, 128}));  // whose choice is not to be shipped
  Runtime runtime = open({.record_path = manifest.c_str()});
  call(tuned_of(family_of(runtime)));
  const std::vector<JsonNode> recorded = parsed(contents_of(manifest))["kernels"].items();
  ASSERT_THAT(recorded, SizeIs(1));
  EXPECT_EQ(recorded[0]["entry"].text(), "add<float, 64>");

  EXPECT_EQ(parsed(runtime.cache_export_only(bundle, {manifest}))["exported"].integer(), 2);
  Runtime empty = open({.cache_dir = layer.c_str()});
  EXPECT_FAILS(JITNEY_ERROR_NOT_CACHED, "such as add<float, 64>",
               empty.cache_export_only(bundle, {manifest}));
  empty.cache_command("import", bundle);
  const Runtime serving = open({.cache_dir = "none",
                                .cache_layers = layer.c_str(),
                                .nvrtc_path = "none",
                                .strict = JITNEY_SWITCH_ON});
  EXPECT_EQ(call(tuned_of(family_of(serving))), 64);
}

TEST_F(Tuning, LineInformationChangesTheKernelButNotTheChoice) {
  call(tuned_of(family_of(open())));
  setenv("JITNEY_LINEINFO", "1", 1);
  const Runtime debugging = open();
  unsetenv("JITNEY_LINEINFO");
  EXPECT_FALSE(tunes(tuned_of(family_of(debugging))));
  EXPECT_EQ(parsed(debugging.statistics())["compiled"].integer(), 1);
}

TEST_F(Tuning, RefusesBadOptionsAndProblems) {
  const KernelFamily family = family_of(open());
  const auto make = [&](const TuningOptions& options) { return TunedFamily(family, options); };
  EXPECT_REFUSED("parameters: expected at least one", make({}));
  EXPECT_REFUSED("candidates: expected 1 to 4096, got 0", make({.parameters = {"threads"}}));
  EXPECT_REFUSED("threads=1 twice", make({{"threads"}, {{1}, {1}}}));
  EXPECT_REFUSED("threads: expected an integer", make({{"threads"}, {{"1>(); //"}}}));
  EXPECT_REFUSED("sizes: expected a name", make({{"threads"}, {{1}}, {"T"}}));
  EXPECT_REFUSED("tolerance", make({{"threads"}, {{1}}, {}, -1}));
  EXPECT_REFUSED("problem: expected 2 values (T, n), got 1", tuned_of(family).find({"float"}));
}

}  // namespace
}  // namespace jitney::testing
