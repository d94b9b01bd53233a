#include "runtime/jit/launcher.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/jit/conversion.hpp"
#include "runtime/jit/symbols.hpp"

namespace jitney::core {
namespace {

constexpr unsigned kMaxBlockDepth = 64;

thread_local const LaunchWatcher::Inspect* inspect_launch = nullptr;

std::string extent_text(cuda::Extent extent) {
  return formatted("{} x {} x {}", extent.x, extent.y, extent.z);
}

std::string argument_name(std::size_t position) {
  return formatted("arguments[{}]", position);
}

cuda::Extent declared_cluster_of(const cuda::Function& function) {
  if (!function.device().has_clusters()) return {};
  const auto size = [&](CUfunction_attribute which) -> unsigned {
    return std::max(function.attribute(which), 1);
  };
  return {size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
          size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
          size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
}

}  // namespace

Launcher::Launcher(const cuda::Function& function, std::string name, const std::string& signature)
    : function_(function),
      name_(std::move(name)),
      parameters_(parameter_types(signature, function.parameter_sizes())),
      max_threads_(function.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)),
      declared_cluster_(declared_cluster_of(function)) {}

void Launcher::launch(const cuda::LaunchShape& shape, Arguments arguments, const std::size_t* sizes,
                      CUstream stream) const {
  check_arguments(arguments);
  for (std::size_t i = 0; i < arguments.size(); ++i) check_size(i, sizes[i]);
  enqueue(shape, arguments, stream);
}

void Launcher::launch(const cuda::LaunchShape& shape, Arguments arguments, const jitney_type* types,
                      CUstream stream) const {
  check_arguments(arguments);
  std::array<std::byte, 2048> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<const void*> passed(arguments.begin(), arguments.end(), &memory);
  std::pmr::vector<uint64_t> numbers(arguments.size(), &memory);

  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Fit fit = fit_of(types[i], parameters_[i]);
    if (fit == Fit::wrong) {
      refuse_argument(argument_name(i), "expected {}, as {} takes, got {}",
                      type_text(parameters_[i]), name_, type_text(types[i]));
    }
    if (fit == Fit::as_is) {
      check_size(i, types[i].size);
      continue;
    }
    const std::optional<uint64_t> number = convert(passed[i], types[i].dtype, parameters_[i].dtype);
    if (!number) {
      refuse_argument(argument_name(i), "expected a value that {} holds, as {} takes, got {}",
                      type_text(parameters_[i]), name_, number_text(passed[i], types[i].dtype));
    }
    passed[i] = &(numbers[i] = *number);
  }
  enqueue(shape, passed, stream);
}

cuda::Occupancy Launcher::occupancy(cuda::LaunchShape shape) const {
  const cuda::ContextScope context(function_.device());
  check_block(shape.block);
  shape.cluster = check_cluster(shape, nullptr);
  return function_.occupancy(shape);
}

void Launcher::check_arguments(Arguments arguments) const {
  if (arguments.size() != parameters_.size()) {
    refuse_argument("arguments", "expected the {} that {} takes, got {}", parameters_.size(), name_,
                    arguments.size());
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == nullptr) refuse_argument(argument_name(i), "expected a pointer, got NULL");
  }
}

void Launcher::check_size(std::size_t position, std::size_t size) const {
  if (size != parameters_[position].size) {
    refuse_argument(argument_name(position), "expected the {} bytes that {} takes, got {}",
                    parameters_[position].size, name_, size);
  }
}

// The driver checks the shape too, but says only "invalid argument".
void Launcher::check_block(cuda::Extent block) const {
  if (block.volume() > max_threads_) {
    refuse_argument("block", "expected at most the {} threads that {} can have, got {}",
                    max_threads_, name_, extent_text(block));
  }
  if (block.z > kMaxBlockDepth) {
    refuse_argument("block", "expected a z of at most {}, got {}", kMaxBlockDepth,
                    extent_text(block));
  }
}

cuda::Extent Launcher::check_cluster(cuda::LaunchShape shape, CUstream stream) const {
  cuda::Extent& cluster = shape.cluster;
  if (cluster.volume() == 1) {
    cluster = declared_cluster_;
  } else if (!function_.device().has_clusters()) {
    refuse_argument("cluster", "expected none on {}, which is older than sm_90, got {}",
                    function_.device().name, extent_text(cluster));
  } else if (declared_cluster_.volume() != 1 && cluster != declared_cluster_) {
    refuse_argument("cluster", "expected the {} that {} declares, got {}",
                    extent_text(declared_cluster_), name_, extent_text(cluster));
  }
  if (cluster.volume() > allowed_cluster_blocks_) {
    const unsigned most = function_.allow_large_clusters(shape, stream);
    if (cluster.volume() > most) {
      refuse_argument("cluster",
                      "expected at most {} blocks, which is what {} has room for, got {}", most,
                      function_.device().name, extent_text(cluster));
    }
    allowed_cluster_blocks_ = most;
  }
  return cluster;
}

void Launcher::enqueue(const cuda::LaunchShape& shape, Arguments arguments, CUstream stream) const {
  const cuda::Extent grid = shape.grid;
  check_block(shape.block);
  if (grid.x > INT32_MAX || grid.y > UINT16_MAX || grid.z > UINT16_MAX) {
    refuse_argument("grid", "expected at most 2147483647 x 65535 x 65535, got {}",
                    extent_text(grid));
  }
  const cuda::ContextScope context(function_.device());
  const cuda::Extent cluster = check_cluster(shape, stream);
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
    refuse_argument("grid", "expected whole clusters of {}, got {}", extent_text(cluster),
                    extent_text(grid));
  }
  if (grid.x == 0) return;
  if (inspect_launch != nullptr) [[unlikely]] {
    (*inspect_launch)(*this, arguments, stream);
  }
  // The driver only reads the arguments, whatever its signature says.
  function_.launch(shape, stream, const_cast<void**>(arguments.data()));
}

LaunchWatcher::LaunchWatcher(Inspect inspect)
    : inspect_(std::move(inspect)), outer_(std::exchange(inspect_launch, &inspect_)) {}

LaunchWatcher::~LaunchWatcher() {
  inspect_launch = outer_;
}

}  // namespace jitney::core
