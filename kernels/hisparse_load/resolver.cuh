// One step of a long request, as the phases that a load's kernel runs in order. The members
// are one thread's registers.
#pragma once

#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

/// `Rows` says which tokens need a slot and where their rows are, and writes the outputs.
template <class S, class Eviction, class Rows>
class Resolver {
 public:
  JITNEY_DEVICE Resolver(Rows& rows, Eviction& policy, const SwapPools& pools, int table_bits,
                         Shared<S>& shared, const i32 (&tokens)[S::kColumnsPerThread])
      : rows_(rows),
        policy_(policy),
        pools_(pools),
        shared_(shared),
        table_(shared, table_bits),
        tokens_(tokens) {}

  /// Settles the tokens that are never tags. All others go into the table, and count as missed
  /// until a tag turns up for them.
  JITNEY_DEVICE void classify_tokens() {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const Place untagged = rows_.place_of_untagged(tokens_[i]);
      shared_.places[S::column(i)] = is_tagged(i) ? kMissed : untagged;
      shared_.tokens[S::column(i)] = tokens_[i];
    }
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (is_tagged(i)) table_.claim_home(tokens_[i], S::column(i));
      if (rows_.is_valid(tokens_[i])) policy_.note_selected(tokens_[i]);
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
    for (int i = 0; i < S::kSlotsPerThread; ++i)
      policy_.note_slot(i, !find_hit(policy_.tag(i), policy_.slot(i)));
  }

  /// Whether the slot holds a selected token.
  [[nodiscard]] JITNEY_DEVICE bool find_hit(i32 tag, int slot) const {
    const u32 column = table_.find(tag);
    if (column != TokenTable<S>::kNoColumn) shared_.places[column] = slot;
    return column != TokenTable<S>::kNoColumn;
  }

  /// Gives each miss a spare slot. After it, any block of the cluster may write the state.
  JITNEY_DEVICE void place_misses() {
    sync_block();  // every hit is marked, and the table's memory is free for the misses
    rank_misses_and_spares();
    cluster_arrive();  // this block has used all that it read of the tags and the policy's state
    pair_misses_with_victims();
    sync_block();    // every miss has its slot and its host row
    cluster_wait();  // no block still reads the state that is now overwritten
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
      rows[i] = slots[i] != kNowhere ? rows_.device_row(slots[i]) : -1;
    }
    policy_.write_state(ranks_);  // while those loads are under way

    u32 invalid = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      if (!S::has_column(i)) continue;
      const i32 source = misses[i] >= 0 ? shared_.misses.host_row[misses[i]] : -1;
      const bool lost = misses[i] >= 0 && (source < 0 || !in_range(rows[i], pools_.device_rows));
      const i32 row = lost ? -1 : rows[i];
      rows_.write_result(i, tokens_[i], row);
      invalid += !rows_.is_valid(tokens_[i]) || (lost && is_first(i)) ? 1 : 0;
      if (!in_range(row, pools_.device_rows) && tokens_[i] != kPadding)
        report(i, slots[i], misses[i] >= 0 && source < 0, lost);

      if (!is_first(i)) continue;
      if (misses[i] < 0) {
        policy_.write_hit(slots[i], row);
      } else {
        write_miss(i, misses[i], slots[i], source, rows[i], lost);
      }
    }
    rows_.write_totals(ranks_, invalid);
  }

  [[nodiscard]] JITNEY_DEVICE int placed_misses() const { return ranks_.placed(); }

 private:
  /// Numbers the misses in column order and the spare slots in the policy's, with one prefix sum.
  JITNEY_DEVICE void rank_misses_and_spares() {
    constexpr u32 kOneMiss = 1 << 16;  // neither count passes 2^15, so one word carries both
    u32 counts = 0;
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const bool missed = shared_.places[S::column(i)] == kMissed && is_first(i);
      host_rows_[i] = missed ? rows_.host_row(tokens_[i]) : -1;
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
      const bool in_pool = in_range(host_rows_[i], i64{pools_.host_rows});
      shared_.misses.host_row[miss] = in_pool ? static_cast<i32>(host_rows_[i]) : -1;
      shared_.places[S::column(i)] = miss < ranks_.spares ? kMissed - miss : kNowhere;
      ++miss;
    }
  }

  JITNEY_DEVICE void write_miss(int i, int miss, int slot, i32 source, i32 row, bool lost) const {
    policy_.write_miss(slot, row, lost ? -1 : tokens_[i]);
    rows_.write_plan_entry(miss, lost ? -1 : source, lost ? -1 : row);
  }

  /// Says why a selected token has no row in the device pool.
  JITNEY_DEVICE void report(int i, int slot, bool lacks_host_row, bool lost) const {
    if (slot == kNowhere) {
      rows_.report(i, tokens_[i], is_tagged(i) ? Fault::no_slot : Fault::token, true);
    } else {
      rows_.report(i, tokens_[i], lacks_host_row ? Fault::host_row : Fault::device_row, lost);
    }
  }

  [[nodiscard]] JITNEY_DEVICE bool is_tagged(int i) const { return rows_.is_tagged(tokens_[i]); }
  [[nodiscard]] JITNEY_DEVICE bool is_first(int i) const {
    return first_columns_[i] == static_cast<u32>(S::column(i));
  }

  Rows& rows_;
  Eviction& policy_;
  const SwapPools& pools_;
  Shared<S>& shared_;
  TokenTable<S> table_;
  const i32 (&tokens_)[S::kColumnsPerThread];

  u32 displaced_ = 0;  // a bit for each column whose token lost its home entry
  u32 first_columns_[S::kColumnsPerThread];
  int missed_[S::kColumnsPerThread];  // 1 for the first column of a token that has no slot
  i64 host_rows_[S::kColumnsPerThread];
  Ranks ranks_;
};

}  // namespace jitney::kernels::load
