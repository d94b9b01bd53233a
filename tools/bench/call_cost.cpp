// What a warm call through the C ABI costs the host, beside the driver's own launch.
#include <array>

#include <jitney/family.hpp>
#include <jitney/ops.hpp>

#include "runtime/base/format.hpp"
#include "runtime/cuda/function.hpp"
#include "tools/bench/sections.hpp"
#include "tools/reference/gpu_array.hpp"
#include "tools/reference/timing.hpp"

namespace jitney::bench {
namespace {

using reference::host_microseconds;
using reference::median;

namespace cuda = core::cuda;
using reference::GpuArray;

constexpr int kCallsPerSample = 200;  // few enough that the driver's queue never fills
constexpr int kSamples = 101;

class CallTimer {
 public:
  explicit CallTimer(const Session& session) : session_(session) {
    const Kernel empty(session.runtime,
                       {.code = "extern \"C\" __global__ void empty(long) {}", .entry = "empty"});
    const cuda::Function loaded(cuda::current_device(), empty.cubin(), "empty");
    cuda::driver().KernelGetFunction(&empty_, loaded.handle());
  }

  /// Alternates with the bare launch, since a host's speed drifts by more than the difference.
  template <class Call>
  void report(const std::string& name, Call call) const {
    int64_t argument = 0;
    std::array<void*, 1> arguments{&argument};
    const auto launch = cuda::driver().LaunchKernel;
    std::vector<double> times;
    std::vector<double> extras;
    for (int i = 0; i < kSamples; ++i) {
      const double bare = sample([&] {
        launch(empty_, 1, 1, 1, 128, 1, 1, 0, session_.stream, arguments.data(), nullptr);
      });
      extras.push_back(times.emplace_back(sample(call)) - bare);
    }
    session_.report({name, median(times), "us",
                     core::formatted("{:+.2f} us against a bare cuLaunchKernel", median(extras))});
  }

 private:
  template <class Call>
  [[nodiscard]] double sample(Call call) const {
    cuda::driver().StreamSynchronize(session_.stream);
    const double total = host_microseconds([&] {
      for (int i = 0; i < kCallsPerSample; ++i) call();
    });
    return total / kCallsPerSample;
  }

  const Session& session_;
  CUfunction empty_ = nullptr;
};

void own_kernels(const Session& session, const CallTimer& timer) {
  constexpr int kSizes = 8;
  const KernelFamily family(
      session.runtime,
      {.code = "template <class T, int M, int N> __global__ void k(T*, T*, T, int) {}",
       .entry = "k<{T}, {M}, {N}>"});
  std::vector<std::array<jitney_value, 3>> keys;
  keys.reserve(kSizes * kSizes);
  for (int i = 0; i < kSizes * kSizes; ++i) {
    keys.push_back({{{.name = "float"}, {16 << i / kSizes}, {16 << i % kSizes}}});
    std::ignore = family.find(keys.back());
  }
  for (const auto& key : keys) family.find(key).wait();

  std::vector<double> samples(kSamples);
  for (double& sample : samples) {
    sample = host_microseconds([&] {
      jitney_kernel* kernel = nullptr;
      for (const auto& key : keys)
        jitney_family_find(family.get(), key.data(), key.size(), &kernel);
    });
  }
  session.report({"jitney_family_find", median(samples) / std::ssize(keys), "us",
                  "by a name and two integers, among 64 kernels"});

  float* const nowhere = nullptr;
  timer.report("a family's find and launch", [&] {
    family("float", 128, 64)
        .launch({.grid = {1}, .block = {128}}, session.stream, nowhere, nowhere, 2, 1L);
  });
}

}  // namespace

void call_cost(const Session& session) {
  const CallTimer timer(session);
  own_kernels(session, timer);
  const GpuArray<uint8_t> memory(16 << 20, {session.stream});
  const GpuArray<uint8_t> pinned(1 << 20, {.stream = session.stream, .pinned = true});
  memory.bytes().fill(0);
  int64_t used = 0;
  const auto zeros = [&](jitney_dtype dtype, std::initializer_list<int64_t> shape) {
    return Tensor(memory.data() + (used++ << 20), memory.bytes().device(), dtype, shape);
  };

  const Tensor key = zeros(kBFloat16, {1, 128});
  const Tensor cache = zeros(kUInt8, {1, 132 * 64});
  const Tensor index = zeros(kInt64, {1});
  timer.report("store_index_k", [&] {
    store_index_k(session.runtime,
                  {.key = key, .index_k_with_scale = cache, .out_cache_loc = index},
                  session.stream);
  });

  const std::array load{zeros(kInt32, {1, 2048}), zeros(kInt32, {1, 2048}),
                        zeros(kInt32, {1, 4096}), zeros(kInt32, {1, 4097}),
                        zeros(kInt16, {1, 4096}), zeros(kInt64, {1, 32768}),
                        pinned.tensor(),          zeros(kUInt8, {1024, 656})};
  timer.report("hisparse_load", [&] {
    hisparse_load(session.runtime,
                  {.top_k_tokens = load[0],
                   .top_k_device_locs = load[1],
                   .req_pool_indices = index,
                   .seq_lens = index,
                   .device_buffer_tokens = load[2],
                   .device_buffer_locs = load[3],
                   .lru_slots = load[4],
                   .host_cache_locs = load[5],
                   .host_cache = load[6],
                   .device_buffer = load[7],
                   .item_size_bytes = 656},
                  session.stream);
  });
  cuda::driver().StreamSynchronize(session.stream);
}

}  // namespace jitney::bench
