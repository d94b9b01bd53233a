#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/jit/build.hpp"
#include "runtime/jit/runtime.hpp"

namespace jitney::core {

/// What a jitney_kernel is: builds in the background, and then the first of them on one device.
class Kernel {
 public:
  /// `device` may be null if the specs name their target.
  Kernel(std::shared_ptr<Runtime> runtime, const std::vector<KernelSpec>& specs,
         const cuda::Device* device);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  [[nodiscard]] bool poll() const;

  /// Also loads the kernel, if it has a device.
  const Artifact& wait();

  [[nodiscard]] Json info();

  /// After the first call this allocates and locks nothing.
  void launch(const cuda::LaunchShape& shape, std::span<const void* const> arguments,
              const std::size_t* sizes, CUstream stream);

 private:
  struct Loaded;
  const Loaded& load(const cuda::Device& device);

  std::shared_ptr<Runtime> runtime_;
  std::vector<std::shared_ptr<Build>> builds_;
  const cuda::Device* device_;
  std::atomic<const Loaded*> loaded_{nullptr};  // owned
};

}  // namespace jitney::core
