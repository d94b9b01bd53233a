// Eviction for a request whose number of slots is known only at run time. The misses take the slots
// of least priority in a window, which moves on with every step. The other slots are only searched
// for hits. So a step costs little more with 32,768 slots than with 4,096.
//
// A slot's use is the request's clock when it was last selected, and below that a count of 8 bits.
// Only selected slots are written. lru_policy.cuh says what a policy does.
#pragma once

#include "kernels/hisparse_load/priorities.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels::kv {

template <class S, Policy kPolicy>
class WindowPolicy {
  using Order = load::Priorities<S>;
  static constexpr int kRun = S::kSlotsPerThread;
  static_assert(kPageRows % kRun == 0, "a thread's slots lie in one page");

 public:
  /// Starts to load the row of this thread's slots.
  JITNEY_DEVICE WindowPolicy(const LoadParams& p, const StepRow& row, load::Shared<S>& shared)
      : p_(p),
        row_(row),
        shared_(shared),
        priorities_(shared),
        start_(static_cast<i32>(row.clock * (S::kSlots / kPageRows) % (row.slots >> kPageBits))
               << kPageBits),
        in_window_(S::position(0) < row.slots),
        first_slot_(slot_at(in_window_ ? S::position(0) : 0)),
        first_entry_(entry_of(first_slot_)) {}

  JITNEY_DEVICE static void clear(load::Shared<S>& shared) { Order::clear(shared); }

  JITNEY_DEVICE void fetch_state() {
    tags_ = *reinterpret_cast<const Vector<i32, kRun>*>(p_.ledger.tags + first_entry_);
    uses_ = *reinterpret_cast<const Vector<u32, kRun>*>(p_.ledger.uses + first_entry_);
    constexpr int kLine = 128 / sizeof(i32);
    for (int at = S::kSlots + kLine * thread_index(); at < row_.slots; at += kLine * S::kThreads)
      prefetch(p_.ledger.tags + entry_of(slot_at(at)));
  }

  [[nodiscard]] JITNEY_DEVICE int slot(int i) const { return first_slot_ + i; }
  [[nodiscard]] JITNEY_DEVICE i32 tag(int i) const { return in_window_ ? tags_.at[i] : kPadding; }

  JITNEY_DEVICE void note_selected(i32 token) const {
    if constexpr (kPolicy == Policy::frequency) priorities_.note_selected(token);
  }

  JITNEY_DEVICE void note_slot(int i, bool spare) {
    const u32 use = uses_.at[i];
    const u32 priority =
        kPolicy == Policy::lru
            ? Order::by_age(age_of(use))
            : priorities_.by_frequency(tags_.at[i], smaller(age_of(use), 255U), count_of(use));
    const bool takeable = spare && in_window_;
    priorities_.file(i, !takeable ? Order::kNotSpare : tags_.at[i] < 0 ? Order::kEmpty : priority);
    spares_ += takeable ? 1 : 0;
  }

  /// Calls `is_hit(tag, slot)` for this thread's share of the slots outside the window.
  template <class IsHit>
  JITNEY_DEVICE void search_other_slots(IsHit is_hit) {
    constexpr int kLoads = 2;  // in flight, of 4 tags each
    constexpr int kRound = 4 * S::kThreads;
    JITNEY_NO_UNROLL
    for (int first = S::kSlots + 4 * thread_index(); first < row_.slots; first += kLoads * kRound) {
      Word<16> tags[kLoads];
      JITNEY_UNROLL
      for (int load = 0; load < kLoads; ++load) {
        const int at = smaller(first + load * kRound, row_.slots - 4);
        tags[load] = load_in_order<16>(p_.ledger.tags + entry_of(slot_at(at)));
      }
      JITNEY_UNROLL
      for (int load = 0; load < kLoads; ++load) {
        if (first + load * kRound >= row_.slots) break;
        const int slot = slot_at(first + load * kRound);
        JITNEY_UNROLL
        for (int i = 0; i < 4; ++i)
          spares_ += is_hit(static_cast<i32>(tags[load].at[i]), slot + i) ? 0 : 1;
      }
    }
  }

  /// Those outside the window count too, which tells the hits. The window has enough for any step.
  [[nodiscard]] JITNEY_DEVICE u32 count_spares() const { return spares_; }

  JITNEY_DEVICE void name_victims(const load::Ranks& ranks) const {
    priorities_.name_victims(ranks.misses, [&](int i, u32 miss) {
      shared_.misses.slot[miss] = static_cast<u16>(slot(i));
    });
  }

  JITNEY_DEVICE void write_state(const load::Ranks& /*ranks*/) const {}

  JITNEY_DEVICE void write_hit(load::Place slot, i32 row) const {
    if (!in_range(slot, kMostSlots)) return;
    u32& use = p_.ledger.uses[p_.ledger.entry_of(p_.group, row)];
    use = used_now(kPolicy == Policy::lru ? 0 : count_of(use));
  }

  JITNEY_DEVICE void write_miss(u32 /*slot*/, i32 row, i32 tag) const {
    const i64 entry = p_.ledger.entry_of(p_.group, row);
    p_.ledger.tags[entry] = tag;
    p_.ledger.uses[entry] = used_now(0);
  }

 private:
  /// Positions count from the window's start, and wrap around.
  [[nodiscard]] JITNEY_DEVICE int slot_at(int position) const {
    const int slot = start_ + position;
    return slot < row_.slots ? slot : slot - row_.slots;
  }

  [[nodiscard]] JITNEY_DEVICE i64 entry_of(int slot) const {
    return p_.ledger.entry_of(p_.group, p_.ledger.slot_row(row_.request, slot));
  }

  [[nodiscard]] JITNEY_DEVICE u32 age_of(u32 use) const {
    return larger((row_.clock - (use >> 8)) & 0xFFFFFF, 1U);
  }

  /// It fades by a 64th in each step, to a quarter.
  [[nodiscard]] JITNEY_DEVICE u32 count_of(u32 use) const {
    const u32 count = use & 255;
    return count - (count * smaller(age_of(use), 48U) + 32) / 64;
  }

  [[nodiscard]] JITNEY_DEVICE u32 used_now(u32 count) const {
    return row_.clock << 8 | smaller(count + Order::kUse, 255U);
  }

  const LoadParams& p_;
  const StepRow& row_;
  load::Shared<S>& shared_;
  Order priorities_;
  i32 start_;
  bool in_window_;  // a request may have fewer slots than the window
  i32 first_slot_;
  i64 first_entry_;
  Vector<i32, kRun> tags_;
  Vector<u32, kRun> uses_;
  u32 spares_ = 0;
};

}  // namespace jitney::kernels::kv
