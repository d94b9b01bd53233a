#pragma once

#include <cstddef>

namespace jitney::core::cuda {

/// The address at which kernels in the current context reach `bytes` bytes of host memory, or null
/// if any of them is pageable. Allowed during stream capture.
void* device_alias(const void* host, std::size_t bytes);

}  // namespace jitney::core::cuda
