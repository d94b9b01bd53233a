#include "runtime/cuda/host_pool.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>
#include <span>
#include <system_error>
#include <vector>

#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"
#include "runtime/cuda/pinned.hpp"
#include "runtime/cuda/resources.hpp"
#include "runtime/os/allowance.hpp"

namespace jitney::core::cuda {
namespace {

// Some drivers refuse a range of hundreds of GiB.
constexpr std::size_t kPieceBytes = std::size_t{4} << 30;

std::span<std::byte> piece_at(std::span<std::byte> memory, std::size_t offset) {
  return memory.subspan(offset, std::min(kPieceBytes, memory.size() - offset));
}

// Another rank, or the caller, may have touched the rest.
std::size_t untouched_bytes(std::span<std::byte> memory) {
  const std::size_t page = getpagesize();
  std::size_t pages = 0;
  for (std::size_t offset = 0; offset < memory.size(); offset += kPieceBytes) {
    const std::span piece = piece_at(memory, offset);
    std::vector<unsigned char> resident(ceil_div(piece.size(), page));
    mincore(piece.data(), piece.size(), resident.data());
    pages += std::ranges::count_if(resident, [](unsigned char flags) { return flags % 2 == 0; });
  }
  return pages * page;
}

// Pinning touches every page, so past this the kernel would kill the process, minutes later. Free
// memory is read first, so that a page which another rank touches meanwhile does not count twice.
void expect_room(std::byte* given, std::size_t size) {
  const int64_t free_bytes = Allowance::of_this_process().free_bytes;
  const std::size_t bytes = given != nullptr ? untouched_bytes({given, size}) : size;
  if (std::cmp_greater(bytes, free_bytes)) {
    fail(JITNEY_ERROR_OUT_OF_MEMORY,
         "cannot pin {} MiB of host memory: this machine or its container has {} MiB free",
         bytes >> 20, free_bytes >> 20);
  }
}

std::byte* map(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    fail(JITNEY_ERROR_OUT_OF_MEMORY, "cannot map {} MiB of host memory: {}", bytes >> 20,
         std::generic_category().message(errno));
  }
  madvise(memory, bytes, MADV_HUGEPAGE);  // which are pinned much sooner
  return static_cast<std::byte*>(memory);
}

struct Unmap {
  void operator()(std::byte* memory) const {
    owned ? munmap(memory, bytes) : madvise(memory, bytes, MADV_DOFORK);
  }

  std::size_t bytes;
  bool owned;
};

struct Pinned {
  Pinned(std::byte* given, std::size_t bytes) {
    const bool owned = given == nullptr;
    expect_room(given, bytes);
    mapping = {owned ? map(bytes) : given, Unmap{bytes, owned}};
    madvise(mapping.get(), bytes, MADV_DONTFORK);
    pieces.reserve(ceil_div(bytes, kPieceBytes));
    for (std::size_t offset = 0; offset < bytes; offset += kPieceBytes) {
      const std::span piece = piece_at({mapping.get(), bytes}, offset);
      const CUresult result = driver().MemHostRegister.unchecked(
          piece.data(), piece.size(), CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
      if (result != CUDA_SUCCESS) {
        fail(JITNEY_ERROR_OUT_OF_MEMORY, "cannot pin {} MiB of host memory: {}", bytes >> 20,
             result_text(result));
      }
      pieces.emplace_back(piece.data());
    }
  }

  std::unique_ptr<std::byte, Unmap> mapping;
  std::vector<std::unique_ptr<std::byte, Deleter<&Driver::MemHostUnregister>>> pieces;
};

/// With an entry for each pool, by its start. Never destroyed, since a pool may outlive main().
struct Registry {
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::mutex mutex;
  std::multimap<std::byte*, std::shared_ptr<Pinned>> entries;
};

}  // namespace

HostPool::HostPool(std::byte* memory, std::size_t bytes) {
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  const auto known = registry.entries.find(memory);
  if (memory != nullptr && known == registry.entries.end())
    on_device_ = static_cast<std::byte*>(device_alias(memory, bytes));
  if (on_device_ != nullptr) return;

  const auto pinned =
      known != registry.entries.end() ? known->second : std::make_shared<Pinned>(memory, bytes);
  start_ = pinned->mapping.get();
  on_device_ = static_cast<std::byte*>(device_alias(start_, bytes));
  if (on_device_ == nullptr)
    fail(JITNEY_ERROR_UNAVAILABLE, "this GPU cannot address the pinned host pool as one range");
  registry.entries.emplace(start_, pinned);
}

HostPool::~HostPool() {
  if (start_ == nullptr) return;
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  registry.entries.erase(registry.entries.find(start_));
}

}  // namespace jitney::core::cuda
