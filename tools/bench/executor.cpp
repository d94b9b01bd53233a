// What a step through the executor costs beside a bare replay, and what fitting a ladder takes.
#include <array>
#include <random>

#include <jitney/executor.hpp>
#include <jitney/kernel.hpp>

#include "runtime/base/format.hpp"
#include "runtime/cuda/function.hpp"
#include "runtime/json/json.hpp"
#include "tools/bench/sections.hpp"
#include "tools/reference/gpu_array.hpp"
#include "tools/reference/timing.hpp"

namespace jitney::bench {
namespace {

using reference::host_microseconds;
using reference::median;

namespace cuda = core::cuda;
using core::formatted;
using reference::GpuArray;

constexpr int kInputs = 6;
constexpr int64_t kMaxBatch = 256;
constexpr int kStepsPerSample = 100;  // few enough that the driver's queue never fills
constexpr int kSamples = 51;

/// A model of empty kernels behind an executor with six int32 inputs.
class EmptyModel {
 public:
  EmptyModel(const Session& session, int kernels, const Ladder& buckets)
      : stream_(session.stream),
        kernels_(kernels),
        kernel_(cuda::current_device(),
                Kernel(session.runtime,
                       {.code = R"(extern "C" __global__ void empty() {})", .entry = "empty"})
                    .cubin(),
                "empty"),
        device_input_(kMaxBatch, {stream_}),
        host_input_(kMaxBatch),
        executor_(session.runtime, options(buckets)) {
    executor_.capture(stream_);
  }

  void enqueue(CUstream stream) const {
    for (int i = 0; i < kernels_; ++i) kernel_.launch({}, stream, nullptr);
  }

  void step(int64_t rows, bool from_host, bool in_two_calls = false) {
    const jitney_tensor input{.data = from_host ? host_input_.data() : device_input_.data(),
                              .device = from_host ? kHost : gpu(),
                              .ndim = 1,
                              .dtype = kInt32,
                              .shape = &rows};
    std::array<const jitney_tensor*, kInputs> inputs{};
    inputs.fill(&input);
    if (in_two_calls) {
      executor_.stage({.tokens = rows}, inputs, stream_);
      executor_.launch(stream_);
    } else {
      executor_.step({.tokens = rows}, inputs, stream_);
    }
  }

  [[nodiscard]] core::JsonNode statistics() const {
    return core::JsonNode::parse(executor_.statistics(), "statistics");
  }

 private:
  ExecutorOptions options(const Ladder& buckets) {
    ExecutorOptions options{.buckets = buckets,
                            .step = [this](const Frame& frame) { enqueue(frame.stream); }};
    for (int i = 0; i < kInputs; ++i) {
      options.inputs.push_back({formatted("input {}", i), kInt32, {kTokens}, pad_with(0)});
    }
    return options;
  }

