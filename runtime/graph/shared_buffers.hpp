// The process-wide registry of input buffers. All of it is thread-safe.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include <jitney/buffer.h>
#include <jitney/core.hpp>

namespace jitney::core {

class Fence;

/// Memory that lives as long as someone holds it.
class BufferEntry {
 public:
  BufferEntry() = default;
  BufferEntry(const BufferEntry&) = delete;
  BufferEntry& operator=(const BufferEntry&) = delete;
  ~BufferEntry();

  std::byte* data = nullptr;
  int64_t extent = 0;  // in elements, from the first to one past the last
  void* owner = nullptr;
  std::function<void()> free_memory;
  std::unique_ptr<Tensor> only_layout;  // set if the memory has gaps that belong to someone else

  /// How the executors that share the entry take turns.
  std::recursive_mutex turn;
  std::shared_ptr<Fence> last_user;
  const Fence* last_writer = nullptr;
};

struct Lease {
  std::shared_ptr<BufferEntry> entry;
  Tensor view;
};

Lease acquire_buffer(const jitney_buffer_args& args);

/// Zeroed memory that is in no registry.
Lease allocate_buffer(const jitney_tensor* layout);

/// The registered buffer that holds `address`, or null.
std::shared_ptr<BufferEntry> shared_buffer_at(const void* address);

bool set_buffer_sharing(bool enabled);

}  // namespace jitney::core
