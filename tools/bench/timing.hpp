#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tools/reference/gpu_array.hpp"
#include "tools/reference/timing.hpp"

namespace jitney::bench {

using reference::host_microseconds;
using reference::median;

inline double gigabytes_per_second(int64_t bytes, double microseconds) {
  return static_cast<double>(bytes) / microseconds / 1e3;
}

/// "41.2 GB/s, 78% of the link".
std::string share_of(std::string_view ceiling_name, double ceiling, int64_t bytes,
                     double microseconds);

/// Times work on the GPU, with a cold L2 cache.
class GpuTimer {
 public:
  explicit GpuTimer(CUstream stream);

  /// Captures `enqueue` as a graph, and returns the median microseconds of its replays: the best
  /// of a few such medians, since other tenants of a host slow its link. `prepare` runs before each
  /// replay.
  double replay(const std::function<void()>& enqueue,
                const std::function<void()>& prepare = {}) const;

  /// GB/s of a large copy from pinned memory to the GPU.
  [[nodiscard]] double link_ceiling() const;
  /// GB/s, read plus written, of a large copy within the GPU.
  [[nodiscard]] double copy_ceiling() const;

 private:
  double measure(const std::function<void()>& enqueue, const std::function<void()>& prepare) const;
  [[nodiscard]] double copy_rate(const reference::Placement& source, int64_t bytes) const;

  CUstream stream_;
  reference::GpuArray<uint8_t> flush_;
  core::cuda::Event start_;
  core::cuda::Event end_;
};

}  // namespace jitney::bench
