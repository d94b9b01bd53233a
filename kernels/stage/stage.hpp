// The host side of the staging kernel: tensors become copies, and copies become a launch.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/stage/params.cuh"
#include "runtime/cuda/function.hpp"
#include "runtime/jit/op.hpp"
#include "runtime/tensor/tensor_arg.hpp"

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
  int64_t value = 0;       // one element, or the increment
  uint32_t page_size = 0;  // unless 0, `value` is a slot in a page that no real element may name
};

/// Plans to write all of `to`, which is not empty, and on no axis smaller than `from`. With
/// null data, `from` is empty. If its elements are wider, they are int64 and `to` holds int32.
kernels::StageCopy plan_copy(std::string_view name, const Region& from, const Region& to,
                             Padding padding = {});

/// Carries out a copy within host memory.
void copy_on_host(const kernels::StageCopy& copy);

/// The arguments of one launch. With nothing added, the kernel does nothing.
class StageLaunch {
 public:
  void clear();
  void set_counts(int32_t* destination, int64_t sequences, int64_t tokens);
  /// Lasts through clear().
  void set_faults(kernels::FaultReport faults) { params_.faults = faults; }
  void add(const kernels::StageCopy& copy);
  /// If the launch is full, this enqueues it first and starts a new one.
  void add(const kernels::StageCopy& copy, const cuda::Function& kernel, CUstream stream);

  /// Gives each copy at least the blocks that `earlier` has in its place.
  void keep_blocks_of(const StageLaunch& earlier);
  [[nodiscard]] bool operator==(const StageLaunch& other) const;

  [[nodiscard]] cuda::LaunchShape shape() const;
  [[nodiscard]] void* argument() { return &params_; }

  void enqueue(const cuda::Function& kernel, CUstream stream);

 private:
  kernels::StageParams params_{.blocks = {1}};
};

}  // namespace jitney::core
