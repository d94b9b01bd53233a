#include "tests/graph/toy_kernels.hpp"

#include <array>
#include <stdexcept>

#include "kernels/host/catalog.hpp"
#include "kernels/stage/stage.cuh"
#include "runtime/capi/handles.hpp"
#include "tests/emulator/machine.hpp"
#include "tests/graph/toy_kernels.cuh"

namespace jitney::testing {
namespace {

constexpr core::EmbeddedFile kToySource{
    "toy_kernels.cuh",
#include "toy_kernels.inc"
};

std::span<const core::EmbeddedFile> sources() {
  static const std::vector<core::EmbeddedFile> files = [] {
    std::vector all(core::kernel_sources().begin(), core::kernel_sources().end());
    all.push_back(kToySource);
    return all;
  }();
  return files;
}

constexpr core::Op kScatter{.name = "scatter", .header = kToySource.path, .sources = sources};
constexpr core::Op kCount{.name = "count_real_step", .header = kToySource.path, .sources = sources};
constexpr core::Op kSpin{.name = "spin", .header = kToySource.path, .sources = sources};

template <class... Args>
void launch(const Runtime& runtime, const core::Op& op, core::cuda::LaunchShape shape,
            CUstream stream, Args... args) {
  std::array<void*, sizeof...(Args)> arguments{&args...};
  core::unwrap(runtime.get())
      .op_function(op, {}, core::cuda::device(0))
      .launch(shape, stream, arguments.data());
}

template <class... Args>
void emulate(void (*kernel)(Args...), const fake::KernelLaunch& launch) {
  static uint64_t seed = 0;
  emulator::run_grid(launch.shape, ++seed, /*may_let_next_start=*/true, [&] {
    [&]<std::size_t... Position>(std::index_sequence<Position...>) {
      kernel(*static_cast<Args*>(launch.arguments[Position])...);
    }(std::index_sequence_for<Args...>{});
  });
}

}  // namespace

void scatter(const Runtime& runtime, Scatter params, CUstream stream) {
  launch(runtime, kScatter, {.grid = {params.count / 32U + 1}, .block = {32}, .dependent = true},
         stream, params.from, params.slots, params.to, params.count, params.add);
}

void count_real_step(const Runtime& runtime, const int32_t* real_rows, int32_t* counter,
                     CUstream stream) {
  launch(runtime, kCount, {.block = {32}, .dependent = true}, stream, real_rows, counter);
}

void spin(const Runtime& runtime, CUstream stream) {
  launch(runtime, kSpin, {}, stream);
}

void run_on_host(const fake::KernelLaunch& launch) {
  const auto is = [&](std::string_view name) { return launch.symbol.find(name) != name.npos; };
  if (is("stage")) return emulate(kernels::stage, launch);
  if (is("scatter")) return emulate(kernels::scatter, launch);
  if (is("count_real_step")) return emulate(kernels::count_real_step, launch);
  throw std::logic_error("no host code for " + std::string(launch.symbol));
}

}  // namespace jitney::testing
