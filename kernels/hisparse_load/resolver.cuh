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
      : p_(p), request_(request), shared_(shared), table_(shared, p.table_bits), tokens_(tokens) {}

  /// Issues every load of the state at once. Nothing waits for them until find_hits().
  JITNEY_DEVICE void fetch_state() {
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      tags_[i] = S::has_slot(i) ? (request_.tags + S::slot(0))[i * S::kThreads] : -1;
    }
    lru_run_.load(reinterpret_cast<const u16*>(request_.lru) + S::position(0));
  }

  /// Settles invalid tokens, and the newest ones, which have slots of their own past the LRU's.
  /// All others go into the table, and count as missed until a tag turns up for them.
  JITNEY_DEVICE void classify_tokens() {
    token_limit_ = smaller(request_.length, p_.host_rows_width);
    first_untagged_ = smaller(larger(int{S::kSlots}, request_.length - S::kQueries), token_limit_);
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const Place untagged = is_valid(i) ? S::kSlots + (tokens_[i] - first_untagged_) : kNowhere;
      shared_.places[S::column(i)] = is_tagged(i) ? kMissed : untagged;
      shared_.tokens[S::column(i)] = tokens_[i];
    }
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (is_tagged(i)) table_.claim_home(tokens_[i], S::column(i));
    }
  }

  JITNEY_DEVICE void finish_table() {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const u32 first = table_.at_home(tokens_[i]);
      first_columns_[i] = is_tagged(i) ? first : S::column(i);
      if (first_columns_[i] == TokenTable<S>::kNoColumn) displaced_ |= 1U << i;
    }
    sync_block();  // the first round has been read, so the second may write
    // Some lane of most warps has one, so a loop over them beats a branch for every column.
    for (u32 left = displaced_; left != 0; left &= left - 1)
      table_.insert_displaced(S::column(lowest_bit(left)));
  }

  /// Tells each selected token that has a slot which it is, and marks the other slots as spare.
  JITNEY_DEVICE void find_hits() {
    for (u32 left = displaced_; left != 0; left &= left - 1) {
      const u32 first = table_.find(shared_.tokens[S::column(lowest_bit(left))]);
      JITNEY_UNROLL
      for (int i = 0; i < S::kColumnsPerThread; ++i) {
        if (i == lowest_bit(left)) first_columns_[i] = first;
      }
    }
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      const u32 column = table_.find(tags_[i]);
      const bool spare = column == TokenTable<S>::kNoColumn;
      if (!spare) shared_.places[column] = S::slot(i);
      shared_.is_spare[S::slot(i)] = spare ? 1 : 0;
    }
  }

  /// Numbers the misses in column order and the spare slots in LRU order, with one prefix sum.
  JITNEY_DEVICE void rank_misses_and_spares() {
    constexpr u32 kOneMiss = 1 << 16;  // neither count passes 2^15, so one word carries both
    u32 counts = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const bool missed = shared_.places[S::column(i)] == kMissed && is_first(i);
      host_rows_[i] = missed ? request_.host_rows[static_cast<u32>(tokens_[i])] : -1;
      missed_[i] = missed ? 1 : 0;
      counts += missed_[i] * kOneMiss;
    }
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      lru_[i] = smaller<u32>(lru_run_[i], S::kSlots - 1);  // a corrupt entry must stay in bounds
      spare_[i] = S::has_position(i) ? shared_.is_spare[lru_[i]] : 0;
      counts += spare_[i];
    }

    const PrefixSum sum = block_prefix_sum(counts, shared_.warp_sums);
    misses_before_ = static_cast<int>(sum.before / kOneMiss);
    spares_before_ = static_cast<int>(sum.before % kOneMiss);
    misses_ = static_cast<int>(sum.total / kOneMiss);
    spares_ = static_cast<int>(sum.total % kOneMiss);
  }

  /// Miss m takes spare slot m. Each side files its half of the pair under m.
  JITNEY_DEVICE void pair_misses_with_spares() const {
    if (spares_before_ < misses_) {
      int spare = spares_before_;
      JITNEY_UNROLL
      for (int i = 0; i < S::kSlotsPerThread; ++i) {
        if (spare_[i] != 0) shared_.misses.slot[spare++] = static_cast<u16>(lru_[i]);
      }
    }
    int miss = misses_before_;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (missed_[i] == 0) continue;
      const bool in_pool = in_range(host_rows_[i], i64{p_.pools.host_rows});
      shared_.misses.host_row[miss] = in_pool ? static_cast<i32>(host_rows_[i]) : -1;
      shared_.places[S::column(i)] = miss < spares_ ? kMissed - miss : kNowhere;
      ++miss;
    }
  }

  /// Writes the results and the LRU order, and for each miss its tag and its entry in the plan.
  JITNEY_DEVICE void write_results_and_state() const {
    int misses[S::kColumnsPerThread];  // negative unless a miss took the slot
    int slots[S::kColumnsPerThread];
    i32 rows[S::kColumnsPerThread];
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const Place place = shared_.places[first_columns_[i]];
      misses[i] = kMissed - place;
      slots[i] = misses[i] >= 0 ? shared_.misses.slot[misses[i]] : place;
      rows[i] = slots[i] != kNowhere ? request_.device_rows[static_cast<u32>(slots[i])] : -1;
    }
    write_lru();  // while those loads are under way

    u32 invalid = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (!S::has_column(i)) continue;
      const i32 source = misses[i] >= 0 ? shared_.misses.host_row[misses[i]] : -1;
      const bool lost = misses[i] >= 0 && (source < 0 || !in_range(rows[i], p_.pools.device_rows));
      const i32 row = lost ? -1 : rows[i];
      S::at(p_.results, request_.index, i) = row;
      invalid += !is_valid(i) || (lost && is_first(i)) ? 1 : 0;

      if (misses[i] < 0 || !is_first(i)) continue;
      request_.tags[static_cast<u32>(slots[i])] = lost ? -1 : tokens_[i];
      if (p_.plan.counts.data == nullptr) continue;
      p_.plan.sources[request_.index][misses[i]] = lost ? -1 : source;
      p_.plan.destinations[request_.index][misses[i]] = row;
    }
    write_totals(invalid);
  }

  /// The misses that found a spare slot. With one query that is all of them.
  [[nodiscard]] JITNEY_DEVICE int placed_misses() const { return smaller(misses_, spares_); }

 private:
  [[nodiscard]] JITNEY_DEVICE bool is_valid(int i) const {
    return in_range(tokens_[i], token_limit_);
  }
  [[nodiscard]] JITNEY_DEVICE bool is_tagged(int i) const {
    return in_range(tokens_[i], first_untagged_);
  }
  [[nodiscard]] JITNEY_DEVICE bool is_first(int i) const {
    return first_columns_[i] == static_cast<u32>(S::column(i));
  }

  /// The new order: the unused spare slots, the slots that misses took, the hits.
  JITNEY_DEVICE void write_lru() const {
    int spare = spares_before_ - placed_misses();
    JITNEY_UNROLL
    for (int i = 0; i < S::kSlotsPerThread; ++i) {
      const int as_spare = spare < 0 ? spare + spares_ : spare;
      const int as_hit = spares_ - placed_misses() + S::position(i) - spare;
      const u32 position = spare_[i] != 0 ? as_spare : as_hit;
      if (S::has_position(i)) request_.lru[position] = static_cast<i16>(lru_[i]);
      spare += spare_[i];
    }
  }

  JITNEY_DEVICE void write_totals(u32 invalid) const {
    const bool leads = thread_index() == 0;
    if (leads && p_.plan.counts.data != nullptr) p_.plan.counts[request_.index] = placed_misses();
    if (p_.counters == nullptr) return;
    invalid = warp_sum(invalid);
    if (lane_index() == 0 && invalid != 0) atomic_add(&p_.counters->invalid, invalid);
    if (!leads) return;
    atomic_add(&p_.counters->hits, S::kSlots - spares_);
    atomic_add(&p_.counters->misses, placed_misses());
    atomic_add(&p_.counters->overflows, misses_ - placed_misses());
  }

  const HisparseLoadParams& p_;
  const Request& request_;
  Shared<S>& shared_;
  TokenTable<S> table_;
  const i32 (&tokens_)[S::kColumnsPerThread];
  i32 token_limit_;
  i32 first_untagged_;

  i32 tags_[S::kSlotsPerThread];
  Run<u16, S::kSlotsPerThread, S::kSlots> lru_run_;
  u32 lru_[S::kSlotsPerThread];
  int spare_[S::kSlotsPerThread];  // 0 or 1

  u32 displaced_ = 0;  // a bit for each column whose token lost its home entry
  u32 first_columns_[S::kColumnsPerThread];
  int missed_[S::kColumnsPerThread];  // 1 for the first column of a token that has no slot
  i64 host_rows_[S::kColumnsPerThread];

  int misses_before_;
  int spares_before_;
  int misses_;
  int spares_;
};

}  // namespace jitney::kernels::load
