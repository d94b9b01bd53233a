// Evicts the least recently used slots. The state is their order, oldest first.
//
// A policy owns the tags and the state of some slots in each thread. The resolver tells it which
// are spare, and it names the slot that each miss takes.
#pragma once

#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

template <class S>
class LruPolicy {
 public:
  JITNEY_DEVICE LruPolicy(const Request& request, Shared<S>& shared)
      : request_(request), shared_(shared) {}

  JITNEY_DEVICE static void clear(Shared<S>& /*shared*/) {}

  /// Issues every load of the state at once. Nothing waits for them until the hits are found.
  JITNEY_DEVICE void fetch_state() {
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      tags_[i] = S::has_slot(i) ? (request_.tags + S::slot(0))[i * S::kThreads] : -1;
    }
    order_run_.load(reinterpret_cast<const u16*>(request_.lru) + S::position(0));
  }

  JITNEY_DEVICE static int slot(int i) { return S::slot(i); }
  [[nodiscard]] JITNEY_DEVICE i32 tag(int i) const { return tags_[i]; }

  JITNEY_DEVICE void note_selected(i32 /*token*/) const {}

  JITNEY_DEVICE void note_slot(int i, bool spare) const {
    shared_.policy.is_spare[slot(i)] = spare ? 1 : 0;
  }

  /// Among this thread's positions of the order.
  JITNEY_DEVICE u32 count_spares() {
    u32 count = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      order_[i] =
          smaller<u32>(order_run_[i], S::kSlots - 1);  // a corrupt entry must stay in bounds
      spare_[i] = S::has_position(i) ? shared_.policy.is_spare[order_[i]] : 0;
      count += spare_[i];
    }
    return count;
  }

  /// Miss m takes the m-th spare slot of the order.
  JITNEY_DEVICE void name_victims(const Ranks& ranks) const {
    if (ranks.spares_before >= ranks.misses) return;
    int spare = ranks.spares_before;
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      if (spare_[i] != 0) shared_.misses.slot[spare++] = static_cast<u16>(order_[i]);
    }
  }

  /// The new order: the unused spare slots, the slots that misses took, the hits.
  JITNEY_DEVICE void write_state(const Ranks& ranks) const {
    int spare = ranks.spares_before - ranks.placed();
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      const int as_spare = spare < 0 ? spare + ranks.spares : spare;
      const int as_hit = ranks.spares - ranks.placed() + S::position(i) - spare;
      const u32 position = spare_[i] != 0 ? as_spare : as_hit;
      if (S::has_position(i)) request_.lru[position] = static_cast<i16>(order_[i]);
      spare += spare_[i];
    }
  }

  /// For each distinct token, where it was found or has been put.
  JITNEY_DEVICE void write_hit(Place /*slot*/, i32 /*row*/) const {}
  JITNEY_DEVICE void write_miss(u32 slot, i32 /*row*/, i32 tag) const { request_.tags[slot] = tag; }

 private:
  const Request& request_;
  Shared<S>& shared_;
  i32 tags_[S::kSlotsPerThread];
  Run<u16, S::kSlotsPerThread, S::kSlots> order_run_;
  u32 order_[S::kSlotsPerThread];
  int spare_[S::kSlotsPerThread];  // 0 or 1
};

}  // namespace jitney::kernels::load
