#pragma once

#include <optional>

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

  [[nodiscard]] bool runs_uncopied(CUgraph graph) const { return uncopied_ == graph; }

  /// Moves the cost of the first launch to now.
  void upload(CUstream stream) const;

  /// With null `staging`, the inputs are in place already.
  void launch(StageLaunch* staging, CUstream stream);

 private:
  StagedGraph(CUgraph uncopied, const cuda::Function& kernel);

  [[nodiscard]] CUDA_KERNEL_NODE_PARAMS node_params(const StageLaunch& staging,
                                                    void** arguments) const;
  void set_staging(StageLaunch& staging);

  const cuda::Function* kernel_;
  cuda::Graph graph_;           // the node's handle is valid only as long as its graph
  CUgraph uncopied_ = nullptr;  // the caller's, in place of `graph_`
  cuda::GraphExec executable_;
  CUfunction function_ = nullptr;
  CUgraphNode node_ = nullptr;
  std::optional<StageLaunch> node_holds_ = StageLaunch();  // unknown after a failed update
};

}  // namespace jitney::core
