// Owners of driver objects. Creating one needs a ContextScope.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "runtime/cuda/driver.hpp"

namespace jitney::core::cuda {

template <auto Destroy>
struct Deleter {
  template <class Handle>
  void operator()(Handle handle) const {
    (driver().*Destroy).unchecked(handle);
  }
};

struct DeviceMemoryDeleter {
  void operator()(std::byte* memory) const;
};

using Stream = std::unique_ptr<CUstream_st, Deleter<&Driver::StreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Deleter<&Driver::EventDestroy>>;
using Graph = std::unique_ptr<CUgraph_st, Deleter<&Driver::GraphDestroy>>;
using GraphExec = std::unique_ptr<CUgraphExec_st, Deleter<&Driver::GraphExecDestroy>>;
using DeviceMemory = std::unique_ptr<std::byte, DeviceMemoryDeleter>;
using PinnedMemory = std::unique_ptr<std::byte, Deleter<&Driver::MemFreeHost>>;

inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

/// A stream that does not synchronise with the legacy default stream.
Stream make_stream();
Event make_event(unsigned flags = CU_EVENT_DISABLE_TIMING);
DeviceMemory allocate_device(std::size_t bytes);
/// Host memory that kernels can address.
PinnedMemory allocate_pinned(std::size_t bytes);

/// Copies between any two kinds of memory, in stream order.
void copy_async(void* to, const void* from, std::size_t bytes, CUstream stream);

/// Also true for the legacy stream beside a capture, which cannot be asked.
bool is_capturing(CUstream stream);

/// Captures what `enqueue` puts on `stream`, in thread-local mode. The capture ends on every path,
/// and the first error is the one thrown.
Graph capture(CUstream stream, const std::function<void()>& enqueue);
GraphExec instantiate(CUgraph graph);

}  // namespace jitney::core::cuda
