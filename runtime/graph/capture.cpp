#include "runtime/graph/capture.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "runtime/cuda/relaxed_scope.hpp"

namespace jitney::core {
namespace {

class Capturer {
 public:
  Capturer(Workspace& workspace, const Callbacks& callbacks)
      : workspace_(workspace),
        callbacks_(callbacks),
        stream_(callbacks.capture_stream != nullptr ? callbacks.capture_stream
                                                    : workspace.private_stream()),
        turn_(workspace.timeline(), stream_) {}

  void warm_up(Frame& frame) {
    stage_no_rows(frame, JITNEY_PHASE_WARMUP);
    between_hooks(JITNEY_HOOK_BEFORE_WARMUP, JITNEY_HOOK_AFTER_WARMUP, frame, [&] {
      for (int64_t run = 0; run < callbacks_.warmup_runs; ++run) callbacks_.step(frame.fields());
      synchronize();
    });
  }

  StagedGraph capture(Frame& frame) {
    stage_no_rows(frame, JITNEY_PHASE_CAPTURE);
    cuda::Graph captured;
    between_hooks(JITNEY_HOOK_BEFORE_CAPTURE, JITNEY_HOOK_AFTER_CAPTURE, frame, [&] {
      captured = cuda::capture(stream_, [&] { callbacks_.step(frame.fields()); });
    });
    const cuda::RelaxedScope relaxed(workspace_.kernel().device());
    StagedGraph graph(std::move(captured), workspace_.kernel());
    graph.upload(stream_);
    return graph;
  }

  void finish() {
    turn_.finish();
    synchronize();
  }

 private:
  void synchronize() const {
    const cuda::RelaxedScope relaxed(workspace_.kernel().device());
    cuda::driver().StreamSynchronize(stream_);
  }

  // It waits, so that a hook may read the buffers on any stream.
  void stage_no_rows(Frame& frame, int32_t phase) {
    frame.set_phase(phase, JITNEY_FALLBACK_NONE, stream_);
    turn_.note_inputs_written();
    workspace_.stager().prepare({}, frame.fields(), stream_).enqueue(workspace_.kernel(), stream_);
    synchronize();
  }

  // Other ranks may be waiting in the second hook, so it runs whatever happens.
  void between_hooks(int32_t before, int32_t after, const Frame& frame,
                     const std::function<void()>& body) const {
    if (!callbacks_.hook) return body();
    callbacks_.hook(before, frame.fields());
    std::exception_ptr first_error;
    try {
      body();
    } catch (...) {
      first_error = std::current_exception();
    }
    try {
      callbacks_.hook(after, frame.fields());
    } catch (...) {
      if (!first_error) throw;
    }
    if (first_error) std::rethrow_exception(first_error);
  }

  Workspace& workspace_;
  const Callbacks& callbacks_;
  CUstream stream_;
  Timeline::Turn turn_;
};

}  // namespace

void capture_buckets(Workspace& workspace, const Callbacks& callbacks, std::vector<Bucket*> buckets,
                     Bucket* only, CUstream stream) {
  std::erase_if(buckets, [](const Bucket* bucket) { return bucket->replays(); });
  // Largest first, so that smaller graphs can reuse what the step's allocator gave the larger.
  std::ranges::stable_sort(buckets, std::greater{},
                           [](const Bucket* bucket) { return bucket->frame.sizes().tokens; });
  Timeline::Turn(workspace.timeline(), stream).finish();
  Capturer capturer(workspace, callbacks);

  // A warm-up may move a workspace that grows, which a graph would go on using at its old address.
  for (Bucket* bucket : buckets) {
    if (!bucket->warmed_up) capturer.warm_up(bucket->frame);
  }
  std::vector<std::pair<Bucket*, StagedGraph>> graphs;
  for (Bucket* bucket : buckets) {
    if (only == nullptr || only == bucket)
      graphs.emplace_back(bucket, capturer.capture(bucket->frame));
  }
  capturer.finish();

  for (Bucket* bucket : buckets) bucket->warmed_up = true;
  for (auto& [bucket, graph] : graphs) bucket->graph = std::move(graph);
}

}  // namespace jitney::core
