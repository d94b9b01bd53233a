// The host side of the staging kernel: tensors become copies, and copies become a launch.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/stage/params.cuh"
#include "runtime/base/tensor_arg.hpp"
#include "runtime/cuda/function.hpp"
#include "runtime/jit/op.hpp"

namespace jitney::core {

extern const Op kStageOp;

/// The memory of a tensor that has been checked. It borrows the shape and the strides.
struct Region {
  static Region of(const jitney_tensor& tensor) {
    return {static_cast<std::byte*>(tensor.data) + tensor.byte_offset, tensor.dtype.bits / 8,
            tensor.ndim, tensor.shape, tensor.strides};
  }

  /// The same shape, row-major at `start`.
  [[nodiscard]] Region packed_at(std::byte* start) const {
    return {start, element_bytes, rank, shape, nullptr};
  }

  [[nodiscard]] int64_t bytes() const {
    int64_t total = element_bytes;
    for (int axis = 0; axis < rank; ++axis) total *= shape[axis];
    return total;
  }

  [[nodiscard]] bool is_packed() const;

  std::byte* data;
  int element_bytes;
  int rank;
  const int64_t* shape;
  const int64_t* strides;  // in elements; null if row-major
};

struct Padding {
  kernels::StagePad rule = kernels::StagePad::kFill;
  int64_t value = 0;  // one element, or the increment
};

/// Plans to write all of `to`, which is not empty, and on no axis smaller than `from`. With
/// null data, `from` is empty.
kernels::StageCopy plan_copy(std::string_view name, const Region& from, const Region& to,
                             Padding padding = {});

/// Plans to write the pair of int32 at `to`, which is aligned to 8 bytes.
kernels::StageCopy plan_counts(int32_t* to, int64_t first, int64_t second);

/// Carries out a copy within host memory.
void copy_on_host(const kernels::StageCopy& copy);

/// The arguments and the shape of one launch.
class StageLaunch {
 public:
  /// `copies` are in pinned memory, and stay there until the kernel has run. There may be none.
  explicit StageLaunch(std::span<const kernels::StageCopy> copies = {});

  /// Takes on the copies of `other`, with no fewer blocks than it had.
  void update(const StageLaunch& other);

  [[nodiscard]] bool idle() const { return params_.copy_count == 0; }
  [[nodiscard]] cuda::LaunchShape shape() const;
  [[nodiscard]] void* argument() { return &params_; }

  void enqueue(const cuda::Function& kernel, CUstream stream) const;

 private:
  kernels::StageParams params_;
};

}  // namespace jitney::core
