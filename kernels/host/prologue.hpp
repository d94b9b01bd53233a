// The checks of a fused store's norm and RoPE.
#pragma once

#include <limits>

#include "kernels/device/prologue.cuh"
#include "kernels/host/stores.hpp"

namespace jitney::core {

/// A weight or a bias.
inline const kernels::u8* coefficients_of(const TensorArg& tensor, int64_t values) {
  if (tensor.rank() != 1 || tensor.size(0) != values) {
    tensor.refuse(formatted("the shape [{}]", values));
  }
  return flat_rows_of(tensor, values, 16).data;
}

/// For `tokens` tokens of `values` values each.
template <class Args>
kernels::Prologue prologue_of(const Args& args, const TensorArg& angles, int64_t tokens,
                              int64_t values) {
  using Limits = std::numeric_limits<float>;
  if (!(args.eps >= Limits::min() && args.eps <= Limits::max())) {
    refuse_argument("eps", "expected a positive number that fp32 can hold, got {}", args.eps);
  }
  if (args.positions.rank() != 1 || args.positions.size(0) != tokens) {
    args.positions.refuse(formatted("the shape [{}], a position for each token", tokens));
  }
  const FlatRows table = flat_rows_of(angles, kernels::kRopeValues, 16);
  if (table.count == 0) angles.refuse("at least one row");
  return {.weight = coefficients_of(args.weight, values),
          .eps = static_cast<float>(args.eps),
          .positions = indices_of(args.positions, tokens),
          .angles = table,
          .angle_rows = table.count};
}

}  // namespace jitney::core
