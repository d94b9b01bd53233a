#include "tests/graph/toy_kernels.hpp"

#include <array>
#include <stdexcept>

#include "runtime/capi/handles.hpp"

// None of these kernels has a barrier, so the host can run their threads one after another.
#define __global__ static
#define __grid_constant__
#define __launch_bounds__(threads)

namespace {
jitney::core::cuda::Extent blockIdx;
jitney::core::cuda::Extent threadIdx;
void wait_for_predecessor() {}
}  // namespace

#include "kernels/stage/stage.cuh"

#define CODE_AND_TEXT(text, ...) \
  __VA_ARGS__                    \
  constexpr std::string_view text = #__VA_ARGS__;

// clang-format off
CODE_AND_TEXT(kSharedSource,
namespace jitney::kernels {

__global__ void scatter(const int* from, const int* slots, int* to, int count, int add) {
  wait_for_predecessor();
  const int i = blockIdx.x * 32 + threadIdx.x;
  if (i < count) to[slots != nullptr ? slots[i] : i] = from[i] + add;
}

__global__ void count_real_step(const int* real_rows, int* counter) {
  wait_for_predecessor();
  if (*real_rows != 0) ++*counter;
}

})
// clang-format on

namespace jitney::testing {
  namespace {

  constexpr std::string_view kGpuSource = R"(
__device__ void wait_for_predecessor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#include "shared.cuh"

namespace jitney::kernels {
__global__ void spin() {
  for (int i = 0; i < 200; ++i) __nanosleep(1000000);
}
})";

  std::span<const core::EmbeddedFile> sources() {
    static constexpr std::array<core::EmbeddedFile, 2> kFiles{
        {{"toy.cuh", kGpuSource}, {"shared.cuh", kSharedSource}}};
    return kFiles;
  }

  constexpr core::Op kScatter{.name = "scatter", .header = "toy.cuh", .sources = sources};
  constexpr core::Op kCount{.name = "count_real_step", .header = "toy.cuh", .sources = sources};
  constexpr core::Op kSpin{.name = "spin", .header = "toy.cuh", .sources = sources};

  template <class... Args>
  void launch(const Runtime& runtime, const core::Op& op, core::cuda::LaunchShape shape,
              CUstream stream, Args... args) {
    std::array<void*, sizeof...(Args)> arguments{&args...};
    core::unwrap(runtime.get())
        .op_function(op, {}, core::cuda::device(0))
        .launch(shape, stream, arguments.data());
  }

  template <class... Args>
  void run_threads(void (*kernel)(Args...), const fake::KernelLaunch& launch) {
    for (blockIdx.x = 0; blockIdx.x < launch.shape.grid.x; ++blockIdx.x) {
      for (threadIdx.x = 0; threadIdx.x < launch.shape.block.x; ++threadIdx.x) {
        [&]<std::size_t... Position>(std::index_sequence<Position...>) {
          kernel(*static_cast<Args*>(launch.arguments[Position])...);
        }(std::index_sequence_for<Args...>{});
      }
    }
  }

  }  // namespace

  void scatter(const Runtime& runtime, Scatter params, CUstream stream) {
    launch(runtime, kScatter, {.grid = {params.count / 32U + 1}, .block = {32}, .dependent = true},
           stream, params.from, params.slots, params.to, params.count, params.add);
  }

  void count_real_step(const Runtime& runtime, const int32_t* real_rows, int32_t* counter,
                       CUstream stream) {
    launch(runtime, kCount, {.dependent = true}, stream, real_rows, counter);
  }

  void spin(const Runtime& runtime, CUstream stream) {
    launch(runtime, kSpin, {}, stream);
  }

  void run_on_host(const fake::KernelLaunch& launch) {
    const auto is = [&](std::string_view name) { return launch.symbol.find(name) != name.npos; };
    if (is("stage")) return run_threads(kernels::stage, launch);
    if (is("scatter")) return run_threads(kernels::scatter, launch);
    if (is("count_real_step")) return run_threads(kernels::count_real_step, launch);
    throw std::logic_error("no host code for " + std::string(launch.symbol));
  }

}  // namespace jitney::testing
