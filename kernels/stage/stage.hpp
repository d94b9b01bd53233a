// The host side of the staging kernel: tensors become copies, and copies become a launch.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "kernels/stage/params.cuh"
#include "runtime/base/tensor_arg.hpp"
#include "runtime/cuda/function.hpp"
#include "runtime/jit/op.hpp"

namespace jitney::core {

extern const Op kStageOp;

/// The memory of a tensor of at most Tensor::kMaxRank axes. Strides count elements.
struct Region {
  static Region of(const jitney_tensor& tensor);

  /// The same shape, row-major at `start`.
  [[nodiscard]] Region packed_at(std::byte* start) const;
  [[nodiscard]] bool is_packed() const;
  [[nodiscard]] int64_t count() const;

  std::byte* data;
  int element_bytes;
  int rank;
  std::array<int64_t, Tensor::kMaxRank> shape;
  std::array<int64_t, Tensor::kMaxRank> strides;
};

struct Padding {
  kernels::StagePad rule = kernels::StagePad::kFill;
  int64_t value = 0;  // one element, or the increment
};

/// Plans to write all of `to`, which is not empty, and on no axis smaller than `from`.
kernels::StageCopy plan_copy(std::string_view name, const Region& from, const Region& to,
                             Padding padding = {});

/// Carries out a copy within host memory.
void copy_on_host(const kernels::StageCopy& copy);

/// The arguments and the shape of one launch. With nothing added, the kernel does nothing.
class StageLaunch {
 public:
  void clear();
  void set_counts(int32_t* destination, int64_t sequences, int64_t tokens);
  void add(const kernels::StageCopy& copy);

  [[nodiscard]] bool full() const { return params_.copy_count == kernels::kStageCopies; }
  [[nodiscard]] cuda::LaunchShape shape() const;
  [[nodiscard]] void* argument() { return &params_; }

  void enqueue(const cuda::Function& kernel, CUstream stream);

 private:
  kernels::StageParams params_{};
};

}  // namespace jitney::core
