// Running an executor's steps.
#include <algorithm>
#include <array>
#include <memory_resource>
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
               .tokens = args.integer("tokens", 0),
               .variant = args.integer("variant"),
               .eager = args.flag() ? 1 : 0,
               .longest_context = args.integer("longest_context", 0)} {
    if (args.skip_none()) return;
    for (Items votes("votes", args.object()); votes.left() > 0;) {
      Items vote("votes", votes.object());
      if (vote.left() != 3) {
        refuse_argument(PyExc_ValueError, "votes", "expected 3 numbers in each, got %zu",
                        vote.left());
      }
      votes_.push_back({vote.integer("votes"), vote.integer("votes"), vote.flag() ? 1 : 0});
    }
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
  if (given.dtype.code == kDLComplex) return false;  // PyTorch may have yet to conjugate it
  if (given.ndim > kMaxStridedAxes && !tensor.is_plain()) return false;
  const std::span shape(given.shape, buffer.shape.size());
  return !broadcast || std::ranges::equal(shape, buffer.shape, [](int64_t size, int64_t full) {
    return size != 1 || full == 1;
  });
}

/// A step's inputs. One that its static buffer does not take as it is passes through Python first.
class StepInputs {
 public:
  StepInputs(const Executor& executor, const Bucket& bucket, Arguments& args, bool broadcast)
      : inputs_(bucket.inputs.size(), &memory_), views_(inputs_.size(), &memory_) {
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

  std::array<std::byte, 2048> room_;  // so that a usual step allocates nothing
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<Input> inputs_;
  std::pmr::vector<const jitney_tensor*> views_;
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

const jitney_frame* run(Executor& executor, StepFunction function, const jitney_step_args& fields) {
  const jitney_frame* frame = nullptr;
  drive(executor, [&](jitney_executor* handle, jitney_stream stream) {
    return function(handle, &fields, stream, &frame);
  });
  return frame;
}

/// Null if it has no graph.
const Bucket* captured_bucket(const Executor& executor, int64_t variant, int64_t size) {
  const auto found = executor.buckets.find({variant, size});
  return found != executor.buckets.end() && found->second.graph.get() != Py_None ? &found->second
                                                                                 : nullptr;
}

jitney_choice choice_for(const Executor& executor, const Step& step) {
  jitney_choice choice{};
  check(jitney_executor_choose(executor.get(), &step.fields, &choice));
  return choice;
}

Object to_key(const jitney_choice& choice, const Step& step) {
  return own(Py_BuildValue("lll", choice.variant, choice.bucket, step.fields.tokens));
}

Object vote(Arguments& args) {
  const Executor& executor = args.handle<Executor>();
  const Step step(args);
  jitney_vote cast{};
  check(jitney_executor_vote(executor.get(), &step.fields, &cast));
  return own(Py_BuildValue("lll", cast.tokens, cast.variant, cast.can_replay));
}

Object choose(Arguments& args) {
  const Executor& executor = args.handle<Executor>();
  const Step step(args);
  return to_key(choice_for(executor, step), step);
}

/// For a step with no bucket. It is counted, and refused unless Python may run it.
Object fall_back(Arguments& args) {
  const Exclusive executor(args);
  Step step(args);
  const std::vector<const jitney_tensor*> unread(executor->input_names.size());
  step.fields.inputs = data_or_null(unread);
  step.fields.input_count = unread.size();
  check(jitney_executor_step(executor->get(), &step.fields, nullptr, nullptr));
  return none();
}

/// Does nothing, and returns None, if no graph serves the step.
template <StepFunction kFunction>
Object chosen_step(Arguments& args) {
  const Exclusive executor(args);
  Step step(args);
  const jitney_choice choice = choice_for(*executor, step);
  const Bucket* bucket = captured_bucket(*executor, choice.variant, choice.bucket);
  if (bucket == nullptr) return none();
  const StepInputs inputs(*executor, *bucket, args, /*broadcast=*/false);
  inputs.add_to(step.fields);
  run(*executor, kFunction, step.fields);
  return to_key(choice, step);
}

/// A step that fills the bucket that it names, with inputs that may be broadcast.
Object full_step(Arguments& args) {
  const Exclusive executor(args);
  const int64_t size = args.integer("bucket");
  const Bucket* bucket = captured_bucket(*executor, 0, size);
  if (bucket == nullptr) {
    throw Error(JITNEY_ERROR_STATE, "the executor is closed, or has no such bucket");
  }
  jitney_step_args fields{.struct_size = sizeof fields, .tokens = size, .bucket = size};
  const StepInputs inputs(*executor, *bucket, args, /*broadcast=*/true);
  inputs.add_to(fields);
  run(*executor, jitney_executor_step, fields);
  return none();
}

Object launch(Arguments& args) {
  drive(*Exclusive(args), jitney_executor_launch);
  return none();
}

Object fence(Arguments& args) {
  drive(*Exclusive(args), jitney_executor_fence);
  return none();
}

/// Pads every row of a bucket. Returns the addresses of the counts of real sequences and tokens.
Object stage_idle(Arguments& args) {
  const Exclusive executor(args);
  const jitney_frame* frame = run(*executor, jitney_executor_stage,
                                  {.struct_size = sizeof(jitney_step_args),
                                   .variant = args.integer("variant"),
                                   .bucket = args.integer("bucket")});
  const auto address = [](const jitney_tensor* count) {
    return reinterpret_cast<uintptr_t>(count->data) + count->byte_offset;
  };
  return own(Py_BuildValue("kk", address(frame->real_sequences), address(frame->real_tokens)));
}

}  // namespace

Methods step_methods() {
  return {method<vote>("executor_vote"),
          method<choose>("executor_choose"),
          method<fall_back>("executor_fall_back"),
          method<chosen_step<jitney_executor_step>>("executor_step"),
          method<chosen_step<jitney_executor_stage>>("executor_stage"),
          method<full_step>("executor_step_full"),
          method<launch>("executor_launch"),
          method<fence>("executor_fence"),
          method<stage_idle>("executor_stage_idle")};
}

}  // namespace jitney::python
