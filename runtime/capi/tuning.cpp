#include "runtime/tune/tuning.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include <jitney/tuning.h>

#include "runtime/capi/boundary.hpp"
#include "runtime/capi/family.hpp"
#include "runtime/cuda/resources.hpp"

using namespace jitney::core;

namespace {

constexpr std::size_t kMaxCandidates = 4096;

struct Chosen {
  jitney_candidate candidate;
  std::string report;
};

}  // namespace

struct jitney_tuned_family {
  jitney_family& family;
  Candidates candidates;
  double tolerance;
  std::atomic<const cuda::Device*> device;  // null until the first use, unless the family has one
  std::vector<const char*> problem_names{};
  ValueTable<Chosen> choices{};
  ValueTable<jitney_kernel> trial_kernels{};
};

namespace {

Values rows_of(const jitney_tuning_options& options) {
  if (options.parameter_count == 0) refuse_argument("parameters", "expected at least one, got 0");
  if (options.candidate_count == 0 || options.candidate_count > kMaxCandidates) {
    refuse_argument("candidates", "expected 1 to {}, got {}", kMaxCandidates,
                    options.candidate_count);
  }
  return list_of(options.candidates, options.candidate_count * options.parameter_count,
                 "candidates");
}

/// `names` keeps what the tensors are called.
std::vector<TensorArg> tensors_of(const jitney_tensor* const* views, std::size_t count,
                                  const char* argument, std::deque<std::string>& names) {
  std::vector<TensorArg> tensors;
  for (const jitney_tensor* view : list_of(views, count, argument)) {
    tensors.emplace_back(names.emplace_back(formatted("{}[{}]", argument, tensors.size())), view);
  }
  return tensors;
}

BuildContext& context_of(const jitney_tuned_family& tuned) {
  return tuned.family.family.runtime().build_context();
}

const cuda::Device& device_of(jitney_tuned_family& tuned) {
  if (const cuda::Device* none = tuned.device; none == nullptr) {
    tuned.device.compare_exchange_strong(none, &cuda::current_device());
  }
  return *tuned.device;
}

jitney_candidate candidate_of(jitney_tuned_family& tuned, Values problem, std::size_t index,
                              Purpose purpose) {
  auto& kernels = purpose == Purpose::trial ? tuned.trial_kernels : tuned.family.kernels;
  const std::vector<jitney_value> values = tuned.candidates.values_of(problem, index);
  return {kernel_in(kernels, tuned.family.family, values, purpose),
          tuned.candidates.row(index).data(), index};
}

const Chosen& adopt(jitney_tuned_family& tuned, Values problem, Choice choice) {
  const jitney_candidate winner = candidate_of(tuned, problem, choice.index, Purpose::use);
  return *tuned.choices.add(problem,
                            std::make_unique<Chosen>(Chosen{winner, std::move(choice.report)}));
}

const Chosen* find(jitney_tuned_family& tuned, Values problem) {
  if (const Chosen* known = tuned.choices.find(problem)) [[likely]] {
    return known;
  }
  const LogDelivery delivery(context_of(tuned).log);
  std::optional<Choice> stored =
      ChoiceSlot(tuned.candidates, problem, tuned.tolerance, device_of(tuned)).read();
  return stored ? &adopt(tuned, problem, *std::move(stored)) : nullptr;
}

void expect_free_to_tune(jitney_tuned_family& tuned, const std::string& name, CUstream stream) {
  if (context_of(tuned).compiler.settings().strict) {
    fail(JITNEY_ERROR_NOT_CACHED,
         "{} has no choice in the cache, and strict mode forbids tuning. Make this call once "
         "without strict mode on such a GPU, and ship that cache, as by `jitney cache export`",
         name);
  }
  const cuda::ContextScope context(device_of(tuned));
  if (cuda::is_capturing(stream)) {
    fail(JITNEY_ERROR_NOT_CACHED,
         "{} has no choice in the cache, and a capture cannot tune. Make this call once before the "
         "capture, on real data that changes an output",
         name);
  }
}

/// Returns why the candidate does not fit, if it is a trial.
std::optional<std::string> call_back(const jitney_tuned_launch_args& args,
                                     const jitney_candidate& candidate, CUstream stream,
                                     Purpose purpose) {
  const uint64_t failures = failure_count();
  const jitney_status status = args.launch(args.user_data, &candidate, stream);
  if (status == JITNEY_OK) return std::nullopt;
  const bool has_cause = failure_count() != failures;
  if (purpose == Purpose::trial &&
      (status == JITNEY_ERROR_INVALID_ARGUMENT || status == JITNEY_ERROR_CUDA)) {
    return has_cause ? jitney_last_error() : "the launch function refused it";
  }
  fail(JITNEY_ERROR_CALLBACK, "the launch function returned {}{}{}", status, has_cause ? ": " : "",
       has_cause ? jitney_last_error() : "");
}

/// The candidate for a call whose problem has no choice yet.
jitney_candidate choose(jitney_tuned_family& tuned, const jitney_tuned_launch_args& args,
                        Values problem, CUstream stream) {
  const LogDelivery delivery(context_of(tuned).log);
  const ChoiceSlot slot(tuned.candidates, problem, tuned.tolerance, device_of(tuned));
  const auto trial = [&](std::size_t index) {
    return candidate_of(tuned, problem, index, Purpose::trial);
  };
  std::deque<std::string> names;
  const Trials trials{
      .name = slot.name(),
      .kernel = [&](std::size_t index) -> Kernel& { return *trial(index).kernel; },
      .kernel_in_use = [&](std::size_t index) -> const Kernel* {
        return tuned.family.kernels.find(tuned.candidates.values_of(problem, index));
      },
      .launch =
          [&](std::size_t index) { return call_back(args, trial(index), stream, Purpose::trial); },
      .outputs = tensors_of(args.outputs, args.output_count, "outputs", names),
      .scratch = tensors_of(args.scratch, args.scratch_count, "scratch", names),
      .tolerance = tuned.tolerance,
      .stream = stream};
  if (trials.outputs.empty()) refuse_argument("outputs", "expected at least one, got 0");
  // The choice would be a guess that nothing has checked, and would last.
  if (std::ranges::none_of(trials.outputs, &TensorArg::count)) {
    return candidate_of(tuned, problem, 0, Purpose::use);
  }
  expect_free_to_tune(tuned, slot.name(), stream);
  Choice choice = slot.fill([&] { return tune(tuned.candidates, trials, device_of(tuned)); });
  if (!choice.is_checked) return candidate_of(tuned, problem, choice.index, Purpose::use);
  return adopt(tuned, problem, std::move(choice)).candidate;
}

}  // namespace

