// The graph-bucketing executor, for C++. executor.h has the details.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <jitney/executor.h>
#include <jitney/ladder.hpp>
#include <jitney/runtime.hpp>
#include <jitney/tensor_list.hpp>
#include <jitney/tensor_spec.hpp>

JITNEY_BEGIN_NAMESPACE

using Frame = jitney_frame;
using Vote = jitney_vote;
using Choice = jitney_choice;

struct DecodePreset {
  int64_t page_size = 1;
  int32_t pad_slot = 0;
  int32_t pad_page = 0;
  jitney_dtype token_dtype = kInt32;
  jitney_dtype position_dtype = kInt32;
};

struct ExecutorOptions {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::optional<DecodePreset> decode;
  Ladder buckets;
  int64_t max_batch = 0;
  int64_t max_model_len = 0;
  int64_t dp_size = 1;
  int64_t dp_rank = 0;
  int64_t decode_batch_size_limit = 0;
  int64_t num_decoding_tokens = 1;
  std::vector<int64_t> variant_tokens;
  /// What these two throw comes back unchanged from the call that ran them.
  std::function<void(const Frame&)> step;
  std::function<void(int32_t event, const Frame&)> hook;
  jitney_stream capture_stream = nullptr;
  int64_t warmup_runs = 1;
  jitney_device device{};
  bool eager_fallback = false;
  bool capture_on_first_use = false;
  bool share_inputs = false;
};

/// All that describes a step, but for its tensors.
struct Batch {
  int64_t tokens = 0;
  int64_t sequences = 0;
  int64_t variant = 0;
  bool eager = false;
  int64_t longest_context = 0;
  std::span<const Vote> votes;  // borrowed
  int64_t bucket = 0;
};

/// What a bucket adopts. An empty list stands for the executor's own buffers.
struct Adoption {
  int64_t bucket = 0;
  int64_t variant = 0;
  std::vector<const jitney_tensor*> inputs;
  std::vector<const jitney_tensor*> outputs;
  jitney_graph graph = nullptr;
  bool replay_in_step = false;
};

class Executor {
 public:
  Executor(const Runtime& runtime, const ExecutorOptions& options)
      : input_count_(options.inputs.size() + (options.decode ? JITNEY_DECODE_INPUT_COUNT : 0)),
        output_count_(options.outputs.size()),
        handle_(
            nullptr,
            Destroy{std::make_unique<Callbacks>(Callbacks{options.step, options.hook, nullptr})}) {
    const detail::SpecArray inputs(options.inputs);
    const detail::SpecArray outputs(options.outputs);
    const DecodePreset preset = options.decode.value_or(DecodePreset{});
    const auto decode =
        detail::with_size<jitney_decode_preset>({.page_size = preset.page_size,
                                                 .pad_slot = preset.pad_slot,
                                                 .pad_page = preset.pad_page,
                                                 .token_dtype = preset.token_dtype,
                                                 .position_dtype = preset.position_dtype});
    const auto args = detail::with_size<jitney_executor_options>(
        {.inputs = inputs.data(),
         .input_count = options.inputs.size(),
         .outputs = outputs.data(),
         .output_count = options.outputs.size(),
         .decode = options.decode ? &decode : nullptr,
         .buckets = options.buckets.data(),
         .bucket_count = options.buckets.size(),
         .max_batch = options.max_batch,
         .max_model_len = options.max_model_len,
         .dp_size = options.dp_size,
         .dp_rank = options.dp_rank,
         .decode_batch_size_limit = options.decode_batch_size_limit,
         .num_decoding_tokens = options.num_decoding_tokens,
         .variant_tokens = options.variant_tokens.data(),
         .variant_tokens_count = options.variant_tokens.size(),
         .step = options.step ? &Callbacks::run_step : nullptr,
         .hook = options.hook ? &Callbacks::run_hook : nullptr,
         .user_data = &callbacks(),
         .capture_stream = options.capture_stream,
         .warmup_runs = options.warmup_runs,
         .device = options.device,
         .flags = (options.eager_fallback ? JITNEY_EXECUTOR_EAGER_FALLBACK : 0) |
                  (options.capture_on_first_use ? JITNEY_EXECUTOR_CAPTURE_ON_FIRST_USE : 0) |
                  (options.share_inputs ? JITNEY_EXECUTOR_SHARE_INPUTS : 0)});
    jitney_executor* executor = nullptr;
    check(jitney_executor_create(runtime.get(), &args, &executor));
    handle_.reset(executor);
  }

  [[nodiscard]] jitney_executor* get() const noexcept { return handle_.get(); }

  void capture(jitney_stream stream, const std::vector<int64_t>& variants = {}) {
    finish(jitney_executor_capture(get(), variants.data(), variants.size(), stream));
  }

