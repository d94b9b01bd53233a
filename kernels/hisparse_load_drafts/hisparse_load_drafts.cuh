// Finds a row for every token that a request's queries select, and plans the copies of the misses.
//
// In a small batch a cluster of blocks serves each request: they all resolve it, and share the
// writes and the copies. In a large one a block does, and hisparse_copy's kernel makes the copies.
#pragma once

#include "kernels/hisparse_load_drafts/columns.cuh"
#include "kernels/hisparse_load_drafts/misses.cuh"

namespace jitney::kernels {
namespace drafts {

/// One thread's part of a step. Constructing it touches no global memory.
template <class S>
class Step {
 public:
  JITNEY_DEVICE Step(const Params& p, Block block, Shared<S>& shared)
      : p_(p),
        block_(block),
        shared_(shared),
        table_(shared, p.table_bits),
        extra_slots_(p, block, shared),
        columns_(p, block, shared),
        slots_(p, shared),
        own_state_row_(computed_once(p.state_rows.address_of(block.request))) {
    table_.clear();
    if (thread_index() == 0) shared.lacks_a_host_row = 0;
  }

  template <class Copier>
  JITNEY_DEVICE void run() {
    const i64 state_row = p_.state_rows.read(own_state_row_);
    const i32 real_requests = p_.real_requests != nullptr ? *p_.real_requests : kMaxI32;
    columns_.fetch();
    if (block_.request >= real_requests ||
        !p_.faults.check(state_row, i64{p_.state_row_count}, Fault::request)) {
      serve_padding();
      return;
    }
    state_row_ = static_cast<u32>(state_row);

    find_hits();
    cluster_arrive();  // this block has used all that it read of the tags and the ages
    const u32 misses = place_all_misses();
    sync_block();    // every first cell holds its result
    cluster_wait();  // no block still reads the state that is now overwritten

    if (block_.warp_writes()) {
      columns_.write_results(block_.request);
      slots_.write_state(state_row_);
      write_plan(p_.plan, block_.request, shared_, misses);
    }
    copy_misses<S, Copier>(p_, block_, shared_, misses);
  }

 private:
  JITNEY_DEVICE void serve_padding() const {
    if (!block_.warp_writes()) return;
    store_run(typename S::Columns{}, S::columns_of(p_.results, block_.request), S::columns_left());
    if (thread_index() == 0) p_.plan.counts[block_.request] = 0;
  }

  JITNEY_DEVICE void find_hits() {
    slots_.fetch(state_row_);
    columns_.settle_invalid_tokens();
    extra_slots_.index(state_row_);
    sync_block();  // the extra slots are indexed
    columns_.settle_extra_tokens(extra_slots_);
    columns_.start_table(table_);
    sync_block();  // every open cell has claimed its entry, and its token can be compared
    columns_.finish_table(table_);
    sync_block();  // the table is complete
    columns_.find_displaced(table_);
    slots_.find_hits(table_);
    sync_block();  // no probe still reads the cells or the table, which are now overwritten
    slots_.settle_hits_and_age_spares();
    sync_block();  // a first cell that is still open has no slot, and the spare slots are counted
  }

  /// The victims are chosen while the host rows load. If a token has none, all is done once more.
  JITNEY_DEVICE u32 place_all_misses() {
    u32 misses = 0;
    u32 victims = 0;
    JITNEY_NO_UNROLL
    for (int round = 0; round < 2; ++round) {
      misses = columns_.list_misses();
      sync_block();  // the list is complete
      look_up_host_rows(p_, state_row_, shared_, misses);
      victims = slots_.choose_victims(misses);  // its barrier also completes the lookups
      if (shared_.lacks_a_host_row == 0) break;
    }
    place_misses(p_, state_row_, shared_, slots_, misses, victims);
    return misses;
  }

  const Params& p_;
  Block block_;
  Shared<S>& shared_;
  CellTable<S> table_;
  ExtraSlots<S> extra_slots_;
  Columns<S> columns_;
  Slots<S> slots_;
  const void* own_state_row_;
  u32 state_row_;
};

}  // namespace drafts

template <int kTopK, int kSlots, int kQueries, int kRowBytes>
JITNEY_KERNEL((drafts::Sizes<kTopK, kSlots, kQueries>::kThreads), 1)
hisparse_load_drafts(const __grid_constant__ HisparseLoadDraftsParams p) {
  using S = drafts::Sizes<kTopK, kSlots, kQueries>;
  static_assert(sizeof(drafts::Misses<S>) <= S::kGeometry.misses_bytes);
  static_assert(sizeof(drafts::Shared<S>) - sizeof(drafts::Misses<S>) <=
                S::kGeometry.other_shared_bytes);
  const int blocks = 1 << p.cluster_bits;
  const drafts::Block block{.request = block_index() >> p.cluster_bits,
                            .rank = block_index() & (blocks - 1),
                            .blocks = blocks};

  // All that needs no global memory is done while the previous kernel may still be running.
  drafts::Step<S> step(p, block, shared_memory<drafts::Shared<S>>());
  sync_block();  // the table, the histogram and the index of the extra slots are clear
  wait_for_previous_kernel();
  step.template run<RowCopier<Layout::linear, kRowBytes>>();
}

}  // namespace jitney::kernels
