// The fake driver's kernels. It loads real cubins, for their symbols and parameter tables.
#include <elf.h>

#include <cstring>
#include <deque>
#include <map>
#include <utility>

#include "tests/support/fake_driver_parts.hpp"

struct CUkern_st {
  struct Parameter {
    std::size_t offset;
    std::size_t bytes;
  };

  std::string symbol;
  std::map<std::size_t, Parameter> parameters;  // by position
  int static_shared_bytes = 0;
  bool may_have_large_clusters = false;
  std::map<int, int> raised_shared_limits;  // by device
};

struct CUlib_st {
  std::map<std::string, CUkern_st, std::less<>> kernels;
  std::map<std::string, std::vector<std::byte>, std::less<>> variables;  // zeros at first
};

namespace jitney::testing::fake {
namespace {

using core::cuda::Extent;
using core::cuda::LaunchShape;

constexpr int kDefaultSharedBytes = 48 * 1024;
constexpr unsigned kMaxBlockThreads = 1024;
constexpr unsigned kMaxGridHeight = 65535;

KernelHook kernel_hook;

template <class T>
T read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// A section ".nv.info.<kernel>" is a list of records: u8 format, u8 attribute, u16 value. In the
// sized format, `value` bytes follow. Those of a parameter are u32 0, u16 position, u16 offset,
// and a u32 whose top 14 bits are the size.
void read_parameters(std::string_view records, CUkern_st& kernel) {
  constexpr char kSizedFormat = 4;
  constexpr char kParameterAttribute = 0x17;
  while (!records.empty()) {
    const char* record = records.data();
    if (record[1] == kParameterAttribute) {
      kernel.parameters[read<uint16_t>(record + 8)] = {read<uint16_t>(record + 10),
                                                       read<uint32_t>(record + 12) >> 18};
    }
    records.remove_prefix(4 + (record[0] == kSizedFormat ? read<uint16_t>(record + 2) : 0));
  }
}

void read_variables(std::string_view symbols, const char* names, CUlib_st& library) {
  for (; !symbols.empty(); symbols.remove_prefix(sizeof(Elf64_Sym))) {
    const auto symbol = read<Elf64_Sym>(&symbols.front());
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT) continue;
    library.variables[names + symbol.st_name].resize(symbol.st_size);
  }
}

CUresult get_variable(CUdeviceptr* address, std::size_t* bytes, CUlibrary library,
                      const char* symbol) {
  if (current_ordinal() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  const auto found = library->variables.find(symbol);
  if (found == library->variables.end()) return CUDA_ERROR_NOT_FOUND;
  *address = reinterpret_cast<CUdeviceptr>(found->second.data());
  *bytes = found->second.size();
  return CUDA_SUCCESS;
}

CUresult load_library(CUlibrary* result, const char* image) {
  if (std::memcmp(image, ELFMAG, SELFMAG) != 0) return CUDA_ERROR_INVALID_IMAGE;
  static auto* const libraries = new std::deque<CUlib_st>;
  CUlib_st& library = libraries->emplace_back();
  const auto header = read<Elf64_Ehdr>(image);
  const auto section_at = [&](std::size_t index) {
    return read<Elf64_Shdr>(image + header.e_shoff + index * header.e_shentsize);
  };
  const char* names = image + section_at(header.e_shstrndx).sh_offset;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr section = section_at(index);
    const std::string name = names + section.sh_name;
    const std::string symbol = name.substr(name.rfind('.') + 1);
    if (name == ".nv.info." + symbol) {
      library.kernels[symbol].symbol = symbol;
      read_parameters({image + section.sh_offset, section.sh_size}, library.kernels[symbol]);
    } else if (name == ".nv.shared." + symbol) {
      library.kernels[symbol].static_shared_bytes = static_cast<int>(section.sh_size);
    } else if (section.sh_type == SHT_SYMTAB) {
      read_variables({image + section.sh_offset, section.sh_size},
                     image + section_at(section.sh_link).sh_offset, library);
    }
  }
  *result = &library;
  return CUDA_SUCCESS;
}

int shared_limit(const CUkern_st& kernel, int device) {
  const auto raised = kernel.raised_shared_limits.find(device);
  return raised != kernel.raised_shared_limits.end()
             ? raised->second
             : kDefaultSharedBytes - kernel.static_shared_bytes;
}

CUresult get_attribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                       CUdevice device) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      *value = kernel->static_shared_bytes;
      return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      *value = shared_limit(*kernel, device);
      return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      *value = 0;
      return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      *value = kMaxBlockThreads;
      return CUDA_SUCCESS;
    default:
      return CUDA_ERROR_NOT_SUPPORTED;
  }
}

CUresult set_attribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                       CUdevice device) {
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
    kernel->may_have_large_clusters = value != 0;
    return CUDA_SUCCESS;
  }
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_ERROR_NOT_SUPPORTED;
  if (value + kernel->static_shared_bytes > device_model(device).max_shared_bytes) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  kernel->raised_shared_limits[device] = value;
  return CUDA_SUCCESS;
}

