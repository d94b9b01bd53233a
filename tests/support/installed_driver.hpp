// Functions of the real driver that engines call, and the library never does.
#pragma once

#include <dlfcn.h>

#include "runtime/cuda/driver.hpp"

namespace jitney::testing {

template <class Pointer>
core::cuda::DriverFunction<Pointer> installed_function(const char* name, int version) {
  const auto get_address = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  void* address = nullptr;
  get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  if (address == nullptr) core::cuda::fail_call(name, CUDA_ERROR_NOT_FOUND);
  return {name, reinterpret_cast<Pointer>(address)};
}

/// As in `INSTALLED(EventQuery, 2000)(event)`, which throws on failure.
#define INSTALLED(name, version) \
  ::jitney::testing::installed_function<PFN_cu##name##_v##version>("cu" #name, version)

}  // namespace jitney::testing
