#include "runtime/cuda/pinned.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/cuda/resources.hpp"
#include "runtime/os/process.hpp"

namespace jitney::core::cuda {
namespace {

struct Mapping {
  CUdeviceptr alias = 0;  // of the address asked about; 0 for pageable memory
  CUdeviceptr range_start = 0;
  std::size_t range_size = 0;
};

Mapping mapping_at(CUdeviceptr address) {
  Mapping mapping;
  std::array attributes{CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, attributes.size()> values{&mapping.alias, &mapping.range_start,
                                              &mapping.range_size};
  driver().PointerGetAttributes(attributes.size(), attributes.data(), values.data(), address);
  return mapping;
}

}  // namespace

void* device_alias(const void* host, std::size_t bytes) {
  const CUdeviceptr start = address_of(host);
  CUdeviceptr alias = 0;
  // Engines register a large pool in several ranges, which must then be adjacent on the device too.
  for (std::size_t checked = 0; checked < bytes;) {
    const Mapping mapping = mapping_at(start + checked);
    if (checked == 0) alias = mapping.alias;
    // Where the host's and the device's addresses differ, cuda.h leaves open whose the range is.
    const std::size_t into_range =
        std::min(start + checked - mapping.range_start, mapping.alias - mapping.range_start);
    if (mapping.alias == 0 || mapping.alias != alias + checked ||
        into_range >= mapping.range_size) {
      return nullptr;
    }
    checked += mapping.range_size - into_range;
  }
  return std::bit_cast<void*>(alias);
}

void* pin(void* host, std::size_t bytes) {
  const ProcessLock lock;
  if (device_alias(host, bytes) == nullptr) {
    driver().MemHostRegister(host, bytes,
                             CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  }
  return device_alias(host, bytes);
}

}  // namespace jitney::core::cuda
