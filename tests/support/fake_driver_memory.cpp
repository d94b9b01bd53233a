// The fake driver's device and pinned memory, both of which are host memory.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <map>

#include "tests/support/fake_driver_parts.hpp"

namespace jitney::testing::fake {
namespace {

constexpr std::size_t kDeviceBytes = std::size_t{16} << 30;
constexpr std::size_t kAlignment = 256;
constexpr int kGarbage = 0xcd;

struct Allocation {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  unsigned type = 0;  // a CUmemorytype, or 0 for pageable memory
  int ordinal = CU_DEVICE_INVALID;
};

std::map<CUdeviceptr, Allocation>& allocations() {
  static auto* const by_start = new std::map<CUdeviceptr, Allocation>;
  return *by_start;
}

Allocation allocation_at(CUdeviceptr address) {
  auto next = allocations().upper_bound(address);
  if (next == allocations().begin()) return {};
  const Allocation& candidate = (--next)->second;
  return address < candidate.start + candidate.bytes ? candidate : Allocation{};
}

bool overruns(CUdeviceptr address, std::size_t bytes) {
  const Allocation allocation = allocation_at(address);
  return allocation.type != 0 && address + bytes > allocation.start + allocation.bytes;
}

std::size_t& bytes_in_use(unsigned type) {
  return type == CU_MEMORYTYPE_DEVICE ? resources().device_bytes : resources().pinned_bytes;
}

template <class Address>
CUresult allocate(Address* address, std::size_t bytes, unsigned type) {
  if (current_ordinal() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (const CUresult result = check_no_capture_forbids()) return result;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  void* memory = nullptr;
  if (bytes > kDeviceBytes - bytes_in_use(type) ||
      posix_memalign(&memory, kAlignment, bytes) != 0) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  std::memset(memory, kGarbage, bytes);
  const auto start = std::bit_cast<CUdeviceptr>(memory);
  allocations()[start] = {start, bytes, type, current_ordinal()};
  bytes_in_use(type) += bytes;
  *address = std::bit_cast<Address>(start);
  return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr address, unsigned type) {
  const Allocation allocation = allocation_at(address);
  if (allocation.start != address || allocation.type != type) return CUDA_ERROR_INVALID_VALUE;
  if (const CUresult result = check_no_capture_forbids()) return result;
  finish_all_work();
  bytes_in_use(type) -= allocation.bytes;
  allocations().erase(address);
  std::free(std::bit_cast<void*>(address));
  return CUDA_SUCCESS;
}

template <class T>
void store(void* result, T value) {
  std::memcpy(result, &value, sizeof value);
}

// Like the real call, it succeeds for pageable memory, and gives each attribute a null value.
CUresult get_attributes(unsigned count, CUpointer_attribute* attributes, void** results,
                        CUdeviceptr address) {
  const Allocation allocation = allocation_at(address);
  for (unsigned i = 0; i < count; ++i) {
    switch (attributes[i]) {
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        store(results[i], allocation.type);
        break;
      case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        store(results[i], allocation.type != 0 ? address : 0);
        break;
      case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        store(results[i], allocation.type != CU_MEMORYTYPE_DEVICE ? address : 0);
        break;
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        store(results[i], allocation.ordinal);
        break;
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        store(results[i], allocation.start);
        break;
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        store(results[i], allocation.bytes);
        break;
      case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        store(results[i], 0U);
        break;
      default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
  }
  return CUDA_SUCCESS;
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  if (overruns(to, bytes) || overruns(from, bytes)) return CUDA_ERROR_INVALID_VALUE;
  auto* const destination = std::bit_cast<std::byte*>(to);
  const auto* const source = std::bit_cast<const std::byte*>(from);
  if (allocation_at(from).type == 0 && !is_capturing(stream)) {
    // The driver has read pageable memory by the time the call returns.
    return submit(stream, [destination, data = std::vector(source, source + bytes)] {
      std::memcpy(destination, data.data(), data.size());
    });
  }
  return submit(stream, [=] { std::memmove(destination, source, bytes); });
}

CUresult fill(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  if (allocation_at(to).type == 0 || overruns(to, bytes)) return CUDA_ERROR_INVALID_VALUE;
  return submit(stream, [=] { std::memset(std::bit_cast<void*>(to), value, bytes); });
}

CUresult encode_tensor_map(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank,
                           void* address, const cuuint64_t* sizes, const cuuint64_t* stride_bytes,
                           const cuuint32_t* box, const cuuint32_t* /*element_strides*/,
                           CUtensorMapInterleave /*interleave*/, CUtensorMapSwizzle swizzle,
                           CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill /*fill*/) {
  if (current_ordinal() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  TensorMap map{
      .address = address, .type = type, .swizzle = swizzle, .promotion = promotion, .rank = rank};
  std::copy_n(sizes, rank, map.sizes.begin());
  std::copy_n(stride_bytes, rank - 1, map.stride_bytes.begin());
  std::copy_n(box, rank, map.box.begin());
  *result = std::bit_cast<CUtensorMap>(map);
  return CUDA_SUCCESS;
}

}  // namespace

void define_memory(Driver& table) {
  define<&Driver::MemAlloc>(table, [](CUdeviceptr* address, std::size_t bytes) {
    return allocate(address, bytes, CU_MEMORYTYPE_DEVICE);
  });
  define<&Driver::MemHostAlloc>(table, [](void** address, std::size_t bytes, unsigned) {
    return allocate(address, bytes, CU_MEMORYTYPE_HOST);
  });
  define<&Driver::MemHostRegister>(table, [](void* address, std::size_t bytes, unsigned) {
    if (const CUresult result = check_no_capture_forbids()) return result;
    const auto start = std::bit_cast<CUdeviceptr>(address);
    const Allocation pinned{start, bytes, CU_MEMORYTYPE_HOST, current_ordinal()};
    return allocations().emplace(start, pinned).second ? CUDA_SUCCESS
                                                       : CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  });
  define<&Driver::MemHostUnregister>(table, [](void* address) {
    if (const CUresult result = check_no_capture_forbids()) return result;
    return allocations().erase(std::bit_cast<CUdeviceptr>(address)) == 1
               ? CUDA_SUCCESS
               : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
  });
  define<&Driver::MemFree>(
      table, [](CUdeviceptr address) { return release(address, CU_MEMORYTYPE_DEVICE); });
  define<&Driver::MemFreeHost>(table, [](void* address) {
    return release(std::bit_cast<CUdeviceptr>(address), CU_MEMORYTYPE_HOST);
  });
  define<&Driver::MemGetInfo>(table, [](std::size_t* available, std::size_t* total) {
    *available = kDeviceBytes - resources().device_bytes;
    *total = kDeviceBytes;
    return CUDA_SUCCESS;
  });
  define<&Driver::PointerGetAttributes>(table, get_attributes);
  define<&Driver::TensorMapEncodeTiled>(table, encode_tensor_map);
  define<&Driver::MemcpyAsync>(table, copy);
  define<&Driver::MemsetD8Async>(table, fill);
}

}  // namespace jitney::testing::fake
