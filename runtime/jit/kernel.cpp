#include "runtime/jit/kernel.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

constexpr unsigned kMaxBlockDepth = 64;

int attribute_of(const cuda::Function& function, CUfunction_attribute which) {
  int value = 0;
  cuda::driver().KernelGetAttribute(&value, which, function.handle(), function.device().handle);
  return value;
}

// The driver has no count of parameters: it refuses the first position that is past the end.
std::vector<std::size_t> parameter_sizes_of(const cuda::Function& function) {
  const auto& get_info = cuda::driver().KernelGetParamInfo;
  std::vector<std::size_t> sizes;
  while (true) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const CUresult result = get_info.unchecked(function.handle(), sizes.size(), &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return sizes;
    if (result != CUDA_SUCCESS) cuda::fail_call(get_info.name, result);
    sizes.push_back(size);
  }
}

double volume(cuda::Extent extent) {
  return 1.0 * extent.x * extent.y * extent.z;
}

std::string extent_text(cuda::Extent extent) {
  return formatted("{} x {} x {}", extent.x, extent.y, extent.z);
}

}  // namespace

struct Kernel::Loaded {
  void check_arguments(std::span<const void* const> arguments, const std::size_t* sizes) const {
    if (arguments.size() != parameter_sizes.size()) {
      refuse_argument("arguments", "expected the {} that {} takes, got {}", parameter_sizes.size(),
                      name, arguments.size());
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i] == nullptr)
        refuse_argument(formatted("arguments[{}]", i), "expected a pointer, got NULL");
      if (sizes[i] != parameter_sizes[i]) {
        refuse_argument(formatted("arguments[{}]", i),
                        "expected the {} bytes that {} takes, got {}", parameter_sizes[i], name,
                        sizes[i]);
      }
    }
  }

  // The driver checks these too, but says only "invalid argument".
  void check_shape(const cuda::LaunchShape& shape) const {
    const auto& [grid, block, cluster, shared_bytes, cooperative, dependent] = shape;
    if (volume(block) > max_threads) {
      refuse_argument("block", "expected at most the {} threads that {} can have, got {}",
                      max_threads, name, extent_text(block));
    }
    if (block.z > kMaxBlockDepth) {
      refuse_argument("block", "expected a z of at most {}, got {}", kMaxBlockDepth,
                      extent_text(block));
    }
    if (grid.x > INT32_MAX || grid.y > UINT16_MAX || grid.z > UINT16_MAX) {
      refuse_argument("grid", "expected at most 2147483647 x 65535 x 65535, got {}",
                      extent_text(grid));
    }
    if (volume(cluster) == 1) return;
    if (!function.device().has_clusters()) {
      refuse_argument("cluster", "expected none on {}, which is older than sm_90, got {}",
                      function.device().name, extent_text(cluster));
    }
    if (volume(cluster) > cuda::kPortableClusterBlocks) {
      refuse_argument("cluster", "expected at most {} blocks, got {}", cuda::kPortableClusterBlocks,
                      extent_text(cluster));
    }
    if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
      refuse_argument("grid", "expected whole clusters of {}, got {}", extent_text(cluster),
                      extent_text(grid));
    }
  }

  const cuda::Function& function;
  std::string name;
  std::vector<std::size_t> parameter_sizes = parameter_sizes_of(function);
  int max_threads = attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
};

Kernel::Kernel(std::shared_ptr<Runtime> runtime, const std::vector<KernelSpec>& specs,
               const cuda::Device* device)
    : runtime_(std::move(runtime)), device_(device) {
  for (const KernelSpec& spec : specs) builds_.push_back(runtime_->build(spec, device));
  for (const auto& build : builds_) build->start(runtime_->workers());
}

Kernel::~Kernel() {
  delete loaded_.load();
}

bool Kernel::poll() const {
  const LogDelivery delivery(runtime_->build_context().log);
  for (const auto& build : builds_) build->start(runtime_->workers());  // anew, after a fork
  return std::ranges::all_of(builds_, &Build::done);
}

const Artifact& Kernel::wait() {
  for (const auto& build : builds_) build->wait();
  if (device_ != nullptr && loaded_.load() == nullptr) load(*device_);
  return builds_.front()->wait();
}

const Kernel::Loaded& Kernel::load(const cuda::Device& device) {
  for (const auto& build : builds_) build->load(device);
  Build& first = *builds_.front();
  const cuda::ContextScope context(device);
  auto mine = std::make_unique<const Loaded>(Loaded{first.load(device), first.wait().entry.name});
  const Loaded* earlier = nullptr;
  return loaded_.compare_exchange_strong(earlier, mine.get()) ? *mine.release() : *earlier;
}

Json Kernel::info() {
  const Artifact& artifact = wait();
  const Entry& entry = artifact.entry;
  Json::Members info{{"name", entry.name},
                     {"symbol", entry.symbol},
                     {"arch", entry.key.target.name()},
                     {"status", artifact.status()},
                     {"nvrtc", cuda_version_text(entry.nvrtc_version)},
                     {"milliseconds", artifact.milliseconds},
                     {"cubin_bytes", entry.cubin.size()},
                     {"log", entry.log}};
  if (const Loaded* loaded = loaded_.load()) {
    const cuda::Function& function = loaded->function;
    const cuda::ContextScope context(function.device());
    info.insert(info.end(),
                {{"device", function.device().ordinal},
                 {"registers", attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS)},
                 {"shared_bytes", attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)},
                 {"local_bytes", attribute_of(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)},
                 {"max_threads_per_block", loaded->max_threads},
                 {"parameter_sizes", Json::list_of(loaded->parameter_sizes)}});
  }
  return Json::object(info);
}

void Kernel::launch(const cuda::LaunchShape& shape, std::span<const void* const> arguments,
                    const std::size_t* sizes, CUstream stream) {
  const Loaded* loaded = loaded_.load(std::memory_order_acquire);
  if (loaded == nullptr) [[unlikely]] {
    loaded = &load(device_ != nullptr ? *device_ : cuda::current_device());
  }
  loaded->check_arguments(arguments, sizes);
  loaded->check_shape(shape);
  if (shape.grid.x == 0) return;
  const cuda::ContextScope context(loaded->function.device());
  // The driver only reads the arguments, whatever its signature says.
  loaded->function.launch(shape, stream, const_cast<void**>(arguments.data()));
}

}  // namespace jitney::core
