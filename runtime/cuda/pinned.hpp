#pragma once

#include <cstddef>

namespace jitney::core::cuda {

/// The address at which kernels in the current context reach `bytes` bytes of host memory, or null
/// if any of them is pageable. Allowed during stream capture.
void* device_alias(const void* host, std::size_t bytes);

/// Likewise, but pins pageable memory for all contexts, until the current one is destroyed.
void* pin(void* host, std::size_t bytes);

}  // namespace jitney::core::cuda
