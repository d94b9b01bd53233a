#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <jitney/family.h>

#include "runtime/jit/module.hpp"

namespace jitney::core {

bool is_identifier(std::string_view word);

/// The value as it goes into a pattern. Refuses a name that could add code.
std::string code_of(const std::string& parameter, const jitney_value& value);

/// A source that has been read, with entries and defines that are patterns.
class Family {
 public:
  /// `device` may be null if the spec names its target.
  Family(std::shared_ptr<Runtime> runtime, KernelSpec patterns, const cuda::Device* device);

  [[nodiscard]] const std::vector<std::string>& parameters() const { return parameters_; }
  [[nodiscard]] std::vector<std::string> entries() const { return patterns_.entries(); }
  [[nodiscard]] Runtime& runtime() const { return *runtime_; }
  [[nodiscard]] const cuda::Device* device() const { return device_; }

  /// Checks the values, and fills them in.
  [[nodiscard]] KernelSpec spec_of(std::span<const jitney_value> values) const;

  /// Starts the module that the values stand for.
  [[nodiscard]] std::shared_ptr<Module> specialise(std::span<const jitney_value> values,
                                                   Purpose purpose) const;

 private:
  void add_parameters(std::string_view argument, const std::string& pattern);

  std::shared_ptr<Runtime> runtime_;
  KernelSpec patterns_;
  const cuda::Device* device_;
  std::vector<std::string> parameters_;
};

}  // namespace jitney::core
