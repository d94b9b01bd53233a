#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/cuda/resources.hpp"
#include "runtime/tensor/tensor_arg.hpp"

namespace jitney::core {

/// The memory of a tensor on that GPU. Refuses one with gaps, which others may be writing to.
std::span<std::byte> memory_of(const TensorArg& tensor, int ordinal);

/// A copy on the GPU of the memory that trials write. It needs a ContextScope throughout.
class Backup {
 public:
  Backup(std::vector<std::span<std::byte>> regions, CUstream stream);
  Backup(const Backup&) = delete;
  Backup& operator=(const Backup&) = delete;
  /// Restores once more, so that a failed tuning leaves no trace either.
  ~Backup();

  /// In stream order.
  void restore() const;

  [[nodiscard]] bool covers(const void* address) const;

 private:
  std::vector<std::span<std::byte>> regions_;
  std::vector<cuda::DeviceMemory> copies_;
  CUstream stream_;
};

}  // namespace jitney::core
