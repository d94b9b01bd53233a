// A CUDA driver for machines without a GPU. Its memory is host memory, its streams and graphs run
// their work on the calling thread, and a hook stands in for kernels. It keeps the real driver's
// rules on contexts, launch limits and stream capture. All of it is thread-safe.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cuda/function.hpp"

namespace jitney::testing::fake {

struct DeviceModel {
  int capability = 90;
  int sm_count = 132;
  int max_shared_bytes = 232448;
  unsigned max_cluster_blocks = 8;
};

/// Replaces the driver for the rest of the process, before its first use. Later calls do nothing.
void install(std::vector<DeviceModel> devices = {DeviceModel{}});
bool installed();

/// What cuDriverGetVersion gives from now on; 13000 at first.
void set_driver_version(int version);

struct KernelLaunch {
  std::string_view symbol;  // mangled
  core::cuda::LaunchShape shape;
  void** arguments;  // one pointer for each parameter
};

using KernelHook = std::function<void(const KernelLaunch&)>;

/// `hook` is called for every kernel as it executes, directly or in a replay. Returns the last one.
KernelHook on_kernel(KernelHook hook);

/// What this driver keeps in a CUtensorMap: the call's own arguments, innermost axis first.
struct TensorMap {
  void* address;
  std::array<uint64_t, 5> sizes;
  std::array<uint64_t, 4> stride_bytes;
  std::array<uint32_t, 5> box;
  CUtensorMapDataType type;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  uint64_t rank;
  uint64_t unused;
};

/// Runs `work` in stream order as a kernel would, or captures it.
void enqueue(CUstream stream, std::function<void()> work);

/// From its first call on, events read a clock that only this moves. Call it as a kernel runs.
void pass_time(double microseconds);

/// A stalled stream keeps its work queued, and runs only as much as the host waits for.
void stall(CUstream stream);
void stall_all_but(CUstream stream);
void resume(CUstream stream);

/// The names of the calls since the last take_calls(), as in "cuGraphLaunch".
std::vector<std::string_view> take_calls();

/// Makes one call of `function` fail, after `skip` that succeed. An empty name stands for any
/// function but those that release something, whose failure no caller can act on.
void fail_once(std::string function, CUresult result, int skip = 0);
/// Makes every call fail, as the real driver does after a fault in a kernel.
void fail_always(CUresult result);
/// Returns whether the failure that fail_once() arranged was still to come.
bool stop_failing();

/// What has been created and not yet destroyed.
struct Resources {
  std::size_t device_bytes = 0;
  std::size_t pinned_bytes = 0;
  int streams = 0;
  int events = 0;
  int graphs = 0;
  int graph_execs = 0;
  int captures = 0;

  bool operator==(const Resources&) const = default;
};

Resources live_resources();

}  // namespace jitney::testing::fake
