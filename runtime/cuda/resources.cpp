#include "runtime/cuda/resources.hpp"

#include <algorithm>
#include <bit>

namespace jitney::core::cuda {

void DeviceMemoryDeleter::operator()(std::byte* memory) const {
  driver().MemFree.unchecked(address_of(memory));
}

Stream make_stream() {
  CUstream stream = nullptr;
  driver().StreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  return Stream(stream);
}

Event make_event(unsigned flags) {
  CUevent event = nullptr;
  driver().EventCreate(&event, flags);
  return Event(event);
}

DeviceMemory allocate_device(std::size_t bytes) {
  CUdeviceptr address = 0;
  driver().MemAlloc(&address, std::max<std::size_t>(bytes, 1));  // the driver refuses 0
  return DeviceMemory(std::bit_cast<std::byte*>(address));
}

PinnedMemory allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  driver().MemHostAlloc(&memory, std::max<std::size_t>(bytes, 1),
                        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  return PinnedMemory(static_cast<std::byte*>(memory));
}

void copy_async(void* to, const void* from, std::size_t bytes, CUstream stream) {
  if (bytes != 0) driver().MemcpyAsync(address_of(to), address_of(from), bytes, stream);
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = driver().StreamIsCapturing.unchecked(stream, &status);
  return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Graph capture(CUstream stream, const std::function<void()>& enqueue) {
  driver().StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  CUgraph graph = nullptr;
  try {
    enqueue();
  } catch (...) {
    driver().StreamEndCapture.unchecked(stream, &graph);
    const Graph partial(graph);
    throw;
  }
  driver().StreamEndCapture(stream, &graph);
  return Graph(graph);
}

GraphExec instantiate(CUgraph graph) {
  CUgraphExec executable = nullptr;
  driver().GraphInstantiateWithFlags(&executable, graph, 0);
  return GraphExec(executable);
}

}  // namespace jitney::core::cuda
