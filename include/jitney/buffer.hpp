// The registry of input buffers, for C++. buffer.h has the details.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include <jitney/buffer.h>
#include <jitney/core.hpp>

JITNEY_BEGIN_NAMESPACE

/// A lease on an entry of the registry, which converts to its view.
class SharedBuffer {
 public:
  /// If `tensor` becomes the entry, the registry keeps `owner` for as long as the entry lives.
  SharedBuffer(const std::string& name, const jitney_tensor* tensor,
               std::shared_ptr<void> owner = {}) {
    auto* kept = new std::shared_ptr<void>(std::move(owner));
    const auto args = detail::with_size<jitney_buffer_args>(
        {.name = name.c_str(), .tensor = tensor, .owner = kept, .release = drop_owner});
    jitney_buffer* buffer = nullptr;
    const jitney_status status = jitney_buffer_acquire(&args, &buffer);
    if (status != JITNEY_OK) drop_owner(kept);
    check(status);
    handle_.reset(buffer);
  }

  [[nodiscard]] const jitney_tensor* get() const noexcept JITNEY_LIFETIME_BOUND {
    return jitney_buffer_view(handle_.get(), nullptr);
  }
  const jitney_tensor* operator->() const noexcept { return get(); }
  operator const jitney_tensor*() const& noexcept { return get(); }
  /// A temporary's lease would end, and the memory with it, while queued work still uses it.
  operator const jitney_tensor*() const&& = delete;

 private:
  struct Release {
    void operator()(jitney_buffer* buffer) const noexcept { jitney_buffer_release(buffer); }
  };

  static void drop_owner(void* owner) { delete static_cast<std::shared_ptr<void>*>(owner); }

  std::unique_ptr<jitney_buffer, Release> handle_;
};

/// Returns the previous setting.
inline bool set_buffer_sharing(bool enabled) {
  return jitney_buffer_set_sharing(enabled ? 1 : 0) != 0;
}

JITNEY_END_NAMESPACE
