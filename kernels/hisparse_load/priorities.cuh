// Finds the spare slots of least priority, with a histogram instead of a sort.
#pragma once

#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

template <class S>
class Priorities {
  using Memory = decltype(Shared<S>::policy);

 public:
  static constexpr u32 kEmpty = 0;
  static constexpr u32 kHighest = Memory::kPriorities - 1;
  static constexpr u32 kNotSpare = Memory::kPriorities;
  /// What a use adds to a slot's count.
  static constexpr u32 kUse = 4;

  JITNEY_DEVICE explicit Priorities(Shared<S>& shared) : shared_(shared) {}

  JITNEY_DEVICE static void clear(Shared<S>& shared) {
    auto* const words = reinterpret_cast<Word<16>*>(&shared.policy);
    for (u32 i = thread_index(); i < sizeof(Memory) / sizeof(Word<16>); i += S::kThreads)
      words[i] = {};
  }

  JITNEY_DEVICE void note_selected(i32 token) const {
    atomic_or(&word_of(token), 1U << (token & 31));
  }

  /// It rises with a token's uses and its selected neighbours, and falls with its age, which is
  /// from 1 to 255. description.py has the formula.
  [[nodiscard]] JITNEY_DEVICE u32 by_frequency(u32 token, u32 age, u32 count) const {
    const u32 first = token - 12;  // of the 16 neighbours that count
    const u32 window =
        static_cast<u32>((u64{word_of(first + 32)} << 32 | word_of(first)) >> first % 32);
    const u32 around = count_bits(window & 0xFFFF);
    const u32 just_before = (window >> 10 & 1) + (window >> 11 & 1);
    return 64 + log_of(count + 1) - log_of(age) + (3 * log_of(1 + around) >> 2) + 4 * just_before;
  }

  /// Exact up to an age of 16, and within an eighth from there on.
  JITNEY_DEVICE static u32 by_age(u32 age) { return kHighest - log_of(age); }

  JITNEY_DEVICE void file(int i, u32 priority) {
    of_slots_[i] = priority;
    if (priority != kNotSpare) atomic_add(&shared_.policy.spares_by_priority[priority], 1);
  }

  /// Once all are filed, calls `take(i, m)` for each of this thread's slots that miss m takes. Ties
  /// go in the order of the threads. It has a barrier.
  template <class Take>
  JITNEY_DEVICE void name_victims(u32 victims, Take take) const {
    const Cutoff cutoff = cutoff_for(victims);
    u32 counts = 0;
    JITNEY_UNROLL
    for (const u32 priority : of_slots_)
      counts += (priority < cutoff.priority ? kHigh : 0) + (priority == cutoff.priority ? 1 : 0);
    const u32 before = block_prefix_sum(counts, shared_.policy.warp_sums).before;

    u32 ties = before % kHigh;
    u32 victim = before / kHigh + smaller(ties, cutoff.ties);
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      const bool tied = of_slots_[i] == cutoff.priority;
      if (of_slots_[i] < cutoff.priority || (tied && ties < cutoff.ties)) take(i, victim++);
      ties += tied ? 1 : 0;
    }
  }

 private:
  static constexpr u32 kHigh = 1 << 16;  // no count passes 2^15, so one word carries two

  /// The victims are all spares below a priority, and the first few that have it.
  struct Cutoff {
    u32 priority;
    u32 ties;
  };

  /// About 8 log2(value), for a value of at least 1.
  JITNEY_DEVICE static u32 log_of(u32 value) {
    return (bits_of(static_cast<float>(value)) >> 20) - 1016;
  }

  [[nodiscard]] JITNEY_DEVICE u32& word_of(u32 token) const {
    return shared_.policy.selected[token % Memory::kTokenBits / 32];
  }

  /// Every warp scans the histogram for itself, which saves a barrier.
  [[nodiscard]] JITNEY_DEVICE Cutoff cutoff_for(u32 victims) const {
    using Bins = Vector<u32, Memory::kPriorities / kWarpSize>;
    const Bins bins =
        reinterpret_cast<const Bins*>(shared_.policy.spares_by_priority)[lane_index()];
    u32 in_lane = 0;
    JITNEY_UNROLL
    for (const u32 bin : bins.at) in_lane += bin;

    u32 so_far = warp_prefix_sum(in_lane);
    u32 below = 0;  // the bins that leave victims to be found, and the spares in them
    JITNEY_UNROLL
    for (const u32 bin : bins.at) {
      so_far += bin;
      below += so_far < victims ? kHigh + bin : 0;
    }
    below = warp_sum(below);
    return {below / kHigh, victims - below % kHigh};
  }

  Shared<S>& shared_;
  u32 of_slots_[S::kSlotsPerThread];
};

}  // namespace jitney::kernels::load
