// One step of a long request's LRU, as the phases that hisparse_load.cuh runs in order. The members
// are one thread's registers.
#pragma once

#include "kernels/hisparse_load/token_table.cuh"

namespace jitney::kernels::load {

template <class S>
class Resolver {
 public:
  JITNEY_DEVICE Resolver(const HisparseLoadParams& p, const Request& request, Shared<S>& shared,
                         const i32 (&tokens)[S::kColumnsPerThread])
      : p_(p),
        request_(request),
        shared_(shared),
        tokens_(tokens),
        token_limit_(static_cast<i32>(smaller<i64>(request.length, p.host_rows_width))),
        first_untagged_(static_cast<i32>(
            smaller<i64>(larger<i64>(S::kSlots, request.length - S::kQueries), token_limit_))) {}

  /// Issues every load of the state at once. Nothing waits for them until find_hits().
  JITNEY_DEVICE void fetch_state() {
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      tags_[i] = S::has_slot(i) ? p_.tags[request_.state_row][S::slot(i)] : -1;
    }
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      lru_[i] = S::has_slot(i) ? static_cast<u16>(p_.lru[request_.state_row][S::slot(i)]) : 0;
    }
    constexpr int kRowsPerSector = 8;
    for (int slot = thread_index() * kRowsPerSector; slot <= S::kSlots;
         slot += S::kThreads * kRowsPerSector) {
      prefetch_to_l2(&p_.device_rows[request_.state_row][slot]);
    }
    if (p_.prefetch_host_rows != 0 && request_.warp_writes()) {
      JITNEY_UNROLL
      for (int i = 0; i < S::kColumnsPerThread; ++i) {
        if (is_tagged(i)) prefetch_to_l2(&p_.host_rows[request_.state_row][tokens_[i]]);
      }
    }
  }

  JITNEY_DEVICE void publish_tokens() {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      shared_.tokens[S::column(i)] = tokens_[i];
      shared_.places[S::column(i)] = kMissed;
    }
  }

  JITNEY_DEVICE void hash_tokens() {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      entries_[i] = is_tagged(i) ? TokenTable<S>{shared_}.insert(tokens_[i], S::column(i)) : 0;
    }
  }

  /// Marks the slots whose tag is selected, and tells those columns their slot.
  JITNEY_DEVICE void find_hits() {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      first_columns_[i] = is_tagged(i) ? shared_.table[entries_[i]] : kNoColumn;
    }
    u32 columns[S::kSlotsPerThread];
    TokenTable<S>{shared_}.find(tags_, columns);
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      const bool hit = columns[i] != kNoColumn;
      if (hit) shared_.places[columns[i]] = static_cast<Place>(S::slot(i));
      const u32 hits = ballot(hit);
      if (lane_index() == 0) shared_.hit_slots[warp_index() * S::kSlotsPerThread + i] = hits;
    }
  }

  /// Numbers the misses in column order and the spare slots in LRU order, with one block-wide sum.
  JITNEY_DEVICE void rank_misses_and_spares() {
    int misses = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const bool missed = first_columns_[i] == static_cast<u32>(S::column(i)) &&
                          shared_.places[S::column(i)] == kMissed;
      host_rows_[i] = missed ? p_.host_rows[request_.state_row][tokens_[i]] : -1;
      const u32 lanes = ballot(missed);
      miss_numbers_[i] = missed ? misses + rank_among(lanes) : -1;
      misses += count_bits(lanes);
    }
    int spares = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      lru_[i] = smaller<u32>(lru_[i], S::kSlots - 1);  // a corrupt entry must stay in bounds
      const bool hit = (shared_.hit_slots[lru_[i] / kWarpSize] >> lru_[i] % kWarpSize & 1) != 0;
      spare_lanes_[i] = ballot(S::has_slot(i) && !hit);
      spares += count_bits(spare_lanes_[i]);
    }

    // Neither count passes 2^15, so one word carries both.
    const BlockSum sum = sum_over_warps(misses << 16 | spares, shared_.warp_sums);
    misses_before_warp_ = static_cast<int>(sum.before_warp >> 16);
    spares_before_warp_ = static_cast<int>(sum.before_warp & 0xFFFF);
    misses_ = static_cast<int>(sum.total >> 16);
    spares_ = static_cast<int>(sum.total & 0xFFFF);
  }

  /// Miss m takes spare slot m. Each side files its half of the pair under m.
  JITNEY_DEVICE void pair_misses_with_spares() {
    if (spares_before_warp_ < placed_misses()) {
      for_each_lru_entry([&](int /*position*/, u32 slot, bool spare, int spares_before) {
        if (spare && spares_before < placed_misses()) {
          shared_.misses.slot[spares_before] = static_cast<u16>(slot);
        }
      });
    }
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (miss_numbers_[i] < 0) continue;
      const int miss = misses_before_warp_ + miss_numbers_[i];
      const bool in_pool = in_range(host_rows_[i], i64{p_.pools.host_rows});
      shared_.misses.host_row[miss] = in_pool ? static_cast<i32>(host_rows_[i]) : -1;
      shared_.places[S::column(i)] = static_cast<Place>(kMissed | miss);
    }
  }

  /// The new order: the unused spare slots, the slots that misses took, the hits.
  JITNEY_DEVICE void write_lru() const {
    const int taken = placed_misses();
    for_each_lru_entry([&](int position, u32 slot, bool spare, int spares_before) {
      const int as_spare = spares_before - taken + (spares_before < taken ? spares_ : 0);
      const int as_hit = spares_ + position - spares_before;
      p_.lru[request_.state_row][spare ? as_spare : as_hit] = static_cast<i16>(slot);
    });
  }

  /// Writes each column's result, and for each miss its tag and its entry in the plan.
  JITNEY_DEVICE void write_columns() const {
    i32 rows[S::kColumnsPerThread];
    Lookup lookups[S::kColumnsPerThread];
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      lookups[i] = look_up(i);
      rows[i] = lookups[i].slot >= 0 ? p_.device_rows[request_.state_row][lookups[i].slot] : -1;
    }
    u32 invalid = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (!S::has_column(i)) continue;
      const auto [slot, miss] = lookups[i];
      const i32 source = miss >= 0 ? shared_.misses.host_row[miss] : -1;
      const bool lost = miss >= 0 && (source < 0 || !in_range(rows[i], p_.pools.device_rows));
      const i32 row = lost ? -1 : rows[i];
      S::at(p_.results, request_.index, i) = row;
      invalid += in_range(tokens_[i], token_limit_) ? 0 : 1;

      if (miss < 0 || miss_numbers_[i] < 0) continue;  // only a miss's first column goes on
      p_.tags[request_.state_row][slot] = lost ? -1 : tokens_[i];
      invalid += lost ? 1 : 0;
      if (p_.plan.counts.data != nullptr) {
        p_.plan.sources[request_.index][miss] = lost ? -1 : source;
        p_.plan.destinations[request_.index][miss] = row;
      }
    }
    if (p_.counters != nullptr) {
      invalid = warp_sum(invalid);
      if (lane_index() == 0 && invalid != 0) atomic_add(&p_.counters->invalid, invalid);
    }
  }

  /// For one thread of the request.
  JITNEY_DEVICE void write_totals() const {
    if (p_.plan.counts.data != nullptr) p_.plan.counts[request_.index] = placed_misses();
    if (p_.counters == nullptr) return;
    atomic_add(&p_.counters->hits, S::kSlots - spares_);
    atomic_add(&p_.counters->misses, placed_misses());
    atomic_add(&p_.counters->overflows, misses_ - placed_misses());
  }

  /// The misses that found a spare slot. With one query that is all of them.
  [[nodiscard]] JITNEY_DEVICE int placed_misses() const { return smaller(misses_, spares_); }

 private:
  struct Lookup {
    int slot;  // -1 for an invalid token, or a miss that found no slot
    int miss;  // -1 unless a miss took the slot
  };

  /// Whether the LRU holds the column's token. The newest tokens have slots of their own.
  [[nodiscard]] JITNEY_DEVICE bool is_tagged(int i) const {
    return in_range(tokens_[i], first_untagged_);
  }

  [[nodiscard]] JITNEY_DEVICE Lookup look_up(int i) const {
    if (!in_range(tokens_[i], token_limit_)) return {-1, -1};
    if (!is_tagged(i)) return {S::kSlots + (tokens_[i] - first_untagged_), -1};
    const Place place = shared_.places[first_columns_[i]];
    if (place < kMissed) return {place, -1};
    const int miss = place - kMissed;
    return miss < placed_misses() ? Lookup{shared_.misses.slot[miss], miss} : Lookup{-1, -1};
  }

  template <class Visit>
  JITNEY_DEVICE void for_each_lru_entry(Visit visit) const {
    int spares = spares_before_warp_;
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      const bool spare = (spare_lanes_[i] >> lane_index() & 1) != 0;
      if (S::has_slot(i)) visit(S::slot(i), lru_[i], spare, spares + rank_among(spare_lanes_[i]));
      spares += count_bits(spare_lanes_[i]);
    }
  }

  const HisparseLoadParams& p_;
  const Request& request_;
  Shared<S>& shared_;
  const i32 (&tokens_)[S::kColumnsPerThread];
  i32 token_limit_;
  i32 first_untagged_;

  i32 tags_[S::kSlotsPerThread];
  u32 lru_[S::kSlotsPerThread];
  u32 spare_lanes_[S::kSlotsPerThread];

  u32 entries_[S::kColumnsPerThread];
  u32 first_columns_[S::kColumnsPerThread];
  int miss_numbers_[S::kColumnsPerThread];  // within the warp; -1 unless first to miss the token
  i64 host_rows_[S::kColumnsPerThread];

  int misses_before_warp_;
  int spares_before_warp_;
  int misses_;
  int spares_;
};

}  // namespace jitney::kernels::load
