#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>

#include "runtime/cuda/device.hpp"

namespace jitney::core::cuda {

/// What every GPU with clusters can run, when all of its SMs are at hand.
inline constexpr unsigned kPortableClusterBlocks = 8;

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

struct LaunchShape {
  Extent grid;  // in blocks
  Extent block;
  Extent cluster;  // 1 x 1 x 1 launches without clusters
  unsigned shared_bytes = 0;
  bool cooperative = false;
  /// The kernel may start before its predecessor ends, and waits for it itself. GPUs without
  /// programmatic dependent launch run the two in order.
  bool dependent = false;
};

/// A kernel loaded for one device. Its code is never unloaded, since a graph may still use it.
class Function {
 public:
  /// Allowed during stream capture. The driver keeps its own copy of `cubin`.
  Function(const Device& device, std::span<const std::byte> cubin, const std::string& symbol);

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] CUkernel handle() const { return kernel_; }

  /// Needs a ContextScope of the device. Locks only to raise the limit on shared memory.
  void launch(const LaunchShape& shape, CUstream stream, void** arguments) const;

  /// The most blocks of this size that a cluster can have on `stream`. A context with a share of
  /// the SMs may have room for few, and during a capture the launch itself would not say so. The
  /// last context's answer is kept, so always give a kernel the same sizes.
  [[nodiscard]] unsigned largest_cluster(unsigned threads, unsigned shared_bytes,
                                         CUstream stream) const;

 private:
  struct alignas(8) ClusterLimit {
    uint32_t context_id;
    uint32_t blocks;  // 0 until the driver has been asked
  };

  void allow_shared_bytes(unsigned bytes) const;

  const Device& device_;
  CUkernel kernel_ = nullptr;
  mutable std::atomic<unsigned> shared_limit_{0};
  mutable std::atomic<ClusterLimit> cluster_limit_{};
  mutable std::mutex shared_limit_mutex_;
};

}  // namespace jitney::core::cuda
