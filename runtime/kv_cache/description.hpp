// The structs by which the C ABI shows a KV cache to its caller.
#pragma once

#include <deque>
#include <vector>

#include "runtime/kv_cache/requests.hpp"

namespace jitney::core::kv {

class Description {
 public:
  explicit Description(const Backend& backend);
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;
  ~Description() = default;

  [[nodiscard]] const jitney_kv_cache_info& info() const { return info_; }
  const jitney_kv_cache_state& status(const Requests& requests) noexcept;

 private:
  const jitney_tensor* view(const void* data, jitney_dtype dtype,
                            std::initializer_list<int64_t> shape);
  const jitney_tensor* pool_of(int layer);

  const Backend& backend_;
  std::deque<Tensor> tensors_;
  std::deque<jitney_kv_layer> layers_;
  std::vector<const jitney_kv_layer*> layer_addresses_;
  jitney_kv_cache_info info_{};
  std::vector<int64_t> slots_;
  std::vector<int64_t> broken_;
  std::vector<int64_t> hits_;
  std::vector<int64_t> misses_;
  jitney_kv_cache_state state_{};
};

}  // namespace jitney::core::kv
