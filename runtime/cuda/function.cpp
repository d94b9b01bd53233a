#include "runtime/cuda/function.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>

#include "runtime/base/error.hpp"
#include "runtime/cuda/resources.hpp"
#include "runtime/os/profiler.hpp"

namespace jitney::core::cuda {
namespace {

CUlaunchConfig config_of(const LaunchShape& shape, CUstream stream) {
  return {.gridDimX = shape.grid.x,
          .gridDimY = shape.grid.y,
          .gridDimZ = shape.grid.z,
          .blockDimX = shape.block.x,
          .blockDimY = shape.block.y,
          .blockDimZ = shape.block.z,
          .sharedMemBytes = shape.shared_bytes,
          .hStream = stream};
}

CUfunction function_in_current_context(CUkernel kernel) {
  CUfunction function = nullptr;
  driver().KernelGetFunction(&function, kernel);
  return function;
}

}  // namespace

Function::Function(const Device& device, std::span<const std::byte> cubin,
                   const std::string& symbol)
    : device_(device) {
  const ProfilerRange range(("load " + symbol).c_str());
  const ContextScope context(device);
  driver().LibraryLoadData(&library_, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  std::unique_ptr<CUlib_st, Deleter<&Driver::LibraryUnload>> until_usable(library_);
  find(symbol);
  std::ignore = until_usable.release();
}

Function::Function(const Function& first, const std::string& symbol)
    : device_(first.device_), library_(first.library_) {
  const ContextScope context(device_);
  find(symbol);
}

void Function::find(const std::string& symbol) {
  driver().LibraryGetKernel(&kernel_, library_, symbol.c_str());
  // The driver loads lazily. Asking for the function makes a bad cubin fail here, not at a launch.
  function_in_current_context(kernel_);
  shared_limit_ = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
}

int Function::attribute(CUfunction_attribute which) const {
  int value = 0;
  driver().KernelGetAttribute(&value, which, kernel_, device_.handle);
  return value;
}

// The driver has no count of parameters: it refuses the first position that is past the end.
std::vector<std::size_t> Function::parameter_sizes() const {
  const auto& get_info = driver().KernelGetParamInfo;
  std::vector<std::size_t> sizes;
  while (true) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const CUresult result = get_info.unchecked(kernel_, sizes.size(), &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return sizes;
    if (result != CUDA_SUCCESS) fail_call(get_info.name, result);
    sizes.push_back(size);
  }
}

const Function& Function::sibling(const std::string& symbol) const {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<const Function>& known = siblings_[symbol];
  if (known == nullptr) known.reset(new Function(*this, symbol));
  return *known;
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

  CUlaunchConfig config = config_of(shape, stream);
  config.attrs = attributes.data();
  config.numAttrs = used;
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
  const CUlaunchConfig config = config_of(
      {.grid = {kPortableClusterBlocks}, .block = {threads}, .shared_bytes = shared_bytes}, stream);
  int blocks = 0;
  // An older driver may not take a CUkernel here. The launch is then the judge.
  const CUresult result = driver().OccupancyMaxPotentialClusterSize.unchecked(
      &blocks, reinterpret_cast<CUfunction>(kernel_), &config);
  const unsigned limit = result == CUDA_SUCCESS ? std::max(blocks, 1) : kPortableClusterBlocks;
  cluster_limit_.store({static_cast<uint32_t>(context_id), limit}, std::memory_order_relaxed);
  return limit;
}

unsigned Function::allow_large_clusters(const LaunchShape& shape, CUstream stream) const {
  expect_stream_on(device_, stream);
  allow_shared_bytes(shape.shared_bytes);
  driver().KernelSetAttribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1, kernel_,
                              device_.handle);
  const CUlaunchConfig config = config_of(
      {.grid = shape.cluster, .block = shape.block, .shared_bytes = shape.shared_bytes}, stream);
  int blocks = 0;
  driver().OccupancyMaxPotentialClusterSize(&blocks, function_in_current_context(kernel_), &config);
  return blocks;
}

Occupancy Function::occupancy(const LaunchShape& shape) const {
  allow_shared_bytes(shape.shared_bytes);
  CUfunction function = function_in_current_context(kernel_);
  int per_sm = 0;
  driver().OccupancyMaxActiveBlocksPerMultiprocessor(
      &per_sm, function, static_cast<int>(shape.block.volume()), shape.shared_bytes);
  if (shape.cluster.volume() == 1) return {per_sm, per_sm * device_.sm_count};

  // A cluster must fit in one group of SMs, so some may stay idle.
  CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  cluster.value.clusterDim = {shape.cluster.x, shape.cluster.y, shape.cluster.z};
  CUlaunchConfig config = config_of(
      {.grid = shape.cluster, .block = shape.block, .shared_bytes = shape.shared_bytes}, nullptr);
  config.attrs = &cluster;
  config.numAttrs = 1;
  int clusters = 0;
  driver().OccupancyMaxActiveClusters(&clusters, function, &config);
  return {per_sm, clusters * static_cast<int>(shape.cluster.volume())};
}

// The limit never falls, or one thread's small launch could break another's large one.
void Function::allow_shared_bytes(unsigned bytes) const {
  if (bytes <= shared_limit_.load(std::memory_order_acquire)) [[likely]] {
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (bytes <= shared_limit_) return;
  const int static_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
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
