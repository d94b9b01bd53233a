// Evicts the spare slots of least priority. A slot's state is its age, and above that its count of
// uses. lru_policy.cuh says what a policy does.
#pragma once

#include "kernels/hisparse_load/priorities.cuh"

namespace jitney::kernels::load {

template <class S>
class FrequencyPolicy {
  using Order = Priorities<S>;

 public:
  JITNEY_DEVICE FrequencyPolicy(const Request& request, Shared<S>& shared)
      : request_(request), shared_(shared), priorities_(shared) {}

  JITNEY_DEVICE static void clear(Shared<S>& shared) { Order::clear(shared); }

  JITNEY_DEVICE void fetch_state() {
    tags_.load(request_.tags + slot(0));
    old_states_.load(reinterpret_cast<const u16*>(request_.lru) + slot(0));
  }

  /// A thread owns neighbouring slots, since ties go in slot order.
  JITNEY_DEVICE static int slot(int i) { return S::position(i); }
  [[nodiscard]] JITNEY_DEVICE i32 tag(int i) const { return tags_[i]; }

  JITNEY_DEVICE void note_selected(i32 token) const { priorities_.note_selected(token); }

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
      states_[i] = spare_[i] ? count << 8 | age : smaller(count + Order::kUse, 255U) << 8;

      const u32 priority = priorities_.by_frequency(tags_[i], age, count);
      priorities_.file(i, !spare_[i] ? Order::kNotSpare : tags_[i] < 0 ? Order::kEmpty : priority);
      spares += spare_[i] ? 1 : 0;
    }
    return spares;
  }

  JITNEY_DEVICE void name_victims(const Ranks& ranks) {
    priorities_.name_victims(ranks.placed(), [&](int i, u32 miss) {
      shared_.misses.slot[miss] = static_cast<u16>(slot(i));
      states_[i] = Order::kUse << 8;
    });
  }

  JITNEY_DEVICE void write_state(const Ranks& /*ranks*/) const {
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      if (S::has_position(i)) request_.lru[slot(i)] = static_cast<i16>(states_[i]);
    }
  }

  JITNEY_DEVICE void write_hit(Place /*slot*/, i32 /*row*/) const {}
  JITNEY_DEVICE void write_miss(u32 slot, i32 /*row*/, i32 tag) const { request_.tags[slot] = tag; }

 private:
  static constexpr u32 kDecayPeriod = 8;

  const Request& request_;
  Shared<S>& shared_;
  Order priorities_;
  Run<i32, S::kSlotsPerThread, S::kSlots> tags_;
  Run<u16, S::kSlotsPerThread, S::kSlots> old_states_;
  bool spare_[S::kSlotsPerThread];
  u32 states_[S::kSlotsPerThread];
};

}  // namespace jitney::kernels::load
