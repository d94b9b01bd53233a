#include "runtime/tune/tuning.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "runtime/base/error.hpp"
#include "runtime/cuda/relaxed_scope.hpp"
#include "runtime/os/profiler.hpp"
#include "runtime/os/stopwatch.hpp"
#include "runtime/tune/backup.hpp"
#include "runtime/tune/cold_timer.hpp"
#include "runtime/tune/race.hpp"
#include "runtime/tune/reference.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kReasonsShown = 3;
constexpr uint8_t kBlankOfFloats = 0x3c;  // a modest number in every format

bool is_same_stream(CUstream a, CUstream b) {
  return (a != nullptr ? a : CU_STREAM_LEGACY) == (b != nullptr ? b : CU_STREAM_LEGACY);
}

std::vector<std::span<std::byte>> regions_of(const Trials& trials, int ordinal) {
  std::vector<std::span<std::byte>> regions;
  for (const std::vector<TensorArg>* tensors : {&trials.outputs, &trials.scratch}) {
    for (const TensorArg& tensor : *tensors) regions.push_back(memory_of(tensor, ordinal));
  }
  return regions;
}

class Tuning {
 public:
  Tuning(const Candidates& candidates, const Trials& trials, const cuda::Device& device)
      : candidates_(candidates),
        trials_(trials),
        device_(device),
        backup_(regions_of(trials, device.ordinal), trials.stream),
        timer_(device, trials.stream),
        latest_(trials.outputs.size()) {}

  Choice run() {
    const Stopwatch stopwatch;
    for (std::size_t index = 0; index < candidates_.count(); ++index) trials_.kernel(index);
    for (std::size_t index = 0; index < candidates_.count(); ++index) compile(index);

    // Another thread's trials would be timed with these. A launch function may itself tune.
    static std::recursive_mutex turn;
    const std::scoped_lock own_turn(turn);
    const std::vector<std::size_t> admitted = admit();
    if (!shows_work_) return {.index = admitted.front(), .is_checked = false};
    const Race result = race(admitted, [this](std::size_t index) { return time_once(index); });
    backup_.restore();
    cuda::driver().StreamSynchronize(trials_.stream);

    Log& log = candidates_.family().runtime().build_context().log;
    if (!skipped_.empty()) {
      log.warn_once(trials_.name,
                    formatted("tuning {} skipped {} of {} candidates.{}", trials_.name,
                              skipped_.size(), candidates_.count(), reasons()));
    }
    log.info(formatted("tuned {} in {:.1f} ms: {}", trials_.name, stopwatch.milliseconds(),
                       candidates_.text(result.winner)));
    return {result.winner, report_of(result).text()};
  }

 private:
  /// Runs each candidate once. Returns those that ran, all of which agree.
  std::vector<std::size_t> admit() {
    read_outputs();
    std::vector<Reference::Bytes> before = latest_;
    std::vector<std::size_t> admitted;
    for (std::size_t index = 0; index < candidates_.count(); ++index) {
      if (skipped_.contains(index) || !fits(index)) continue;
      if (admitted.empty()) {
        take_references(before);
        if (blank_the_unchanged(before) && fits(index)) take_references(before);
        shows_work_ = unchanged_outputs(before).size() < before.size();
      } else {
        expect_agreement(admitted.front(), index);
      }
      admitted.push_back(index);
    }
    if (admitted.empty()) {
      fail(any_compiles_ ? JITNEY_ERROR_INVALID_ARGUMENT : JITNEY_ERROR_COMPILE,
           "no candidate of {} can run.{}", trials_.name, reasons());
    }
    return admitted;
  }

  void take_references(const std::vector<Reference::Bytes>& before) {
    read_outputs();
    references_.clear();
    for (std::size_t i = 0; i < latest_.size(); ++i) {
      references_.emplace_back(trials_.outputs[i].dtype(), trials_.tolerance, before[i],
                               latest_[i]);
    }
  }