jitney_status jitney_tuned_family_create(jitney_family* family,
                                         const jitney_tuning_options* options,
                                         jitney_tuned_family** tuned) {
  return guarded("tuned_family_create", [&] {
    required(tuned, "tuned") = nullptr;
    const Family& source = required(family, "family").family;
    const jitney_tuning_options fields = read_struct(options, "options");
    if (!std::isfinite(fields.tolerance) || fields.tolerance < 0) {
      refuse_argument("tolerance", "expected a finite number of 0 or more, got {}",
                      fields.tolerance);
    }
    std::unique_ptr<jitney_tuned_family> made(new jitney_tuned_family{
        *family,
        {source, strings_of(fields.parameters, fields.parameter_count, "parameters"),
         rows_of(fields), strings_of(fields.sizes, fields.size_count, "sizes")},
        fields.tolerance,
        source.device()});
    for (const std::string& name : made->candidates.problem_names()) {
      made->problem_names.push_back(name.c_str());
    }
    *tuned = made.release();
  });
}

void jitney_tuned_family_destroy(jitney_tuned_family* tuned) {
  delete tuned;
}

jitney_status jitney_tuned_family_problem(jitney_tuned_family* tuned, const char* const** names,
                                          size_t* count) {
  return guarded("tuned_family_problem", [&] {
    required(names, "names") = required(tuned, "tuned").problem_names.data();
    required(count, "count") = tuned->problem_names.size();
  });
}

jitney_status jitney_tuned_family_launch(jitney_tuned_family* tuned,
                                         const jitney_tuned_launch_args* args,
                                         jitney_stream stream) {
  return guarded("tuned_family_launch", [&] {
    const jitney_tuned_launch_args fields = read_struct(args, "args");
    if (fields.launch == nullptr) refuse_argument("launch", "expected a function, got NULL");
    const Values problem = list_of(fields.problem, fields.problem_count, "problem");
    const Chosen* chosen = find(required(tuned, "tuned"), problem);
    call_back(fields,
              chosen != nullptr ? chosen->candidate : choose(*tuned, fields, problem, stream),
              stream, Purpose::use);
  });
}

jitney_status jitney_tuned_family_find(jitney_tuned_family* tuned, const jitney_value* problem,
                                       size_t count, const jitney_candidate** choice) {
  return guarded("tuned_family_find", [&] {
    required(choice, "choice") = nullptr;
    const Chosen* chosen = find(required(tuned, "tuned"), list_of(problem, count, "problem"));
    if (chosen != nullptr) *choice = &chosen->candidate;
  });
}

jitney_status jitney_tuned_family_report(jitney_tuned_family* tuned, const jitney_value* problem,
                                         size_t count, char** json) {
  return guarded("tuned_family_report", [&] {
    required(json, "json") = nullptr;
    const Values values = list_of(problem, count, "problem");
    const Chosen* chosen = find(required(tuned, "tuned"), values);
    if (chosen == nullptr) {
      fail(JITNEY_ERROR_NOT_CACHED, "{} has not been tuned", tuned->candidates.describe(values));
    }
    *json = give_string(chosen->report);
  });
}
