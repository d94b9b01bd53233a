#include "runtime/graph/shared_buffers.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <tuple>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/cuda/relaxed_scope.hpp"
#include "runtime/cuda/resources.hpp"
#include "runtime/tensor/tensor_arg.hpp"

namespace jitney::core {
namespace {

/// The name, the element count, the dtype's code and bits, and the device's type and ordinal.
using Key = std::tuple<std::string, int64_t, int, int, int, int>;

struct Listing {
  std::weak_ptr<BufferEntry> entry;
  std::span<const std::byte> memory;
};

struct Registry {
  std::mutex mutex;
  std::map<Key, Listing> listings;
  std::atomic<bool> sharing = true;
};

Registry& registry() {
  static auto* const instance = new Registry;  // leases may end while the process exits
  return *instance;
}

/// A checked view, which may still lack its memory.
class WantedView {
 public:
  WantedView(std::string_view name, const jitney_tensor& given)
      : layout_(with_some_data(given)), tensor_(name, &layout_), has_data_(given.data != nullptr) {
    if (std::cmp_greater(tensor_.rank(), Tensor::kMaxRank)) tensor_.refuse("at most 8 axes");
    for (int axis = 0; axis < tensor_.rank() && tensor_.count() > 0; ++axis) {
      if (tensor_.size(axis) == 1) continue;
      int64_t reach = 0;
      if (tensor_.stride(axis) < 0) tensor_.refuse("no negative stride");
      if (__builtin_mul_overflow(tensor_.size(axis) - 1, tensor_.stride(axis), &reach) ||
          __builtin_add_overflow(extent_, reach, &extent_) || extent_ > kMaxExtent) {
        tensor_.refuse("strides that span fewer than 2^58 elements");
      }
    }
  }

  WantedView(const WantedView&) = delete;
  WantedView& operator=(const WantedView&) = delete;

  [[nodiscard]] const TensorArg& tensor() const { return tensor_; }
  [[nodiscard]] bool has_data() const { return has_data_; }
  [[nodiscard]] int64_t extent() const { return extent_; }
  [[nodiscard]] std::size_t bytes() const { return extent_ * tensor_.element_bytes(); }

  [[nodiscard]] Key key() const {
    const auto [type, ordinal] = tensor_.device();
    return {std::string(tensor_.name()),
            tensor_.count(),
            tensor_.dtype().code,
            tensor_.dtype().bits,
            type,
            ordinal};
  }

  [[nodiscard]] Tensor view_at(std::byte* data) const {
    const auto rank = static_cast<std::size_t>(layout_.ndim);
    return {data, layout_.device, layout_.dtype, std::span(layout_.shape, rank),
            std::span(layout_.strides, layout_.strides != nullptr ? rank : 0)};
  }

  /// Whether some element within the extent is not part of the view.
  [[nodiscard]] bool has_gaps() const {
    std::vector<std::pair<int64_t, int64_t>> axes;
    for (int axis = 0; axis < tensor_.rank(); ++axis) {
      if (tensor_.size(axis) > 1) axes.emplace_back(tensor_.stride(axis), tensor_.size(axis));
    }
    std::ranges::sort(axes);
    int64_t covered = 1;
    for (const auto& [stride, size] : axes) {
      if (stride > covered) return true;
      covered += stride * (size - 1);
    }
    return false;
  }

 private:
  static constexpr int64_t kMaxExtent = int64_t{1} << 58;

  // TensorArg refuses null data, which here asks for an allocation.
  static jitney_tensor with_some_data(jitney_tensor tensor) {
    alignas(16) static std::byte placeholder;
    if (tensor.data == nullptr) {
      tensor.data = &placeholder;
      tensor.byte_offset = 0;
    }
    return tensor;
  }

