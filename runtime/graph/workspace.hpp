// All that an executor holds on its GPU. Creating, using and destroying it need a context.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/graph/buffers.hpp"
#include "runtime/graph/staged_graph.hpp"
#include "runtime/graph/stager.hpp"
#include "runtime/graph/timeline.hpp"

namespace jitney::core {

struct Bucket {
  Bucket(Frame::Contents contents, int32_t* real_counts, int ordinal)
      : frame(std::move(contents), real_counts, ordinal) {}

  [[nodiscard]] bool replays() const { return graph || replay_in_step; }

  Frame frame;
  std::optional<StagedGraph> graph;
  bool replay_in_step = false;
  bool warmed_up = false;
};

class Workspace {
 public:
  Workspace(const Specs& specs, const Policy& policy, const cuda::Function& kernel,
            bool share_inputs);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { timeline_.drain(); }

  [[nodiscard]] const cuda::Function& kernel() const { return kernel_; }
  [[nodiscard]] CUstream private_stream() const { return stream_.get(); }
  [[nodiscard]] Timeline& timeline() { return timeline_; }
  [[nodiscard]] Stager& stager() { return stager_; }

  /// Null unless the bucket has a graph.
  [[nodiscard]] Bucket* replaying_bucket(int64_t variant, int index) const;
  /// Unless it has adopted others, a bucket gets views of the executor's own buffers.
  Bucket& bucket(int64_t variant, int index);
  void adopt(const jitney_adopt_args& args);

  /// A frame of the step's own size. The last one that was staged stays valid, with its memory,
  /// until a newer one is: its results may be this step's inputs, and this step may yet fail.
  Frame& spill_frame(const Inputs& inputs, const jitney_step_args& step,
                     const jitney_choice& choice);
  void note_spill_frame_staged() { spill_frame_staged_ = true; }

  /// Copies of checked inputs, out of reach of a warm-up: that writes all that a step writes, and
  /// one step's results are often the next one's inputs. They last until the next step.
  Inputs set_aside(const Inputs& inputs, CUstream stream);

  [[nodiscard]] int64_t graph_count() const;
  [[nodiscard]] int64_t static_bytes() const;

 private:
  std::unique_ptr<Bucket>& place_of(int64_t variant, int index);
  std::unique_ptr<Bucket> make_bucket(int64_t variant, int index,
                                      const jitney_tensor* const* inputs,
                                      const jitney_tensor* const* outputs);

  const Specs& specs_;
  const Policy& policy_;
  const cuda::Function& kernel_;
  int ordinal_;
  bool share_inputs_;
  cuda::Stream stream_ = cuda::make_stream();
  Timeline timeline_;
  Stager stager_;
  Buffers inputs_;
  Buffers outputs_;
  std::map<int64_t, std::vector<std::unique_ptr<Bucket>>> buckets_by_variant_;
  std::unique_ptr<Frame> spill_frame_;
  std::unique_ptr<Frame> previous_spill_frame_;
  bool spill_frame_staged_ = false;
  std::unique_ptr<Frame> aside_frame_;
};

}  // namespace jitney::core
