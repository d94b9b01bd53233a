#pragma once

#include "kernels/stage/stage.hpp"
#include "runtime/cuda/resources.hpp"

namespace jitney::core {

/// An executable graph whose first node is the staging kernel, so that a step is a single launch.
class StagedGraph {
 public:
  /// Every node of `graph` comes to depend fully on the staging kernel.
  StagedGraph(cuda::Graph graph, const cuda::Function& kernel);

  /// Works on a copy. A graph that the driver cannot copy (it has memory or conditional nodes) is
  /// used as it is, and gets its staging from a launch of its own.
  static StagedGraph adopt(CUgraph graph, const cuda::Function& kernel);

  /// Moves the cost of the first launch to now.
  void upload(CUstream stream) const;

  /// `staging` is idle if the inputs are in place already.
  void launch(const StageLaunch& staging, CUstream stream);

 private:
  StagedGraph(cuda::GraphExec executable, const cuda::Function& kernel)
      : kernel_(&kernel), executable_(std::move(executable)) {}

  [[nodiscard]] CUDA_KERNEL_NODE_PARAMS node_params(const StageLaunch& staging,
                                                    void** arguments) const;

  const cuda::Function* kernel_;
  cuda::Graph graph_;  // the node's handle is valid only as long as its graph
  cuda::GraphExec executable_;
  CUfunction function_ = nullptr;
  CUgraphNode node_ = nullptr;
  StageLaunch node_launch_;  // its grid only grows, since each change is slow in the driver
};

}  // namespace jitney::core
