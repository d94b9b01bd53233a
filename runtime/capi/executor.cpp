#include "runtime/graph/executor.hpp"

#include <jitney/executor.h>

#include "runtime/capi/give_json.hpp"
#include "runtime/capi/handles.hpp"

using namespace jitney::core;

struct jitney_executor {
  Executor executor;
};

namespace {

template <class Handle>
auto& executor_of(Handle* handle) {
  return required(handle, "executor").executor;
}

/// The caller's array has the stride of the caller's release.
void read_specs(const jitney_tensor_spec* array, std::size_t count, std::string_view name,
                Spec (*read)(const jitney_tensor_spec&), std::vector<Spec>& specs) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t stride = required(array, name).struct_size;
    const auto* given = reinterpret_cast<const jitney_tensor_spec*>(
        reinterpret_cast<const std::byte*>(array) + i * stride);
    const std::string place = formatted("{}[{}]", name, i);
    if (given->struct_size != stride) {
      refuse_argument(formatted("{}.struct_size", place), "expected {}, as in the first, got {}",
                      stride, given->struct_size);
    }
    specs.push_back(read(read_struct(given, place)));
  }
}

Specs read_specs(const jitney_executor_options& options, const Policy& policy) {
  Specs specs;
  if (options.decode != nullptr) {
    specs.inputs = decode_inputs(read_struct(options.decode, "decode"), policy);
  }
  read_specs(options.inputs, options.input_count, "inputs", Spec::input, specs.inputs);
  read_specs(options.outputs, options.output_count, "outputs", Spec::output, specs.outputs);
  return specs;
}

template <class Callback>
void call_back(std::string_view name, const jitney_frame& frame, Callback callback) {
  const uint64_t failures_before = failure_count();
  const int32_t result = callback();
  if (result == 0) return;
  const std::string cause =
      failure_count() != failures_before ? formatted(", after: {}", jitney_last_error()) : "";
  fail(JITNEY_ERROR_CALLBACK, "{} returned {} for {} sequences of variant {}{}", name, result,
       frame.sequences, frame.variant, cause);
}

Callbacks read_callbacks(const jitney_executor_options& options) {
  if (options.warmup_runs < 0)
    refuse_argument("warmup_runs", "expected 1 or more, got {}", options.warmup_runs);
  Callbacks callbacks{.capture_stream = options.capture_stream,
                      .warmup_runs = std::max<int64_t>(options.warmup_runs, 1)};
  if (options.step != nullptr) {
    callbacks.step = [step = options.step, data = options.user_data](const jitney_frame& frame) {
      call_back("the step function", frame, [&] { return step(data, &frame); });
    };
  }
  if (options.hook != nullptr) {
    callbacks.hook = [hook = options.hook, data = options.user_data](int32_t event,
                                                                     const jitney_frame& frame) {
      call_back("the hook", frame, [&] { return hook(data, event, &frame); });
    };
  }
  return callbacks;
}

void give_frame(const jitney_frame* frame, const jitney_frame** destination) {
  if (destination != nullptr) *destination = frame;
}

}  // namespace

jitney_status jitney_executor_create(jitney_runtime* runtime,
                                     const jitney_executor_options* options,
                                     jitney_executor** executor) {
  return guarded("executor_create", [&] {
    required(executor, "executor") = nullptr;
    const jitney_executor_options fields = read_struct(options, "options");
    const Policy policy(fields);
    *executor = new jitney_executor{
        {share(runtime), fields, policy, read_specs(fields, policy), read_callbacks(fields)}};
  });
}

void jitney_executor_destroy(jitney_executor* executor) {
  delete executor;
}

jitney_status jitney_executor_inputs(const jitney_executor* executor, char** json) {
  return give_json("executor_inputs", json,
                   [&] { return describe_inputs(executor_of(executor).specs().inputs); });
}

jitney_status jitney_executor_capture(jitney_executor* executor, const int64_t* variants,
                                      size_t variant_count, jitney_stream stream) {
  return guarded("executor_capture", [&] {
    if (variant_count > 0) required(variants, "variants");
    executor_of(executor).capture({variants, variant_count}, stream);
  });
}

jitney_status jitney_executor_adopt(jitney_executor* executor, const jitney_adopt_args* args) {
  return guarded("executor_adopt", [&] { executor_of(executor).adopt(read_struct(args, "args")); });
}

jitney_status jitney_executor_vote(const jitney_executor* executor, const jitney_step_args* args,
                                   jitney_vote* vote) {
  return guarded("executor_vote", [&] {
    required(vote, "vote") = executor_of(executor).policy().vote(read_struct(args, "args"));
  });
}

jitney_status jitney_executor_choose(const jitney_executor* executor, const jitney_step_args* args,
                                     jitney_choice* choice) {
  return guarded("executor_choose", [&] {
    required(choice, "choice") =
        executor_of(executor).policy().decide(read_struct(args, "args")).choice;
  });
}

jitney_status jitney_executor_step(jitney_executor* executor, const jitney_step_args* args,
                                   jitney_stream stream, const jitney_frame** frame) {
  return guarded("executor_step", [&] {
    give_frame(executor_of(executor).step(read_struct(args, "args"), stream), frame);
  });
}

jitney_status jitney_executor_stage(jitney_executor* executor, const jitney_step_args* args,
                                    jitney_stream stream, const jitney_frame** frame) {
  return guarded("executor_stage", [&] {
    give_frame(executor_of(executor).stage(read_struct(args, "args"), stream), frame);
  });
}

jitney_status jitney_executor_launch(jitney_executor* executor, jitney_stream stream) {
  return guarded("executor_launch", [&] { executor_of(executor).launch(stream); });
}

jitney_status jitney_executor_fence(jitney_executor* executor, jitney_stream stream) {
  return guarded("executor_fence", [&] { executor_of(executor).fence(stream); });
}

jitney_status jitney_executor_copy_result(jitney_executor* executor, size_t output,
                                          const jitney_tensor* destination, jitney_stream stream) {
  return guarded("executor_copy_result",
                 [&] { executor_of(executor).copy_result(output, destination, stream); });
}

jitney_status jitney_executor_statistics(const jitney_executor* executor, char** json) {
  return give_json("executor_statistics", json, [&] { return executor_of(executor).statistics(); });
}
