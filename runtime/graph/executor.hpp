// The graph-bucketing executor. include/jitney/executor.h says what each call promises.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "runtime/graph/capture.hpp"
#include "runtime/graph/statistics.hpp"
#include "runtime/jit/runtime.hpp"

namespace jitney::core {

class Executor {
 public:
  /// Takes neither the declarations nor the callbacks from `options`.
  Executor(std::shared_ptr<Runtime> runtime, const jitney_executor_options& options, Policy policy,
           Specs specs, Callbacks callbacks);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const Specs& specs() const { return specs_; }

  void capture(std::span<const int64_t> variants, CUstream stream);
  void adopt(const jitney_adopt_args& args);

  /// Both return null for a step that is left to the caller.
  const jitney_frame* step(const jitney_step_args& args, CUstream stream);
  const jitney_frame* stage(const jitney_step_args& args, CUstream stream);
  void launch(CUstream stream);
  void fence(CUstream stream);
  void copy_result(std::size_t output, const jitney_tensor* destination, CUstream stream);

  [[nodiscard]] Json statistics() const;

 private:
  class Claim;
  class Call;

  /// A bucket can be staged before it has a graph.
  enum class Intent { kStage, kRun };

  /// A step whose bucket and frame are decided.
  struct Step {
    Decision decision;
    Inputs inputs;   // the tensors only during the call that brought them
    Bucket* bucket;  // null if it has none
    Frame* frame;
    int32_t fallback;
  };

  [[nodiscard]] const cuda::Device& device() const;
  void open_workspace(const cuda::Device& device);
  void capture(std::span<const int64_t> variants, Bucket* only, CUstream stream);
  [[nodiscard]] Inputs read_inputs(const jitney_step_args& args, Sizes real) const;
  bool leave_to_caller(const Decision& decision);
  Step plan(const jitney_step_args& args, const Decision& decision, Intent intent, CUstream stream);
  void refuse_unless_allowed(const Decision& decision, int32_t fallback);
  StageLaunch& prepare(const Step& step, Timeline::Turn& turn, CUstream stream);
  void run(const Step& step, StageLaunch* staging, CUstream stream);

  std::shared_ptr<Runtime> runtime_;
  Policy policy_;
  Specs specs_;
  Callbacks callbacks_;
  std::optional<int> ordinal_;  // none: the first call's thread decides
  bool eager_fallback_;
  bool caller_fallback_;
  bool capture_on_first_use_;
  bool share_inputs_;

  std::atomic_flag in_call_;
  StepStatistics statistics_;
  std::unique_ptr<Workspace> workspace_;
  std::optional<Step> staged_;
  const Frame* finished_ = nullptr;
};

}  // namespace jitney::core