CUresult get_parameter(CUkernel kernel, std::size_t position, std::size_t* offset,
                       std::size_t* bytes) {
  if (position >= kernel->parameters.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = kernel->parameters[position].offset;
  if (bytes != nullptr) *bytes = kernel->parameters[position].bytes;
  return CUDA_SUCCESS;
}

uint64_t volume(Extent extent) {
  return uint64_t{extent.x} * extent.y * extent.z;
}

unsigned largest_cluster(const CUkern_st& kernel) {
  const unsigned most = device_model(current_ordinal()).max_cluster_blocks;
  return kernel.may_have_large_clusters ? most : std::min(most, core::cuda::kPortableClusterBlocks);
}

// As if threads alone were scarce.
int blocks_per_sm(unsigned threads) {
  return static_cast<int>(2 * kMaxBlockThreads / threads);
}

CUresult count_clusters(int* clusters, CUfunction /*function*/, const CUlaunchConfig* config) {
  const auto [x, y, z] = config->attrs[0].value.clusterDim;
  *clusters = blocks_per_sm(config->blockDimX * config->blockDimY * config->blockDimZ) *
              static_cast<int>(device_model(current_ordinal()).sm_count / (x * y * z));
  return CUDA_SUCCESS;
}

CUresult check_shape(const CUkern_st& kernel, const LaunchShape& shape) {
  const int device = current_ordinal();
  if (device < 0) return CUDA_ERROR_INVALID_CONTEXT;
  const auto& [grid, block, cluster, shared_bytes, cooperative, dependent] = shape;
  if (volume(grid) == 0 || grid.y > kMaxGridHeight || grid.z > kMaxGridHeight ||
      volume(block) == 0 || volume(block) > kMaxBlockThreads ||
      std::cmp_greater(shared_bytes, shared_limit(kernel, device))) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (volume(cluster) == 0 || volume(cluster) > largest_cluster(kernel) ||
      grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
    return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  }
  const bool needs_sm_90 = volume(cluster) > 1 || dependent;
  return needs_sm_90 && device_model(device).capability < 90 ? CUDA_ERROR_NOT_SUPPORTED
                                                             : CUDA_SUCCESS;
}

CUresult launch(CUfunction function, const LaunchShape& shape, CUstream stream, void** arguments) {
  Work work;
  if (const CUresult result = bind_launch(function, shape, arguments, work)) return result;
  return submit(stream, std::move(work));
}

CUresult launch_with_attributes(const CUlaunchConfig* config, CUfunction function, void** arguments,
                                void** /*extra*/) {
  LaunchShape shape{.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                    .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                    .shared_bytes = config->sharedMemBytes};
  for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      shape.cooperative = value.cooperative != 0;
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      shape.dependent = value.programmaticStreamSerializationAllowed != 0;
    }
  }
  return launch(function, shape, config->hStream, arguments);
}

}  // namespace

KernelHook on_kernel(KernelHook hook) {
  const auto lock = lock_driver();
  return std::exchange(kernel_hook, std::move(hook));
}

CUresult bind_launch(CUfunction function, const LaunchShape& shape, void** arguments, Work& work) {
  if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  const CUkern_st& kernel = *reinterpret_cast<CUkernel>(function);
  if (const CUresult result = check_shape(kernel, shape)) return result;
  if (arguments == nullptr && !kernel.parameters.empty()) return CUDA_ERROR_INVALID_VALUE;

  std::vector<std::vector<std::byte>> values;
  for (const auto& [position, parameter] : kernel.parameters) {
    const auto* value = static_cast<const std::byte*>(arguments[position]);
    values.emplace_back(value, value + parameter.bytes);
  }
  work = [&kernel, shape, values]() mutable {
    std::vector<void*> pointers;
    pointers.reserve(values.size());
    for (std::vector<std::byte>& value : values) pointers.push_back(value.data());
    if (kernel_hook) kernel_hook({kernel.symbol, shape, pointers.data()});
  };
  return CUDA_SUCCESS;
}

void define_kernels(Driver& table) {
  define<&Driver::LibraryLoadData>(table, [](CUlibrary* library, const void* image, auto...) {
    return load_library(library, static_cast<const char*>(image));
  });
  define<&Driver::LibraryUnload>(table, [](CUlibrary library) {
    library->kernels.clear();
    return CUDA_SUCCESS;
  });
  define<&Driver::LibraryGetKernel>(table,
                                    [](CUkernel* kernel, CUlibrary library, const char* symbol) {
                                      const auto found = library->kernels.find(symbol);
                                      if (found == library->kernels.end())
                                        return CUDA_ERROR_NOT_FOUND;
                                      *kernel = &found->second;
                                      return CUDA_SUCCESS;
                                    });
  define<&Driver::KernelGetFunction>(table, [](CUfunction* function, CUkernel kernel) {
    *function = reinterpret_cast<CUfunction>(kernel);
    return current_ordinal() < 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
  });
  define<&Driver::KernelGetAttribute>(table, get_attribute);
  define<&Driver::KernelSetAttribute>(table, set_attribute);
  define<&Driver::KernelGetParamInfo>(table, get_parameter);
  define<&Driver::OccupancyMaxPotentialClusterSize>(
      table, [](int* blocks, CUfunction function, auto...) {
        *blocks = static_cast<int>(largest_cluster(*reinterpret_cast<CUkernel>(function)));
        return CUDA_SUCCESS;
      });
  define<&Driver::OccupancyMaxActiveBlocksPerMultiprocessor>(
      table, [](int* blocks, CUfunction, int threads, std::size_t) {
        *blocks = blocks_per_sm(threads);
        return CUDA_SUCCESS;
      });
  define<&Driver::OccupancyMaxActiveClusters>(table, count_clusters);
  define<&Driver::LibraryGetGlobal>(table, get_variable);
  define<&Driver::LaunchKernelEx>(table, launch_with_attributes);
  define<&Driver::LaunchKernel>(
      table, [](CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                CUstream stream, void** arguments, void** /*extra*/) {
        const LaunchShape shape{.grid = {grid_x, grid_y, grid_z},
                                .block = {block_x, block_y, block_z},
                                .shared_bytes = shared_bytes};
        return launch(function, shape, stream, arguments);
      });
}

}  // namespace jitney::testing::fake