  void adopt(const Adoption& adoption) {
    const auto args = detail::with_size<jitney_adopt_args>(
        {.bucket = adoption.bucket,
         .variant = adoption.variant,
         .inputs = all_or_none("inputs", adoption.inputs, input_count_),
         .outputs = all_or_none("outputs", adoption.outputs, output_count_),
         .graph = adoption.graph,
         .replay_in_step = adoption.replay_in_step});
    check(jitney_executor_adopt(get(), &args));
  }

  [[nodiscard]] Vote vote(const Batch& batch) const {
    return ask<Vote>(jitney_executor_vote, batch);
  }

  [[nodiscard]] Choice choose(const Batch& batch) const {
    return ask<Choice>(jitney_executor_choose, batch);
  }

  const Frame& step(const Batch& batch, TensorList inputs, jitney_stream stream) {
    return enqueue(jitney_executor_step, step_args(batch, inputs), stream);
  }

  const Frame& stage(const Batch& batch, TensorList inputs, jitney_stream stream) {
    return enqueue(jitney_executor_stage, step_args(batch, inputs), stream);
  }

  void launch(jitney_stream stream) { finish(jitney_executor_launch(get(), stream)); }

  void fence(jitney_stream stream) { check(jitney_executor_fence(get(), stream)); }

  void copy_result(std::size_t output, const jitney_tensor* destination, jitney_stream stream) {
    check(jitney_executor_copy_result(get(), output, destination, stream));
  }

  /// As JSON.
  [[nodiscard]] std::string statistics() const {
    return detail::text_from(jitney_executor_statistics, get());
  }

 private:
  struct Callbacks {
    static int32_t run_step(void* self, const Frame* frame) {
      auto& callbacks = *static_cast<Callbacks*>(self);
      return callbacks.catching([&] { callbacks.step(*frame); });
    }

    static int32_t run_hook(void* self, int32_t event, const Frame* frame) {
      auto& callbacks = *static_cast<Callbacks*>(self);
      return callbacks.catching([&] { callbacks.hook(event, *frame); });
    }

    template <class Body>
    int32_t catching(Body body) noexcept {
      try {
        body();
        return 0;
      } catch (...) {
        if (!thrown) thrown = std::current_exception();
        return 1;
      }
    }

    std::function<void(const Frame&)> step;
    std::function<void(int32_t, const Frame&)> hook;
    std::exception_ptr thrown;
  };

  /// It owns the callbacks, so that what they own outlives the graphs, in an assignment too.
  struct Destroy {
    void operator()(jitney_executor* executor) const noexcept { jitney_executor_destroy(executor); }

    std::unique_ptr<Callbacks> callbacks;
  };

  Callbacks& callbacks() { return *handle_.get_deleter().callbacks; }

  static jitney_step_args step_args(const Batch& batch, TensorList inputs) {
    return detail::with_size<jitney_step_args>({.inputs = inputs.data(),
                                                .input_count = inputs.size(),
                                                .tokens = batch.tokens,
                                                .sequences = batch.sequences,
                                                .variant = batch.variant,
                                                .eager = batch.eager,
                                                .longest_context = batch.longest_context,
                                                .votes = batch.votes.data(),
                                                .vote_count = batch.votes.size(),
                                                .bucket = batch.bucket});
  }

  static const jitney_tensor* const* all_or_none(const std::string& name, TensorList tensors,
                                                 std::size_t declared) {
    if (tensors.size() == 0) return nullptr;
    if (tensors.size() == declared) return tensors.data();
    throw Error(JITNEY_ERROR_INVALID_ARGUMENT, "adopt: " + name + ": expected none or " +
                                                   std::to_string(declared) + ", got " +
                                                   std::to_string(tensors.size()));
  }

  template <class Answer, class Function>
  Answer ask(Function function, const Batch& batch) const {
    const jitney_step_args args = step_args(batch, {});
    Answer answer{};
    check(function(get(), &args, &answer));
    return answer;
  }

  template <class Function>
  const Frame& enqueue(Function function, const jitney_step_args& args, jitney_stream stream) {
    const Frame* frame = nullptr;
    finish(function(get(), &args, stream, &frame));
    return *frame;
  }

  void finish(jitney_status status) {
    if (status == JITNEY_OK || !handle_) return check(status);
    // A callback may also have thrown after another failure, which is then the one to report.
    const std::exception_ptr thrown = std::exchange(callbacks().thrown, nullptr);
    if (status == JITNEY_ERROR_CALLBACK && thrown) std::rethrow_exception(thrown);
    check(status);
  }

  std::size_t input_count_;
  std::size_t output_count_;
  std::unique_ptr<jitney_executor, Destroy> handle_;
};

JITNEY_END_NAMESPACE
