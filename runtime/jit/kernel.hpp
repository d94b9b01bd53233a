#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cuda/variable.hpp"
#include "runtime/jit/launcher.hpp"
#include "runtime/jit/module.hpp"

namespace jitney::core {

/// What a jitney_kernel is: one entry of a module.
class Kernel {
 public:
  /// `names` are the module's entries as the user wrote them, which in a family are patterns.
  Kernel(std::shared_ptr<Module> module, std::vector<std::string> names)
      : module_(std::move(module)), names_(std::move(names)) {}
  /// The sibling of `other` that has this name.
  Kernel(const Kernel& other, std::string_view name);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel() { delete launcher_.load(); }

  [[nodiscard]] bool poll() const { return module_->poll(); }
  void hurry() const { module_->hurry(); }

  /// Also loads the kernel, if it has a device.
  const Artifact& wait();

  [[nodiscard]] Json info();

  /// Loads the kernel if need be, and after that is one read.
  const Launcher& launcher() {
    const Launcher* loaded = launcher_.load(std::memory_order_acquire);
    return loaded != nullptr ? *loaded : load();
  }

  /// One of the module's variables, which it loads if need be.
  [[nodiscard]] cuda::Variable variable_named(std::string_view name) const;

  /// Gives its variables the values of those of another load of the same code.
  void copy_variables_of(const Kernel& twin, CUstream stream) const;

 private:
  const Launcher& load();
  [[nodiscard]] std::string symbol() const { return module_->wait().symbols().at(position_); }

  std::shared_ptr<Module> module_;
  std::vector<std::string> names_;
  std::size_t position_ = 0;
  std::atomic<const Launcher*> launcher_{nullptr};  // owned
};

}  // namespace jitney::core
