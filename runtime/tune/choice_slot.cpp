#include "runtime/tune/choice_slot.hpp"

#include "runtime/base/error.hpp"
#include "runtime/os/stopwatch.hpp"

namespace jitney::core {

constexpr int kCompilesWorthOfPatience = 20;

// The requests leave out line information, so that whoever debugs gets the kernel that serves.
ChoiceSlot::ChoiceSlot(const Candidates& candidates, Values problem, double tolerance,
                       const cuda::Device& device)
    : candidates_(candidates),
      context_(candidates.family().runtime().build_context()),
      name_(formatted("{} on {}", candidates.describe(problem), device.name)),
      key_{.target = {device.capability}} {
  key_.request.add({"choice", candidates.describe(problem), formatted("{}", tolerance)});
  for (std::size_t index = 0; index < candidates.count(); ++index) {
    const KernelSpec spec = candidates.family().spec_of(candidates.values_of(problem, index));
    requests_.push_back(Request(spec, {}).fingerprint);
    key_.request.add(
        {candidates.text(index), requests_.back().hex(), spec.arch ? spec.arch->name() : ""});
  }
  key_.toolchain.add({device.name, std::to_string(device.sm_count)});
}

std::optional<Choice> ChoiceSlot::read() const {
  std::optional<Entry> entry = context_.compiler.cache().find(key_);
  for (std::size_t index = 0; entry && index < candidates_.count(); ++index) {
    if (entry->symbol == candidates_.text(index)) return Choice{index, std::move(entry->cubin)};
  }
  return std::nullopt;
}

Choice ChoiceSlot::fill(const std::function<Choice()>& tune) const {
  std::optional<Choice> theirs;
  const auto has_appeared = [&] { return theirs || (theirs = read()); };
  const FileLock lock =
      context_.compiler.cache().lock(key_, has_appeared, kCompilesWorthOfPatience);
  if (has_appeared()) return *std::move(theirs);

  Choice own = tune();
  if (has_appeared()) return *std::move(theirs);  // one of the two gave up waiting for the lock
  if (own.is_checked) write(own);
  return own;
}

void ChoiceSlot::write(const Choice& choice) const {
  const std::string values = candidates_.text(choice.index);
  try {
    context_.compiler.cache().store({.key = key_,
                                     .created = static_cast<uint64_t>(nanoseconds_since_1970()),
                                     .name = formatted("{}: {}", name_, values),
                                     .symbol = values,
                                     .cubin = choice.report,
                                     .later_fields = choice_field(requests_[choice.index])});
  } catch (const Error& error) {
    if (context_.compiler.settings().cache.turned_off) return;
    context_.log.warn_once(
        "store choice",
        formatted("tuned choices are kept in memory only, because {}", error.what()));
  }
}

}  // namespace jitney::core
