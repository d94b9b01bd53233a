#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <jitney/kernel.h>

#include "runtime/cuda/function.hpp"

namespace jitney::core {

/// Checks the launches of a loaded kernel, and makes them. Those that pass allocate and lock
/// nothing.
class Launcher {
 public:
  using Arguments = std::span<const void* const>;

  /// Needs a ContextScope of the function's device. `signature` is a symbol with its parameters.
  Launcher(const cuda::Function& function, std::string name, const std::string& signature);

  [[nodiscard]] const cuda::Function& function() const { return function_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::span<const jitney_type> parameters() const { return parameters_; }

  /// For arguments that are only bytes.
  void launch(const cuda::LaunchShape& shape, Arguments arguments, const std::size_t* sizes,
              CUstream stream) const;

  /// Converts each argument to its parameter's type, or refuses it.
  void launch(const cuda::LaunchShape& shape, Arguments arguments, const jitney_type* types,
              CUstream stream) const;

  [[nodiscard]] cuda::Occupancy occupancy(cuda::LaunchShape shape) const;

 private:
  void check_arguments(Arguments arguments) const;
  void check_size(std::size_t position, std::size_t size) const;
  void check_block(cuda::Extent block) const;
  /// Returns the cluster that the launch will have. Needs a ContextScope.
  cuda::Extent check_cluster(cuda::LaunchShape shape, CUstream stream) const;
  void enqueue(const cuda::LaunchShape& shape, Arguments arguments, CUstream stream) const;

  const cuda::Function& function_;
  std::string name_;
  std::vector<jitney_type> parameters_;
  int max_threads_;
  cuda::Extent declared_cluster_;  // by __cluster_dims__
  mutable std::atomic<unsigned> allowed_cluster_blocks_{cuda::kPortableClusterBlocks};
};

/// While it lives, `inspect` sees each launch that this thread is about to make, and may throw.
class LaunchWatcher {
 public:
  using Inspect = std::function<void(const Launcher&, Launcher::Arguments, CUstream)>;

  explicit LaunchWatcher(Inspect inspect);
  LaunchWatcher(const LaunchWatcher&) = delete;
  LaunchWatcher& operator=(const LaunchWatcher&) = delete;
  ~LaunchWatcher();

 private:
  Inspect inspect_;
  const Inspect* outer_;
};

}  // namespace jitney::core