  CUstream stream_;
  int kernels_;
  cuda::Function kernel_;
  GpuArray<int32_t> device_input_;
  std::vector<int32_t> host_input_;
  Executor executor_;
};

struct StepTimes {
  double host;   // until the call returns
  double total;  // until the GPU is done
};

template <class Step>
StepTimes sample(CUstream stream, int steps, Step step) {
  const double host = host_microseconds([&] {
    for (int i = 0; i < steps; ++i) step(i);
  });
  const double wait = host_microseconds([&] { cuda::driver().StreamSynchronize(stream); });
  return {host / steps, (host + wait) / steps};
}

void report_step_cost(const Session& session, int kernels) {
  EmptyModel model(session, kernels, {kMaxBatch});
  CUstream stream = session.stream;
  const cuda::GraphExec bare =
      cuda::instantiate(cuda::capture(stream, [&] { model.enqueue(stream); }).get());
  const int steps = kernels < 100 ? kStepsPerSample : kStepsPerSample / 10;

  // Each sample has its own bare replay, since a host's speed drifts by more than the difference.
  const auto report = [&](std::string_view name, bool from_host, bool in_two_calls,
                          bool one_size = false) {
    std::vector<double> times;
    std::vector<double> on_host;
    std::vector<double> on_gpu;
    for (int round = 0; round < kSamples; ++round) {
      const StepTimes replay =
          sample(stream, steps, [&](int) { cuda::driver().GraphLaunch(bare.get(), stream); });
      const StepTimes step = sample(stream, steps, [&](int i) {
        model.step(kMaxBatch - (one_size ? 1 : i), from_host, in_two_calls);
      });
      times.push_back(step.host);
      on_host.push_back(step.host - replay.host);
      on_gpu.push_back(step.total - replay.total);
    }
    session.report({formatted("{} kernels, {} {}", kernels, kInputs, name), median(times), "us",
                    formatted("{:+.2f} us against a bare replay; {:+.2f} us on the GPU",
                              median(on_host), median(on_gpu))});
  };
  report("inputs from the GPU", false, false);
  report("inputs from the GPU, as in the last step", false, false, true);
  report("inputs from the host", true, false);
  report("inputs, staged and then launched", false, true);
}

void report_large_input(const Session& session) {
  constexpr int64_t kRows = 576;
  constexpr int64_t kHidden = 4096;
  const GpuArray<uint16_t> embeddings(kRows * kHidden, {session.stream});
  const Tensor input = embeddings.tensor({kRows - 50, kHidden});
  Executor executor(session.runtime,
                    {.inputs = {{"embeddings", kBFloat16, {kTokens, kHidden}, pad_with(0)}},
                     .buckets = {kRows},
                     .step = [](const Frame&) {}});
  executor.capture(session.stream);
  std::vector<double> times(kSamples);
  for (double& time : times) {
    time = sample(session.stream, kStepsPerSample, [&](int) {
             executor.step({.tokens = kRows - 50}, {input}, session.stream);
           }).total;
  }
  session.report({"staging 4.5 MiB on the GPU, warm L2", median(times), "us"});
}

int64_t free_device_bytes() {
  std::size_t available = 0;
  std::size_t total = 0;
  cuda::driver().MemGetInfo(&available, &total);
  return static_cast<int64_t>(available);
}

void report_memory(const Session& session) {
  const Ladder ladder = decode_ladder(kMaxBatch);
  EmptyModel model(session, 8, ladder);
  std::mt19937 random(1);
  const auto queue_steps = [&](int count) {
    sample(session.stream, count,
           [&](int i) { model.step(random() % (kMaxBatch + 1), i % 2 == 0); });
  };
  queue_steps(1000);
  const int64_t before = free_device_bytes();
  queue_steps(10'000);
  session.report({"GPU memory taken by 10,000 queued steps",
                  static_cast<double>(before - free_device_bytes()), "bytes"});

  const core::JsonNode statistics = model.statistics();
  session.report(
      {formatted("static inputs of {} buckets", ladder.size()), statistics["static_bytes"].number(),
       "bytes",
       formatted("the top bucket's inputs are {} bytes", kInputs * kMaxBatch * sizeof(int32_t))});
  session.report({"warm-up and capture of a bucket, 8 kernels",
                  statistics["capture_ms"].number() / statistics["graphs"].number(), "ms"});
}

}  // namespace

void executor(const Session& session) {
  report_step_cost(session, 8);
  report_step_cost(session, 500);
  report_large_input(session);
  report_memory(session);
}

void ladder_fit(const Session& session) {
  constexpr int64_t kLargest = 16384;
  std::mt19937 random(1);
  std::vector<int64_t> sizes;
  for (int64_t size = 1; size <= kLargest; ++size)
    sizes.insert(sizes.end(), 1 + random() % 8, size);
  std::vector<double> times(3);
  for (double& time : times) time = host_microseconds([&] { fitted_ladder(sizes, 64); });
  session.report({"64 rungs for every size up to 16,384", median(times) / 1000, "ms"});
}

}  // namespace jitney::bench
