// Memory for the demo, the benchmark and the tests. Needs a current context.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include <jitney/core.hpp>

#include "runtime/cuda/resources.hpp"

namespace jitney::reference {

struct Placement {
  CUstream stream = nullptr;
  bool pinned = false;
  /// Bytes on either side that nothing may write. Without them compute-sanitizer sees every
  /// stray access; with them a test sees stray writes by itself.
  std::size_t guard_bytes = 0;

  [[nodiscard]] Placement on_host() const { return {stream, true, guard_bytes}; }
};

/// Transfers run in the placement's stream, and are complete when they return.
class GpuBytes {
 public:
  GpuBytes(std::size_t bytes, const Placement& placement);

  [[nodiscard]] std::byte* data() const { return start_ + placement_.guard_bytes; }
  [[nodiscard]] jitney_device device() const { return device_; }

  void fill(uint8_t byte) const;
  void write(const void* from, std::size_t offset, std::size_t bytes) const;
  void read(void* to, std::size_t offset, std::size_t bytes) const;
  [[nodiscard]] bool guards_intact() const;

 private:
  void transfer(void* to, const void* from, std::size_t bytes) const;

  Placement placement_;
  std::size_t bytes_;
  jitney_device device_ = kHost;
  core::cuda::DeviceMemory device_memory_;
  core::cuda::PinnedMemory pinned_memory_;
  std::byte* start_;
};

/// uint16_t stands for bf16.
template <class T>
constexpr jitney_dtype dtype_of() {
  if (std::is_same_v<T, float>) return kFloat32;
  if (std::is_same_v<T, uint16_t>) return kBFloat16;
  return {std::is_signed_v<T> ? JITNEY_DTYPE_INT : JITNEY_DTYPE_UINT, 8 * sizeof(T), 1};
}

template <class T>
class GpuArray {
 public:
  GpuArray(int64_t size, const Placement& placement)
      : size_(size), bytes_(size * sizeof(T), placement) {}

  GpuArray(const std::vector<T>& values, const Placement& placement)
      : GpuArray(std::ssize(values), placement) {
    write(values);
  }

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(bytes_.data()); }
  [[nodiscard]] const GpuBytes& bytes() const { return bytes_; }

  void write(std::span<const T> values, int64_t first = 0) const {
    bytes_.write(values.data(), first * sizeof(T), values.size_bytes());
  }

  [[nodiscard]] std::vector<T> read(int64_t first, int64_t count) const {
    std::vector<T> values(count);
    bytes_.read(values.data(), first * sizeof(T), count * sizeof(T));
    return values;
  }

  [[nodiscard]] std::vector<T> read() const { return read(0, size_); }

  [[nodiscard]] Tensor tensor() const { return tensor({size_}); }

  [[nodiscard]] Tensor tensor(std::initializer_list<int64_t> shape,
                              std::initializer_list<int64_t> strides = {},
                              int64_t first = 0) const {
    return {data() + first, bytes_.device(), dtype_of<T>(), shape, strides};
  }

 private:
  int64_t size_;
  GpuBytes bytes_;
};

}  // namespace jitney::reference
