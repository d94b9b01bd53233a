// A load's batch of selections, and the plan that it records for them.
#pragma once

#include "kernels/hisparse_load/params.cuh"
#include "kernels/host/shapes.hpp"

namespace jitney::core {

struct BatchShape {
  int64_t requests;
  int64_t queries;
  int64_t top_k;

  [[nodiscard]] int64_t columns() const { return queries * top_k; }
};

/// With one query, the tensor may lack the axis for them.
template <class T>
kernels::Selections<T> selections_of(const TensorOf<T>& tensor, BatchShape shape) {
  if (tensor.rank() != 3 && shape.queries == 1) {
    const kernels::Table<T> table = table_of(tensor, shape.requests, shape.top_k);
    return {table.data, table.stride, table.stride};
  }
  if (tensor.rank() != 3 || tensor.size(0) < shape.requests || tensor.size(1) != shape.queries ||
      tensor.size(2) < shape.top_k) {
    tensor.refuse(
        formatted("the shape [>= {}, {}, >= {}]", shape.requests, shape.queries, shape.top_k));
  }
  const TableStack<T> stack = table_stack_of(tensor, shape.top_k);
  return {stack.first.data, stack.stride, shape.queries == 1 ? stack.stride : stack.first.stride};
}

template <class Row>
kernels::MissPlan<Row> plan_of(const TensorOf<Row>& sources, const TensorOf<int32_t>& destinations,
                               const TensorOf<int32_t>& counts, BatchShape shape) {
  return {table_of(sources, shape.requests, shape.columns()),
          table_of(destinations, shape.requests, shape.columns()),
          vector_of(counts, shape.requests)};
}

/// For a load that takes all three tensors of a plan, or none.
template <class Args>
auto optional_plan_of(const Args& args, BatchShape shape) {
  const auto plan = [&] {
    return plan_of(*args.miss_src, *args.miss_dst, *args.miss_count, shape);
  };
  return args.miss_src || args.miss_dst || args.miss_count ? plan() : decltype(plan()){};
}

}  // namespace jitney::core
