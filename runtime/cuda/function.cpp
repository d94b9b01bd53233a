#include "runtime/cuda/function.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>

#include "runtime/base/error.hpp"
#include "runtime/cuda/resources.hpp"

namespace jitney::core::cuda {

Function::Function(const Device& device, std::span<const std::byte> cubin,
                   const std::string& symbol)
    : device_(device) {
  const ContextScope context(device);
  CUlibrary library = nullptr;
  driver().LibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  std::unique_ptr<CUlib_st, Deleter<&Driver::LibraryUnload>> until_usable(library);
  driver().LibraryGetKernel(&kernel_, library, symbol.c_str());

  // The driver loads lazily. Asking for the function makes a bad cubin fail here, not at a launch.
  CUfunction loaded = nullptr;
  driver().KernelGetFunction(&loaded, kernel_);

  int limit = 0;
  driver().KernelGetAttribute(&limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel_,
                              device.handle);
  shared_limit_ = limit;
  std::ignore = until_usable.release();
}

void Function::launch(const LaunchShape& shape, CUstream stream, void** arguments) const {
  expect_stream_on(device_, stream);
  allow_shared_bytes(shape.shared_bytes);

  std::array<CUlaunchAttribute, 3> attributes;
  unsigned used = 0;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    attributes[used] = {.id = id};
    return attributes[used++].value;
  };
  if (const auto [x, y, z] = shape.cluster; x != 1 || y != 1 || z != 1) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {x, y, z};
  }
  if (shape.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (shape.dependent && device_.has_dependent_launch()) {
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  }

  const CUlaunchConfig config{.gridDimX = shape.grid.x,
                              .gridDimY = shape.grid.y,
                              .gridDimZ = shape.grid.z,
                              .blockDimX = shape.block.x,
                              .blockDimY = shape.block.y,
                              .blockDimZ = shape.block.z,
                              .sharedMemBytes = shape.shared_bytes,
                              .hStream = stream,
                              .attrs = attributes.data(),
                              .numAttrs = used};
  // The driver takes a CUkernel here, and finds its function in the stream's context.
  driver().LaunchKernelEx(&config, reinterpret_cast<CUfunction>(kernel_), arguments, nullptr);
}

unsigned Function::largest_cluster(unsigned threads, unsigned shared_bytes, CUstream stream) const {
  unsigned long long context_id = 0;  // unlike the handle, never used again
  driver().CtxGetId(context_of(stream), &context_id);
  const ClusterLimit known = cluster_limit_.load(std::memory_order_relaxed);
  if (known.blocks != 0 && known.context_id == static_cast<uint32_t>(context_id)) [[likely]] {
    return known.blocks;
  }

  expect_stream_on(device_, stream);
  allow_shared_bytes(shared_bytes);
  const CUlaunchConfig config{.gridDimX = kPortableClusterBlocks,
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = threads,
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = shared_bytes,
                              .hStream = stream};
  int blocks = 0;
  // An older driver may not take a CUkernel here. The launch is then the judge.
  const CUresult result = driver().OccupancyMaxPotentialClusterSize.unchecked(
      &blocks, reinterpret_cast<CUfunction>(kernel_), &config);
  const unsigned limit = result == CUDA_SUCCESS ? std::max(blocks, 1) : kPortableClusterBlocks;
  cluster_limit_.store({static_cast<uint32_t>(context_id), limit}, std::memory_order_relaxed);
  return limit;
}

// The limit never falls, or one thread's small launch could break another's large one.
void Function::allow_shared_bytes(unsigned bytes) const {
  if (bytes <= shared_limit_.load(std::memory_order_acquire)) [[likely]] {
    return;
  }
  const std::scoped_lock lock(shared_limit_mutex_);
  if (bytes <= shared_limit_) return;
  int static_bytes = 0;
  driver().KernelGetAttribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel_,
                              device_.handle);
  const auto available = static_cast<unsigned>(device_.max_shared_bytes - static_bytes);
  if (bytes > available) {
    refuse_argument("shared memory",
                    "expected at most the {} bytes that {} has for this kernel, got {}", available,
                    device_.name, bytes);
  }
  driver().KernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                              static_cast<int>(bytes), kernel_, device_.handle);
  shared_limit_.store(bytes, std::memory_order_release);
}

}  // namespace jitney::core::cuda
