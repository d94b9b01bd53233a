#include "runtime/graph/executor.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "kernels/host/faults.hpp"
#include "runtime/base/error.hpp"
#include "runtime/cuda/relaxed_scope.hpp"
#include "runtime/os/profiler.hpp"
#include "runtime/os/stopwatch.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kKnownFlags = JITNEY_EXECUTOR_EAGER_FALLBACK |
                                JITNEY_EXECUTOR_CAPTURE_ON_FIRST_USE |
                                JITNEY_EXECUTOR_SHARE_INPUTS | JITNEY_EXECUTOR_CALLER_FALLBACK;

std::string why_no_replay(const Decision& decision, int32_t fallback, const Policy& policy) {
  switch (fallback) {
    case JITNEY_FALLBACK_NOT_REPLAYABLE:
      return "a rank is not decoding, or has a context over max_model_len";
    case JITNEY_FALLBACK_MIXED_VARIANTS:
      return "the ranks ask for different variants";
    case JITNEY_FALLBACK_OVER_CAPACITY:
      return formatted("expected at most {} sequences, got {}", policy.capacity(), decision.demand);
    case JITNEY_FALLBACK_UNEVEN_TOKENS:
      return "a rank's tokens are no multiple of the tokens per sequence";
    default:
      return formatted("bucket {} of variant {} has no graph yet; capture or adopt one first",
                       decision.choice.bucket, decision.choice.variant);
  }
}

}  // namespace

