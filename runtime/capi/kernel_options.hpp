// Reads the options that kernels and families share.
#pragma once

#include <memory>
#include <vector>

#include <jitney/kernel.h>

#include "runtime/jit/kernel.hpp"

struct jitney_kernel : jitney::core::Kernel {
  using Kernel::Kernel;
};

namespace jitney::core {

std::vector<std::string> strings_of(const char* const* items, std::size_t count,
                                    std::string_view name);

/// One for a source, and one or more for an op.
std::vector<KernelSpec> specs_of(const jitney_kernel_options& options);

/// Null where the first launch is to decide.
const cuda::Device* device_of(const jitney_kernel_options& options);

std::shared_ptr<Module> module_of(std::shared_ptr<Runtime> runtime,
                                  const jitney_kernel_options& options);

}  // namespace jitney::core
