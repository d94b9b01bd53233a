// A request's life in a HiSparse engine: all that a real one does with jitney, without the model.
#pragma once

#include <span>

#include <jitney/executor.hpp>

#include "runtime/json/json.hpp"
#include "tools/demo/corpus.hpp"
#include "tools/demo/pools.hpp"

namespace jitney::demo {

class Engine {
 public:
  /// Captures a graph for each bucket up to `max_batch`.
  Engine(Runtime& runtime, const Model& model, const Corpus& corpus, const Pools& pools,
         int64_t max_batch, jitney_stream stream);

  /// Manifest items for what it can launch.
  static std::vector<core::Json> kernels(const Model& model);

  /// Stores the prompt, backs it up to the host, and sets the request's state up.
  void admit(const Request& request);
  void release(const Request& request);

  /// Enqueues one step, which stores each request's last token and loads its selections. Returns
  /// their device rows, [requests, layers, top_k], as a view that is valid until the next step.
  const jitney_tensor& decode(std::span<const Request> batch);

  [[nodiscard]] std::string statistics() const { return executor_.statistics(); }

 private:
  ExecutorOptions executor_options(int64_t max_batch);
  void enqueue_step(const Frame& frame);
  void load(Group group, const Frame& frame);
  void store(int64_t layer, const Tensor& values, const jitney_tensor* index_rows,
             const jitney_tensor* kv_rows, jitney_stream stream);
  void transfer(bool to_host, const jitney_tensor* host_rows, const jitney_tensor* device_rows);
  void reset(const Request& request, bool admitted);

  Runtime& runtime_;
  const Model& model_;
  const Corpus& corpus_;
  const Pools& pools_;
  jitney_stream stream_;
  GpuArray<int64_t> counting_;  // 0, 1, 2 and so on: any run of rows is a slice of it
  Executor executor_;
};

}  // namespace jitney::demo
