// Evicts the spare slots of least priority, which rises with a token's uses and its selected
// neighbours, and falls with its age. A slot's state is its age, and above that its count of uses.
// description.py has the formula, and lru_policy.cuh what a policy does.
#pragma once

#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

template <class S>
class FrequencyPolicy {
  using Memory = decltype(Shared<S>::policy);

 public:
  JITNEY_DEVICE FrequencyPolicy(const Request& request, Shared<S>& shared)
      : request_(request), shared_(shared) {}

  JITNEY_DEVICE static void clear(Shared<S>& shared) {
    auto* const words = reinterpret_cast<Word<16>*>(&shared.policy);
    for (u32 i = thread_index(); i < sizeof(Memory) / sizeof(Word<16>); i += S::kThreads)
      words[i] = {};
  }

  JITNEY_DEVICE void fetch_state() {
    tags_.load(request_.tags + slot(0));
    old_states_.load(reinterpret_cast<const u16*>(request_.lru) + slot(0));
  }

  /// A thread owns neighbouring slots, since ties go in slot order.
  JITNEY_DEVICE static int slot(int i) { return S::position(i); }
  [[nodiscard]] JITNEY_DEVICE i32 tag(int i) const { return tags_[i]; }

  JITNEY_DEVICE void note_selected(i32 token) const {
    atomic_or(&word_of(token), 1U << (token & 31));
  }

  JITNEY_DEVICE void note_slot(int i, bool spare) { spare_[i] = spare && S::has_position(i); }

  /// Also ages the slots and files their priorities: here, while the misses' host rows are loading.
  JITNEY_DEVICE u32 count_spares() {
    issue_pending_loads();
    u32 spares = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      u32 count = old_states_[i] >> 8;
      if (request_.length % kDecayPeriod == 0) count -= (count + 4) >> 3;
      const u32 age = smaller((old_states_[i] & 255U) + 1, 255U);
      states_[i] = spare_[i] ? count << 8 | age : smaller(count + kUse, 255U) << 8;

      const u32 priority = priority_of(tags_[i], age, count);
      priorities_[i] = !spare_[i] ? kNotSpare : tags_[i] < 0 ? 0 : priority;
      if (spare_[i]) atomic_add(&shared_.policy.spares_by_priority[priorities_[i]], 1);
      spares += spare_[i] ? 1 : 0;
    }
    return spares;
  }

  /// Miss m takes the m-th victim in slot order. It has a barrier.
  JITNEY_DEVICE void name_victims(const Ranks& ranks) {
    const Cutoff cutoff = cutoff_for(ranks.placed());
    u32 counts = 0;
    JITNEY_UNROLL
    for (const u32 priority : priorities_)
      counts += (priority < cutoff.priority ? kHigh : 0) + (priority == cutoff.priority ? 1 : 0);
    const u32 before = block_prefix_sum(counts, shared_.policy.warp_sums).before;

    u32 ties = before % kHigh;
    u32 victim = before / kHigh + smaller(ties, cutoff.ties);
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      const bool tied = priorities_[i] == cutoff.priority;
      if (priorities_[i] < cutoff.priority || (tied && ties < cutoff.ties)) {
        shared_.misses.slot[victim++] = static_cast<u16>(slot(i));
        states_[i] = kUse << 8;
      }
      ties += tied ? 1 : 0;
    }
  }

  JITNEY_DEVICE void write_state(const Ranks& /*ranks*/) const {
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      if (S::has_position(i)) request_.lru[slot(i)] = static_cast<i16>(states_[i]);
    }
  }

 private:
  static constexpr u32 kUse = 4;  // what a use adds to the count
  static constexpr u32 kDecayPeriod = 8;
  static constexpr u32 kNotSpare = Memory::kPriorities;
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

  [[nodiscard]] JITNEY_DEVICE u32 priority_of(u32 token, u32 age, u32 count) const {
    const u32 first = token - 12;  // of the 16 neighbours that count
    const u32 window =
        static_cast<u32>((u64{word_of(first + 32)} << 32 | word_of(first)) >> first % 32);
    const u32 around = count_bits(window & 0xFFFF);
    const u32 just_before = (window >> 10 & 1) + (window >> 11 & 1);
    return 64 + log_of(count + 1) - log_of(age) + (3 * log_of(1 + around) >> 2) + 4 * just_before;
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

  const Request& request_;
  Shared<S>& shared_;
  Run<i32, S::kSlotsPerThread, S::kSlots> tags_;
  Run<u16, S::kSlotsPerThread, S::kSlots> old_states_;
  bool spare_[S::kSlotsPerThread];
  u32 states_[S::kSlotsPerThread];
  u32 priorities_[S::kSlotsPerThread];
};

}  // namespace jitney::kernels::load