  jitney_tensor layout_;
  TensorArg tensor_;
  bool has_data_;
  int64_t extent_ = 1;
};

void allocate_on_gpu(BufferEntry& entry, const cuda::Device& device, std::size_t bytes) {
  const cuda::ContextScope context(device);
  const cuda::RelaxedScope relaxed(device);
  cuda::DeviceMemory memory = cuda::allocate_device(bytes);
  const cuda::Stream stream = cuda::make_stream();
  cuda::driver().MemsetD8Async(cuda::address_of(memory.get()), 0, bytes, stream.get());
  cuda::driver().StreamSynchronize(stream.get());
  entry.free_memory = [&device, data = memory.get()] {
    const cuda::RelaxedScope scope(device);
    cuda::DeviceMemoryDeleter{}(data);
  };
  entry.data = memory.release();
}

void allocate_on_host(BufferEntry& entry, std::size_t bytes) {
  entry.data = static_cast<std::byte*>(std::calloc(bytes, 1));
  if (entry.data == nullptr) throw std::bad_alloc();
  entry.free_memory = [data = entry.data] { std::free(data); };
}

std::shared_ptr<BufferEntry> make_entry(const WantedView& wanted) {
  const TensorArg& tensor = wanted.tensor();
  auto entry = std::make_shared<BufferEntry>();
  entry->extent = wanted.extent();
  if (wanted.has_data()) {
    entry->data = tensor.data();
    if (wanted.has_gaps()) entry->only_layout = std::make_unique<Tensor>(wanted.view_at(nullptr));
  } else if (tensor.on_gpu()) {
    allocate_on_gpu(*entry, cuda::device(tensor.device().id), wanted.bytes());
  } else if (tensor.device().type == JITNEY_DEVICE_CPU) {
    allocate_on_host(*entry, wanted.bytes());
  } else {
    tensor.refuse("a GPU or ordinary host memory to allocate in");
  }
  return entry;
}

bool same_layout(const jitney_tensor* a, const jitney_tensor* b) {
  return a->ndim == b->ndim && std::equal(a->shape, a->shape + a->ndim, b->shape) &&
         std::equal(a->strides, a->strides + a->ndim, b->strides);
}

void check_fits(const WantedView& wanted, const BufferEntry& entry) {
  if (wanted.extent() > entry.extent) {
    wanted.tensor().refuse(
        formatted("a view that would not overrun the shared buffer's {} elements", entry.extent));
  }
  if (entry.only_layout && !same_layout(*entry.only_layout, wanted.view_at(nullptr))) {
    wanted.tensor().refuse("the shape and strides of the shared buffer, which has gaps");
  }
}

}  // namespace

BufferEntry::~BufferEntry() {
  if (free_memory) free_memory();
}

Lease acquire_buffer(const jitney_buffer_args& args) {
  if (args.name == nullptr) refuse_argument("name", "expected text, got NULL");
  if (args.tensor == nullptr) refuse_argument(args.name, "expected a tensor, got NULL");
  const WantedView wanted(args.name, *args.tensor);
  const bool shared = registry().sharing && wanted.tensor().count() > 0;

  // Declared before the lock, since ending an entry runs its owner's code.
  std::shared_ptr<BufferEntry> entry;
  bool adopted = false;
  {
    const std::scoped_lock lock(registry().mutex);
    auto& listings = registry().listings;
    if (const auto found = listings.find(wanted.key()); shared && found != listings.end()) {
      entry = found->second.entry.lock();
    }
    if (entry) {
      check_fits(wanted, *entry);
    } else {
      entry = make_entry(wanted);
      std::erase_if(listings, [](const auto& listed) { return listed.second.entry.expired(); });
      if (shared) listings[wanted.key()] = {entry, {entry->data, wanted.bytes()}};
      adopted = wanted.has_data();
    }
    if (adopted) entry->owner = args.owner;
    if (adopted && args.release != nullptr) {
      entry->free_memory = [release = args.release, owner = args.owner] { release(owner); };
    }
  }
  // The view may point into memory that the owner keeps alive.
  Lease lease{entry, wanted.view_at(entry->data)};
  if (!adopted && args.release != nullptr) args.release(args.owner);
  return lease;
}

Lease allocate_buffer(const jitney_tensor* layout) {
  const WantedView wanted("buffer", *layout);
  const std::shared_ptr<BufferEntry> entry = make_entry(wanted);
  return {entry, wanted.view_at(entry->data)};
}

std::shared_ptr<BufferEntry> shared_buffer_at(const void* address) {
  const std::scoped_lock lock(registry().mutex);
  for (const auto& [key, listing] : registry().listings) {
    const std::byte* start = listing.memory.data();
    if (std::less<>{}(address, start) || !std::less<>{}(address, start + listing.memory.size())) {
      continue;
    }
    if (std::shared_ptr<BufferEntry> entry = listing.entry.lock()) return entry;
  }
  return nullptr;
}

bool set_buffer_sharing(bool enabled) {
  return registry().sharing.exchange(enabled);
}

}  // namespace jitney::core
