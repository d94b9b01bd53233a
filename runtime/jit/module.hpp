#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/jit/build.hpp"
#include "runtime/jit/runtime.hpp"

namespace jitney::core {

/// The code and the variables that a kernel and its siblings share: builds in the background, and
/// then the first of them on one device.
class Module {
 public:
  /// Starts the builds. `device` may be null if the specs name their target.
  Module(std::shared_ptr<Runtime> runtime, const std::vector<KernelSpec>& specs,
         const cuda::Device* device);

  /// For code that was built elsewhere.
  Module(std::shared_ptr<Runtime> runtime, std::string cubin, std::vector<std::string> entries,
         const cuda::Device* device);

  [[nodiscard]] bool is_given() const { return given_.has_value(); }
  [[nodiscard]] const std::vector<std::string>& entries() const { return entries_; }

  /// Null until the first load, unless one was named.
  [[nodiscard]] const cuda::Device* device() const;

  [[nodiscard]] bool poll() const;
  /// Does on a new thread the work that wait() would do on this one.
  void hurry() const;
  const Artifact& wait() const;

  /// Waits, and loads an entry. A module with no device takes the current one.
  const cuda::Function& load(std::size_t position);

  /// The loaded code that holds this module's variable of that symbol.
  const cuda::Function& home_of(const std::string& variable);

 private:
  [[nodiscard]] const cuda::Function& load_first(const cuda::Device& device) const;

  std::shared_ptr<Runtime> runtime_;
  std::vector<std::string> entries_;
  std::vector<std::shared_ptr<Build>> builds_;
  std::optional<Artifact> given_;
  bool is_in_family_ = false;
  const cuda::Device* device_;  // the one that was named
  std::atomic<const cuda::Function*> first_{nullptr};
  std::atomic<const cuda::Function*> own_copy_{nullptr};
};

}  // namespace jitney::core
