#include "runtime/cuda/driver.hpp"

#include <dlfcn.h>

#include <atomic>

#include "runtime/base/error.hpp"

namespace jitney::core::cuda {
namespace {

std::atomic<const Driver*> active_driver{nullptr};

std::string result_text(const Driver& table, CUresult result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (table.GetErrorName.unchecked(result, &name) != CUDA_SUCCESS ||
      table.GetErrorString.unchecked(result, &meaning) != CUDA_SUCCESS) {
    return formatted("CUDA error {}", static_cast<int>(result));
  }
  return formatted("{} ({}): {}", name, static_cast<int>(result), meaning);
}

void expect_recent_driver(void* library) {
  const auto get_version =
      reinterpret_cast<PFN_cuDriverGetVersion_v2020>(dlsym(library, "cuDriverGetVersion"));
  int version = 0;
  if (get_version == nullptr || get_version(&version) != CUDA_SUCCESS) {
    fail(JITNEY_ERROR_UNAVAILABLE, "libcuda.so.1 is a stub, not an NVIDIA driver");
  }
  if (version < kMinDriverVersion) {
    fail(JITNEY_ERROR_UNAVAILABLE, "the NVIDIA driver supports CUDA {}.{}, and 12.4 is the minimum",
         version / 1000, version % 1000 / 10);
  }
}

template <class Pointer>
void resolve(PFN_cuGetProcAddress_v12000 get_address, int version,
             DriverFunction<Pointer>& function) {
  void* address = nullptr;
  // A missing symbol comes back as success with a null address.
  if (get_address == nullptr ||
      get_address(function.name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) !=
          CUDA_SUCCESS ||
      address == nullptr) {
    fail(JITNEY_ERROR_UNAVAILABLE, "the NVIDIA driver has no {}", function.name);
  }
  function.unchecked = reinterpret_cast<Pointer>(address);
}

Driver open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(JITNEY_ERROR_UNAVAILABLE, "no NVIDIA driver: {}", dlerror());
  expect_recent_driver(library);

  const auto get_address =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
  Driver table;
#define JITNEY_RESOLVE(name, version) resolve(get_address, version, table.name);
  JITNEY_DRIVER_FUNCTIONS(JITNEY_RESOLVE)
#undef JITNEY_RESOLVE

  if (const CUresult result = table.Init.unchecked(0); result != CUDA_SUCCESS) {
    fail(JITNEY_ERROR_UNAVAILABLE, "no usable GPU: cuInit gave {}", result_text(table, result));
  }
  return table;
}

}  // namespace

const Driver& driver() {
  if (const Driver* table = active_driver.load(std::memory_order_acquire)) [[likely]] {
    return *table;
  }
  static const Driver installed = open_driver();
  active_driver.store(&installed, std::memory_order_release);
  return installed;
}

void substitute_driver(const Driver& table) {
  active_driver.store(&table, std::memory_order_release);
}

std::string result_text(CUresult result) {
  return result_text(driver(), result);
}

void fail_call(const char* function, CUresult result) {
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? JITNEY_ERROR_OUT_OF_MEMORY : JITNEY_ERROR_CUDA,
       "{} gave {}", function, result_text(result));
}

}  // namespace jitney::core::cuda
