// Running an executor's steps.
#include <algorithm>
#include <span>
#include <vector>

#include "runtime/python/binding/executor.hpp"
#include "runtime/python/binding/module.hpp"

namespace jitney::python {
namespace {

constexpr int kMaxStridedAxes = 3;  // of the staging kernel

/// The arguments that decide a step's bucket.
class Step {
 public:
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() = default;

  explicit Step(Arguments& args)
      : fields{.struct_size = sizeof fields,
               .tokens = args.integer("num_tokens", 0),
               .eager = args.flag() ? 1 : 0,
               .longest_context = args.integer("kv_seq_lens_host", 0)} {
    const std::vector<int64_t> counts = args.integers("dp_token_counts");
    Items flags("dp_is_decode", args.object());
    if (flags.left() != counts.size()) {
      refuse_argument(PyExc_ValueError, "dp_is_decode",
                      "expected %zu flags, one for each count, got %zu", counts.size(),
                      flags.left());
    }
    for (const int64_t count : counts) votes_.push_back({count, 0, flags.flag() ? 1 : 0});
    fields.votes = data_or_null(votes_);
    fields.vote_count = votes_.size();
  }

  jitney_step_args fields;

 private:
  std::vector<jitney_vote> votes_;
};

/// Whether the executor would do with `given` what torch's copy_ or padding should.
bool takes(const StaticInput& buffer, const BorrowedTensor& tensor, bool broadcast) {
  const jitney_tensor& given = *tensor.view();
  if (given.dtype.code != buffer.dtype.code || given.dtype.bits != buffer.dtype.bits ||
      given.ndim != std::ssize(buffer.shape)) {
    return false;
  }
  if (tensor.on_gpu() &&
      (buffer.device.type != JITNEY_DEVICE_CUDA || given.device.id != buffer.device.id)) {
    return false;
  }
  if (given.ndim > kMaxStridedAxes && !tensor.is_plain()) return false;
  const std::span shape(given.shape, buffer.shape.size());
  return !broadcast || std::ranges::equal(shape, buffer.shape) ||
         !std::ranges::equal(shape, buffer.shape,
                             [](int64_t size, int64_t full) { return size == full || size == 1; });
}

/// A step's inputs. One that its static buffer does not take as it is passes through Python first.
class StepInputs {
 public:
  StepInputs(const Executor& executor, const Bucket& bucket, Arguments& args, bool broadcast)
      : inputs_(bucket.inputs.size()), views_(inputs_.size()) {
    for (std::size_t i = 0; i < inputs_.size() && args.left() > 0; ++i) {
      PyObject* value = args.object();
      const StaticInput& buffer = bucket.inputs[i];
      if (value == Py_None || !buffer.tensor) continue;

      const char* name = executor.input_names[i].c_str();
      auto& [borrowed, conformed] = inputs_[i];
      if (!borrowed.try_borrow(name, value) || !takes(buffer, borrowed, broadcast)) {
        conformed = call_function(executor.conform.get(), "sOO", name, value, buffer.tensor.get());
        borrowed.borrow(name, conformed.get());
      }
      views_[i] = borrowed.view();
    }
  }

  void add_to(jitney_step_args& fields) const {
    fields.inputs = data_or_null(views_);
    fields.input_count = views_.size();
  }

 private:
  struct Input {
    BorrowedTensor borrowed;
    Object conformed;
  };

  std::vector<Input> inputs_;
  std::vector<const jitney_tensor*> views_;
};

/// Runs `call` on the current stream. An exception of the step function's comes back as it is.
template <class Call>
void drive(Executor& executor, Call call) {
  jitney_executor* handle = executor.get();
  jitney_stream stream = executor.stream_source.current_stream();
  check(without_gil([&] { return call(handle, stream); }));
}

using StepFunction = jitney_status (*)(jitney_executor*, const jitney_step_args*, jitney_stream,
                                       const jitney_frame**);

void run(Executor& executor, StepFunction function, const jitney_step_args& fields) {
  drive(executor, [&](jitney_executor* handle, jitney_stream stream) {
    return function(handle, &fields, stream, &executor.frame);
  });
}

const Bucket& bucket_of(const Executor& executor, int64_t size) {
  const auto bucket = executor.buckets.lower_bound(size);
  if (bucket == executor.buckets.end()) {
    throw Error(JITNEY_ERROR_STATE, "the executor is closed, or has no such bucket");
  }
  return bucket->second;
}

/// Returns the bucket in sequences, or 0 for a fallback.
Object choose(Arguments& args) {
  const Executor& executor = args.handle<Executor>();
  const Step step(args);
  jitney_choice choice{};
  check(jitney_executor_choose(executor.get(), &step.fields, &choice));
  return own(PyLong_FromLong(choice.bucket));
}

/// For a step with no bucket, which Python runs on the caller's tensors.
Object count_fallback(Arguments& args) {
  const Exclusive executor(args);
  const Step step(args);
  check(jitney_executor_step(executor->get(), &step.fields, nullptr, nullptr));
  return none();
}

template <StepFunction kFunction>
Object chosen_step(Arguments& args) {
  const Exclusive executor(args);
  Step step(args);
  // The buckets of a decode executor differ only in their sizes.
  const StepInputs inputs(*executor, bucket_of(*executor, 0), args, /*broadcast=*/false);
  inputs.add_to(step.fields);
  run(*executor, kFunction, step.fields);
  return none();
}

Object launch(Arguments& args) {
  drive(*Exclusive(args), jitney_executor_launch);
  return none();
}

Object replay(Arguments& args) {
  const Exclusive executor(args);
  const int64_t size = args.integer("bucket");
  jitney_step_args fields{.struct_size = sizeof fields, .tokens = size, .bucket = size};
  const StepInputs inputs(*executor, bucket_of(*executor, size), args, /*broadcast=*/true);
  inputs.add_to(fields);
  run(*executor, jitney_executor_step, fields);
  return none();
}

/// Pads every row of a bucket. Returns the addresses of the counts of real sequences and tokens.
Object stage_idle(Arguments& args) {
  const Exclusive executor(args);
  run(*executor, jitney_executor_stage,
      {.struct_size = sizeof(jitney_step_args), .bucket = args.integer("bucket")});
  const auto address = [](const jitney_tensor* count) {
    return reinterpret_cast<uintptr_t>(count->data) + count->byte_offset;
  };
  return own(Py_BuildValue("kk", address(executor->frame->real_sequences),
                           address(executor->frame->real_tokens)));
}

}  // namespace

Methods step_methods() {
  return {method<choose>("executor_choose"),
          method<count_fallback>("executor_count_fallback"),
          method<chosen_step<jitney_executor_step>>("executor_step"),
          method<chosen_step<jitney_executor_stage>>("executor_stage"),
          method<launch>("executor_launch"),
          method<replay>("executor_replay"),
          method<stage_idle>("executor_stage_idle")};
}

}  // namespace jitney::python