/// The executor to one call.
class Executor::Claim {
 public:
  explicit Claim(std::atomic_flag& flag) : flag_(flag) {
    if (flag.test_and_set(std::memory_order_acquire)) {
      fail(JITNEY_ERROR_STATE, "the executor is in another call, on this thread or another");
    }
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { flag_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& flag_;
};

/// What every call that drives the GPU needs: the executor to itself, a context, a workspace.
class Executor::Call {
 public:
  explicit Call(Executor& executor)
      : claim_(executor.in_call_), device_(executor.device()), context_(device_) {
    if (!executor.workspace_) executor.open_workspace(device_);
  }

 private:
  Claim claim_;
  const cuda::Device& device_;
  cuda::ContextScope context_;
};

Executor::Executor(std::shared_ptr<Runtime> runtime, const jitney_executor_options& options,
                   Policy policy, Specs specs, Callbacks callbacks)
    : runtime_(std::move(runtime)),
      policy_(std::move(policy)),
      specs_(std::move(specs)),
      callbacks_(std::move(callbacks)),
      ordinal_(cuda::ordinal_of(options.device)),
      eager_fallback_((options.flags & JITNEY_EXECUTOR_EAGER_FALLBACK) != 0),
      caller_fallback_((options.flags & JITNEY_EXECUTOR_CALLER_FALLBACK) != 0),
      capture_on_first_use_((options.flags & JITNEY_EXECUTOR_CAPTURE_ON_FIRST_USE) != 0),
      share_inputs_((options.flags & JITNEY_EXECUTOR_SHARE_INPUTS) != 0),
      statistics_(policy_) {
  specs_.check(policy_.largest());
  if ((options.flags & ~kKnownFlags) != 0) {
    refuse_argument("flags", "expected JITNEY_EXECUTOR_* flags, got {}", options.flags);
  }
  if ((eager_fallback_ || capture_on_first_use_) && !callbacks_.step) {
    refuse_argument("step", "expected a function to fall back on or to capture, got NULL");
  }
  if (capture_on_first_use_ && policy_.dp_size() > 1) {
    refuse_argument("dp_size",
                    "expected 1 to capture on first use, as ranks must capture together, got {}",
                    policy_.dp_size());
  }
}

Executor::~Executor() {
  if (!workspace_) return;
  const cuda::RelaxedScope relaxed(device());
  workspace_.reset();
}

const cuda::Device& Executor::device() const {
  if (workspace_) return workspace_->kernel().device();
  return ordinal_ ? cuda::device(*ordinal_) : cuda::current_device();
}

void Executor::open_workspace(const cuda::Device& device) {
  const cuda::Function& kernel = runtime_->op_function(kStageOp, {}, device);
  const cuda::RelaxedScope relaxed(device);
  workspace_ = std::make_unique<Workspace>(specs_, policy_, kernel, share_inputs_);
}

void Executor::capture(std::span<const int64_t> variants, CUstream stream) {
  if (!callbacks_.step) fail(JITNEY_ERROR_STATE, "the executor has no step function to capture");
  const Call call(*this);
  constexpr int64_t kDefaultVariant = 0;
  capture(variants.empty() ? std::span(&kDefaultVariant, 1) : variants, nullptr, stream);
}

void Executor::capture(std::span<const int64_t> variants, Bucket* only, CUstream stream) {
  const ProfilerRange range("capture");
  const Stopwatch stopwatch;
  staged_.reset();
  finished_ = nullptr;
  std::vector<Bucket*> buckets;
  for (const int64_t variant : std::set(variants.begin(), variants.end())) {
    for (int index = 0; index < std::ssize(policy_.ladder()); ++index) {
      buckets.push_back(&workspace_->bucket(variant, index));
    }
  }
  capture_buckets(*workspace_, callbacks_, std::move(buckets), only, stream);
  statistics_.count_capture(stopwatch.milliseconds());
}

void Executor::adopt(const jitney_adopt_args& args) {
  if (args.replay_in_step != 0 && (args.graph != nullptr || !callbacks_.step)) {
    refuse_argument("replay_in_step", "expected a step function and no graph, got {}",
                    args.graph != nullptr ? "a graph" : "no step function");
  }
  const Call call(*this);
  const cuda::RelaxedScope relaxed(device());
  workspace_->adopt(args);
  staged_.reset();
  finished_ = nullptr;
}

const jitney_frame* Executor::step(const jitney_step_args& args, CUstream stream) {
  const ProfilerRange range("step");
  const Decision decision = policy_.decide(args);
  if (leave_to_caller(decision)) return nullptr;
  const Call call(*this);
  raise_faults(device(), stream);
  const Step step = plan(args, decision, Intent::kRun, stream);
  Timeline::Turn turn(workspace_->timeline(), stream);
  run(step, &prepare(step, turn, stream), stream);
  turn.finish();
  return &step.frame->fields();
}

const jitney_frame* Executor::stage(const jitney_step_args& args, CUstream stream) {
  const ProfilerRange range("stage");
  const Decision decision = policy_.decide(args);
  if (leave_to_caller(decision)) return nullptr;
  const Call call(*this);
  raise_faults(device(), stream);
  const Step step = plan(args, decision, Intent::kStage, stream);
  Timeline::Turn turn(workspace_->timeline(), stream);
  prepare(step, turn, stream).enqueue(workspace_->kernel(), stream);
  turn.finish();
  staged_ = step;
  return &step.frame->fields();
}

void Executor::launch(CUstream stream) {
  const ProfilerRange range("launch");
  const Call call(*this);
  if (!staged_) fail(JITNEY_ERROR_STATE, "no step is staged");
  refuse_unless_allowed(staged_->decision, staged_->fallback);
  Timeline::Turn turn(workspace_->timeline(), stream);
  const Step step = *std::exchange(staged_, std::nullopt);
  if (!turn.inputs_intact()) {
    fail(JITNEY_ERROR_STATE,
         "another executor has written the shared inputs since they were staged");
  }
  run(step, nullptr, stream);
  turn.finish();
}

void Executor::fence(CUstream stream) {
  const Call call(*this);
  Timeline::Turn(workspace_->timeline(), stream).finish();
}

void Executor::copy_result(std::size_t output, const jitney_tensor* destination, CUstream stream) {
  if (output >= specs_.outputs.size()) {
    refuse_argument("output", "expected one of the {} declared, got number {}",
                    specs_.outputs.size(), output);
  }
  const Call call(*this);
  const jitney_tensor* result =
      finished_ != nullptr ? finished_->fields().results[output] : nullptr;
  if (result == nullptr) fail(JITNEY_ERROR_STATE, "no step has left a result to copy");

  const TensorArg to("destination", destination);
  to.expect_dtype({result->dtype});
  if (to.rank() != result->ndim ||
      !std::equal(result->shape, result->shape + result->ndim, destination->shape)) {
    to.refuse("the result's shape");
  }
  if (to.count() == 0) return;
  const Region from = Region::of(*result);
  const bool dense = from.is_packed() && to.dense_from(0);
  if (!on_host(to.device())) to.expect_gpu(device().ordinal);
  if (on_host(to.device()) && !dense)
    to.refuse("a tensor on the GPU, as it or the result has gaps");

  Timeline::Turn turn(workspace_->timeline(), stream);
  if (dense) {
    cuda::copy_async(to.data(), from.data, to.count() * to.element_bytes(), stream);
  } else {
    StageLaunch copy;
    copy.add(plan_copy(to.name(), from, Region::of(*destination)));
    copy.enqueue(workspace_->kernel(), stream);
  }
  turn.finish();
}

Json Executor::statistics() const {
  return workspace_ ? statistics_.json(workspace_->graph_count(), workspace_->static_bytes())
                    : statistics_.json(0, 0);
}

Inputs Executor::read_inputs(const jitney_step_args& args, Sizes real) const {
  const std::size_t given = args.inputs != nullptr ? args.input_count : 0;
  const std::size_t declared = specs_.inputs.size();
  if (given > declared)
    refuse_argument("inputs", "expected the {} declared, got {}", declared, given);
  if (given < declared && (given > 0 || real.tokens > 0)) {
    refuse_argument("inputs", "expected the {} declared, got {}, without {}", declared, given,
                    specs_.inputs[given].name);
  }
  return {{args.inputs, given}, real};
}

bool Executor::leave_to_caller(const Decision& decision) {
  if (decision.choice.fallback == JITNEY_FALLBACK_NONE || !caller_fallback_) return false;
  const Claim claim(in_call_);
  staged_.reset();
  finished_ = nullptr;
  statistics_.count_step(decision, decision.choice.fallback);
  return true;
}

Executor::Step Executor::plan(const jitney_step_args& args, const Decision& decision, Intent intent,
                              CUstream stream) {
  const jitney_choice& choice = decision.choice;
  const Inputs inputs = read_inputs(args, decision.real);
  if (choice.fallback != JITNEY_FALLBACK_NONE) {
    refuse_unless_allowed(decision, choice.fallback);
    return {decision, inputs, nullptr, &workspace_->spill_frame(inputs, args, choice),
            choice.fallback};
  }
  if (Bucket* ready = workspace_->replaying_bucket(choice.variant, choice.index)) [[likely]] {
    return {decision, inputs, ready, &ready->frame, JITNEY_FALLBACK_NONE};
  }
  if (intent == Intent::kRun && !capture_on_first_use_) {
    refuse_unless_allowed(decision, JITNEY_FALLBACK_NOT_CAPTURED);
  }
  Bucket& bucket = workspace_->bucket(choice.variant, choice.index);
  if (!capture_on_first_use_) {
    // The step keeps its bucket's size, so that its collectives match other ranks'.
    return {decision, inputs, &bucket, &bucket.frame, JITNEY_FALLBACK_NOT_CAPTURED};
  }
  workspace_->stager().check(inputs, bucket.frame.fields());
  staged_.reset();
  const Inputs copies = workspace_->set_aside(inputs, stream);
  capture({&choice.variant, 1}, &bucket, stream);
  return {decision, copies, &bucket, &bucket.frame, JITNEY_FALLBACK_NONE};
}

void Executor::refuse_unless_allowed(const Decision& decision, int32_t fallback) {
  if (fallback == JITNEY_FALLBACK_NONE || eager_fallback_) return;
  statistics_.count_refusal(decision);
  fail(
      fallback == JITNEY_FALLBACK_NOT_CAPTURED ? JITNEY_ERROR_STATE : JITNEY_ERROR_INVALID_ARGUMENT,
      "the step cannot replay, and the eager fallback is off: {}",
      why_no_replay(decision, fallback, policy_));
}

StageLaunch& Executor::prepare(const Step& step, Timeline::Turn& turn, CUstream stream) {
  StageLaunch& staging = workspace_->stager().prepare(step.inputs, step.frame->fields(), stream);
  staged_.reset();
  finished_ = nullptr;
  turn.note_inputs_written();
  if (step.bucket == nullptr) workspace_->note_spill_frame_staged();
  step.frame->cut_results(specs_.outputs, step.decision.real);
  step.frame->set_phase(
      step.fallback == JITNEY_FALLBACK_NONE ? JITNEY_PHASE_REPLAY : JITNEY_PHASE_EAGER,
      step.fallback, stream);
  return staging;
}

void Executor::run(const Step& step, StageLaunch* staging, CUstream stream) {
  step.frame->set_phase(step.frame->fields().phase, step.fallback, stream);
  if (step.bucket != nullptr && step.bucket->graph) {
    step.bucket->graph->launch(staging, stream);
  } else {
    if (staging != nullptr) staging->enqueue(workspace_->kernel(), stream);
    callbacks_.step(step.frame->fields());
  }
  statistics_.count_step(step.decision, step.fallback);
  finished_ = step.frame;
}

}  // namespace jitney::core
