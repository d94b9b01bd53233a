// The family behind the C ABI's handle.
#pragma once

#include <span>
#include <vector>

#include "runtime/capi/kernel_options.hpp"
#include "runtime/jit/family.hpp"
#include "runtime/jit/value_table.hpp"

namespace jitney::core {

/// The table's kernel for these values, which on first need is started and added.
jitney_kernel* kernel_in(ValueTable<jitney_kernel>& kernels, const Family& family,
                         std::span<const jitney_value> values, Purpose purpose);

}  // namespace jitney::core

struct jitney_family {
  jitney::core::Family family;
  std::vector<const char*> names{};
  jitney::core::ValueTable<jitney_kernel> kernels{};
};
