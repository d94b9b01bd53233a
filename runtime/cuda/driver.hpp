// The CUDA driver, opened on first need.
#pragma once

#include <string>

#include <cuda.h>
#include <cudaTypedefs.h>

#include "runtime/cuda/driver_functions.hpp"

namespace jitney::core::cuda {

/// The oldest driver that has every function in the table, as cuDriverGetVersion counts.
inline constexpr int kMinDriverVersion = 12040;

/// "CUDA_ERROR_INVALID_VALUE (1): invalid argument".
std::string result_text(CUresult result);

[[noreturn]] void fail_call(const char* function, CUresult result);

template <class Pointer>
struct DriverFunction;

/// Calling it throws on failure. `unchecked` is for destructors and for results that are expected.
template <class... Args>
struct DriverFunction<CUresult (*)(Args...)> {
  void operator()(Args... args) const {
    const CUresult result = unchecked(args...);
    if (result != CUDA_SUCCESS) [[unlikely]] {
      fail_call(name, result);
    }
  }

  const char* name;
  CUresult (*unchecked)(Args...) = nullptr;
};

struct Driver {
#define JITNEY_DECLARE(name, version) DriverFunction<PFN_cu##name##_v##version> name{"cu" #name};
  JITNEY_DRIVER_FUNCTIONS(JITNEY_DECLARE)
#undef JITNEY_DECLARE
};

/// The initialised driver. Fails with JITNEY_ERROR_UNAVAILABLE, and the reason, where there is
/// none.
const Driver& driver();

/// Makes driver() return `table`, which must outlive its use. Tests call it before all else.
void substitute_driver(const Driver& table);

}  // namespace jitney::core::cuda
