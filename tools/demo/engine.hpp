// A request's life in a HiSparse engine: all that a real one does with jitney, without the model.
#pragma once

#include <span>

#include <jitney/executor.hpp>
#include <jitney/kv_cache.hpp>

#include "runtime/json/json.hpp"
#include "tools/demo/corpus.hpp"

namespace jitney::demo {

class Engine {
 public:
  /// Captures a graph for each bucket up to `max_batch`.
  Engine(Runtime& runtime, const Model& model, const Corpus& corpus, int64_t max_batch,
         jitney_stream stream);

  /// Manifest items for what it can launch.
  static std::vector<core::Json> kernels(const Model& model);

  /// Stores the prompt, and returns the request's number.
  int64_t admit(const Request& request);
  void release(const Request& request) { cache_.release(request.number, stream_); }

  /// Enqueues one step, which stores each request's last token and loads its selections. Returns
  /// their device rows, [requests, layers, top_k], as a view that is valid until the next step.
  const jitney_tensor& decode(std::span<const Request> batch);

  [[nodiscard]] const KvCache& cache() const { return cache_; }
  [[nodiscard]] std::string statistics() const { return executor_.statistics(); }

 private:
  ExecutorOptions executor_options(int64_t max_batch);
  void enqueue_step(const Frame& frame);

  const Model& model_;
  const Corpus& corpus_;
  jitney_stream stream_;
  KvCache cache_;
  Executor executor_;
};

}  // namespace jitney::demo
