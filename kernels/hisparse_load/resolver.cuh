// One step of a long request, as the phases that hisparse_load.cuh runs in order. The members
// are one thread's registers.
#pragma once

#include "kernels/hisparse_load/token_table.cuh"

namespace jitney::kernels::load {

template <class S, class Eviction>
class Resolver {
 public:
  JITNEY_DEVICE Resolver(const HisparseLoadParams& p, const Request& request, Shared<S>& shared,
                         const i32 (&tokens)[S::kColumnsPerThread])
      : p_(p),
        request_(request),
        shared_(shared),
        table_(shared, p.table_bits),
        policy_(request, shared),
        tokens_(tokens) {}

  /// Issues every load of the state at once. Nothing waits for them until find_hits().
  JITNEY_DEVICE void fetch_state() { policy_.fetch_state(); }

  /// Settles invalid tokens, and the newest ones, which have slots of their own past the others.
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
      if (is_valid(i)) policy_.note_selected(tokens_[i]);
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
      const u32 column = table_.find(policy_.tag(i));
      const bool spare = column == TokenTable<S>::kNoColumn;
      if (!spare) shared_.places[column] = Eviction::slot(i);
      policy_.note_slot(i, spare);
    }
  }

  /// Numbers the misses in column order and the spare slots in the policy's, with one prefix sum.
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
    counts += policy_.count_spares();

    const PrefixSum sum = block_prefix_sum(counts, shared_.warp_sums);
    ranks_ = {.misses_before = static_cast<int>(sum.before / kOneMiss),
              .spares_before = static_cast<int>(sum.before % kOneMiss),
              .misses = static_cast<int>(sum.total / kOneMiss),
              .spares = static_cast<int>(sum.total % kOneMiss)};
  }

  /// Miss m takes victim m. Each side files its half of the pair under m.
  JITNEY_DEVICE void pair_misses_with_victims() {
    policy_.name_victims(ranks_);
    int miss = ranks_.misses_before;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (missed_[i] == 0) continue;
      const bool in_pool = in_range(host_rows_[i], i64{p_.pools.host_rows});
      shared_.misses.host_row[miss] = in_pool ? static_cast<i32>(host_rows_[i]) : -1;
      shared_.places[S::column(i)] = miss < ranks_.spares ? kMissed - miss : kNowhere;
      ++miss;
    }
  }

  /// Writes the results and the policy's state, and for each miss its tag and its entry in the
  /// plan.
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
    policy_.write_state(ranks_);  // while those loads are under way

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

  [[nodiscard]] JITNEY_DEVICE int placed_misses() const { return ranks_.placed(); }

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

  JITNEY_DEVICE void write_totals(u32 invalid) const {
    const bool leads = thread_index() == 0;
    if (leads && p_.plan.counts.data != nullptr) p_.plan.counts[request_.index] = placed_misses();
    if (p_.counters == nullptr) return;
    invalid = warp_sum(invalid);
    if (lane_index() == 0 && invalid != 0) atomic_add(&p_.counters->invalid, invalid);
    if (!leads) return;
    atomic_add(&p_.counters->hits, S::kSlots - ranks_.spares);
    atomic_add(&p_.counters->misses, placed_misses());
    atomic_add(&p_.counters->overflows, ranks_.misses - placed_misses());
  }

  const HisparseLoadParams& p_;
  const Request& request_;
  Shared<S>& shared_;
  TokenTable<S> table_;
  Eviction policy_;
  const i32 (&tokens_)[S::kColumnsPerThread];
  i32 token_limit_;
  i32 first_untagged_;

  u32 displaced_ = 0;  // a bit for each column whose token lost its home entry
  u32 first_columns_[S::kColumnsPerThread];
  int missed_[S::kColumnsPerThread];  // 1 for the first column of a token that has no slot
  i64 host_rows_[S::kColumnsPerThread];
  Ranks ranks_;
};

}  // namespace jitney::kernels::load
