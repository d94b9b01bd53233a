// Tuned families, for C++. tuning.h has the details.
#pragma once

#include <exception>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <jitney/family.hpp>
#include <jitney/tensor_list.hpp>
#include <jitney/tuning.h>

JITNEY_BEGIN_NAMESPACE

struct TuningOptions {
  std::vector<std::string> parameters{};
  std::vector<std::vector<Value>> candidates{};  // each has a value for each parameter
  std::vector<std::string> sizes{};
  double tolerance = 0;
};

struct Candidate {
  Kernel kernel;
  std::span<const jitney_value> values;  // they last as long as the kernel
  std::size_t index;
};

/// All that a launch writes. Write it in the call, since the lists only borrow their items.
struct Written {
  TensorList outputs{};
  TensorList scratch{};
};

class TunedFamily {
 public:
  /// Integers, bools and names, in the order of problem().
  using Problem = std::initializer_list<Value>;

  TunedFamily(const KernelFamily& family, const TuningOptions& options)
      : width_(options.parameters.size()) {
    std::vector<jitney_value> rows;
    for (const std::vector<Value>& row : options.candidates) {
      if (row.size() != width_) {
        throw Error(JITNEY_ERROR_INVALID_ARGUMENT,
                    "TunedFamily: expected a value for each parameter in each candidate");
      }
      rows.insert(rows.end(), row.begin(), row.end());
    }
    const std::vector<const char*> parameters = detail::c_strings(options.parameters);
    const std::vector<const char*> sizes = detail::c_strings(options.sizes);
    const jitney_tuning_options fields{.struct_size = sizeof fields,
                                       .parameters = parameters.data(),
                                       .parameter_count = parameters.size(),
                                       .candidates = rows.data(),
                                       .candidate_count = options.candidates.size(),
                                       .sizes = sizes.data(),
                                       .size_count = sizes.size(),
                                       .tolerance = options.tolerance};
    jitney_tuned_family* tuned = nullptr;
    check(jitney_tuned_family_create(family.get(), &fields, &tuned));
    handle_.reset(
        tuned, [kept = family](jitney_tuned_family* dying) { jitney_tuned_family_destroy(dying); });
  }

  [[nodiscard]] jitney_tuned_family* get() const noexcept { return handle_.get(); }

  [[nodiscard]] std::span<const char* const> problem() const {
    const char* const* names = nullptr;
    std::size_t count = 0;
    check(jitney_tuned_family_problem(get(), &names, &count));
    return {names, count};
  }

  /// Calls `launch(candidate)` with the problem's choice, and tunes first if there is none.
  template <std::invocable<const Candidate&> Launch>
  void launch(Problem problem, const Written& written, jitney_stream stream, Launch launch) const {
    Call<Launch> call{*this, launch, nullptr};
    const jitney_tuned_launch_args args{.struct_size = sizeof args,
                                        .problem = problem.begin(),
                                        .problem_count = problem.size(),
                                        .launch = Call<Launch>::run,
                                        .user_data = &call,
                                        .outputs = written.outputs.data(),
                                        .output_count = written.outputs.size(),
                                        .scratch = written.scratch.data(),
                                        .scratch_count = written.scratch.size()};
    const jitney_status status = jitney_tuned_family_launch(get(), &args, stream);
    if (status == JITNEY_ERROR_CALLBACK && call.thrown) std::rethrow_exception(call.thrown);
    check(status);
  }

  /// The problem's choice, if one has been made.
  [[nodiscard]] std::optional<Candidate> find(Problem problem) const {
    const jitney_candidate* choice = nullptr;
    check(jitney_tuned_family_find(get(), problem.begin(), problem.size(), &choice));
    return choice != nullptr ? std::optional(wrap(*choice)) : std::nullopt;
  }

  /// JSON, with each candidate's time.
  [[nodiscard]] std::string report(Problem problem) const {
    return detail::text_from(jitney_tuned_family_report, get(), problem.begin(), problem.size());
  }

  /// For a candidate that the C functions gave.
  [[nodiscard]] Candidate wrap(const jitney_candidate& candidate) const {
    return {Kernel(std::shared_ptr<jitney_kernel>(handle_, candidate.kernel)),
            {candidate.values, width_},
            candidate.index};
  }

 private:
  template <class Launch>
  struct Call {
    static jitney_status run(void* self, const jitney_candidate* candidate,
                             jitney_stream /*stream*/) noexcept {
      auto& call = *static_cast<Call*>(self);
      try {
        call.launch(call.tuned.wrap(*candidate));
        return JITNEY_OK;
      } catch (const Error& error) {
        call.thrown = std::current_exception();
        return error.status();
      } catch (...) {
        call.thrown = std::current_exception();
        return JITNEY_ERROR_CALLBACK;
      }
    }

    const TunedFamily& tuned;
    Launch& launch;
    std::exception_ptr thrown;
  };

  std::size_t width_;
  std::shared_ptr<jitney_tuned_family> handle_;
};

JITNEY_END_NAMESPACE
