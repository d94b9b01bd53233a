// Stand-ins for a model's kernels, which run on a GPU and on the fake driver alike.
#pragma once

#include <cstdint>

#include <jitney/runtime.hpp>

#include "tests/support/fake_driver.hpp"

namespace jitney::testing {

/// to[slots[i]] = from[i] + add, for all i < count. Without `slots`, to[i].
struct Scatter {
  const int32_t* from;
  const int32_t* slots;
  int32_t* to;
  int32_t count;
  int32_t add;
};

/// Launched as the built-in kernels are, with programmatic dependent launch.
void scatter(const Runtime& runtime, Scatter params, CUstream stream);

/// Adds 1 to `*counter`, if `*real_rows` is not 0.
void count_real_step(const Runtime& runtime, const int32_t* real_rows, int32_t* counter,
                     CUstream stream);

/// Keeps a GPU's stream busy for about 0.2 s.
void spin(const Runtime& runtime, CUstream stream);

/// The fake driver's hook: runs the source of the kernels above, or of the staging kernel.
void run_on_host(const fake::KernelLaunch& launch);

}  // namespace jitney::testing