  [[nodiscard]] std::vector<std::size_t> unchanged_outputs(
      const std::vector<Reference::Bytes>& before) const {
    std::vector<std::size_t> unchanged;
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (!references_[i].difference_from(before[i])) unchanged.push_back(i);
    }
    return unchanged;
  }

  /// Reused memory may hold the result already, and a candidate that skips work would then agree,
  /// and win. Such an output is blanked for the comparisons. Integers may be state that steers the
  /// kernel, so they are blanked only if no output shows any work.
  bool blank_the_unchanged(std::vector<Reference::Bytes>& before) {
    const std::vector<std::size_t> unchanged = unchanged_outputs(before);
    for (const std::size_t i : unchanged) {
      if (!references_[i].has_floats() && unchanged.size() < before.size()) continue;
      blanks_[i] = references_[i].has_floats() ? kBlankOfFloats : 0;
      std::ranges::fill(before[i], std::byte{blanks_[i]});
    }
    return !blanks_.empty();
  }

  void expect_agreement(std::size_t first, std::size_t index) {
    read_outputs();
    for (std::size_t i = 0; i < latest_.size(); ++i) {
      if (const auto difference = references_[i].difference_from(latest_[i])) {
        refuse("the candidates of {} disagree: element {} of {} is {} with {}, and {} with {}",
               trials_.name, difference->element, trials_.outputs[i].name(), difference->expected,
               candidates_.text(first), difference->found, candidates_.text(index));
      }
    }
  }

  void compile(std::size_t index) {
    try {
      trials_.kernel(index).launcher();
      any_compiles_ = true;
    } catch (const Error& error) {
      if (error.status() != JITNEY_ERROR_COMPILE) throw;
      skipped_[index] = error.what();
    }
  }

  void restore_for(std::size_t index) const {
    backup_.restore();
    if (const Kernel* in_use = trials_.kernel_in_use(index))
      trials_.kernel(index).copy_variables_of(*in_use, trials_.stream);
  }

  bool fits(std::size_t index) {
    restore_for(index);
    for (const auto& [output, byte] : blanks_) {
      const std::span<std::byte> memory = memory_of(trials_.outputs[output], device_.ordinal);
      if (memory.empty()) continue;
      cuda::driver().MemsetD8Async(cuda::address_of(memory.data()), byte, memory.size(),
                                   trials_.stream);
    }
    cuda::driver().StreamSynchronize(trials_.stream);
    const std::optional<std::string> misfit = launch(index);
    if (misfit) skipped_[index] = *misfit;
    if (const CUresult result = cuda::driver().StreamSynchronize.unchecked(trials_.stream)) {
      fail(JITNEY_ERROR_CUDA, "the candidate {} of {} failed on the GPU: {}",
           candidates_.text(index), trials_.name, cuda::result_text(result));
    }
    return !misfit;
  }

  double time_once(std::size_t index) {
    const auto enqueue = [&] {
      if (const std::optional<std::string> misfit = launch(index)) {
        fail(JITNEY_ERROR_CALLBACK, "the candidate {} of {} ran once, and then did not: {}",
             candidates_.text(index), trials_.name, *misfit);
      }
    };
    return timer_.microseconds([&] { restore_for(index); }, enqueue);
  }

  /// The caller's function may swallow a launch's error, so the first objection is kept here.
  std::optional<std::string> launch(std::size_t index) {
    std::optional<std::string> objection;
    const LaunchWatcher watcher(
        [&](const Launcher& launcher, Launcher::Arguments arguments, CUstream stream) {
          if (!objection) objection = objection_to(launcher, arguments, stream);
          if (objection) refuse("{}", *objection);
        });
    std::optional<std::string> misfit = trials_.launch(index);
    if (objection) refuse("cannot tune {}: {}", trials_.name, *objection);
    return misfit;
  }

  /// To a launch whose writes could not be undone.
  [[nodiscard]] std::optional<std::string> objection_to(const Launcher& launcher,
                                                        Launcher::Arguments arguments,
                                                        CUstream stream) const {
    if (!is_same_stream(stream, trials_.stream)) {
      return formatted("{} is launched on another stream than the call's", launcher.name());
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (launcher.parameters()[i].kind != JITNEY_TYPE_POINTER) continue;
      const void* address = nullptr;
      std::memcpy(static_cast<void*>(&address), arguments[i], sizeof address);
      if (address == nullptr || backup_.covers(address)) continue;
      return formatted(
          "{} may write to arguments[{}]. Name it as an output or as scratch, or make it a pointer "
          "to const",
          launcher.name(), i);
    }
    return std::nullopt;
  }

  void read_outputs() {
    for (std::size_t i = 0; i < latest_.size(); ++i) {
      const std::span<std::byte> memory = memory_of(trials_.outputs[i], device_.ordinal);
      latest_[i].resize(memory.size());
      cuda::copy_async(latest_[i].data(), memory.data(), memory.size(), trials_.stream);
    }
    cuda::driver().StreamSynchronize(trials_.stream);
  }

  [[nodiscard]] std::string reasons() const {
    std::string text;
    std::size_t shown = 0;
    for (const auto& [index, reason] : skipped_) {
      if (shown++ == kReasonsShown) return text + "\n...";
      text += formatted("\n{}: {}", candidates_.text(index), reason);
    }
    return text;
  }

  [[nodiscard]] Json report_of(const Race& result) const {
    std::vector<Json> lines;
    for (std::size_t index = 0; index < candidates_.count(); ++index) {
      Json::Members line{{"values", candidates_.json(index)}};
      if (skipped_.contains(index)) {
        line.emplace_back("skipped", skipped_.at(index));
      } else {
        const Times& times = result.times.at(index);
        line.insert(line.end(), {{"microseconds", times.typical()}, {"runs", times.runs.size()}});
      }
      lines.push_back(Json::object(line));
    }
    return Json::object({{"gpu", device_.name},
                         {"choice", candidates_.json(result.winner)},
                         {"candidates", Json::lines(lines)}});
  }

  const Candidates& candidates_;
  const Trials& trials_;
  const cuda::Device& device_;
  Backup backup_;
  ColdTimer timer_;
  std::vector<Reference::Bytes> latest_;  // of each output
  std::vector<Reference> references_;
  std::map<std::size_t, uint8_t> blanks_;  // the byte that fills an output before a comparison
  std::map<std::size_t, std::string> skipped_;
  bool any_compiles_ = false;
  bool shows_work_ = false;  // unlike a call on padding
};

}  // namespace

Choice tune(const Candidates& candidates, const Trials& trials, const cuda::Device& device) {
  const ProfilerRange range(("tune " + trials.name).c_str());
  const cuda::RelaxedScope beside_captures(device);
  cuda::expect_stream_on(device, trials.stream);
  const cuda::ContextScope context(cuda::context_of(trials.stream));  // events must be the stream's
  return Tuning(candidates, trials, device).run();
}

}  // namespace jitney::core
