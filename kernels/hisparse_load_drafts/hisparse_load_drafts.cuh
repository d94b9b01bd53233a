// Finds a row for every token that a request's queries select, and plans the copies of the misses.
// One block serves a request. hisparse_copy's kernel then makes the whole batch's copies.
#pragma once

#include "kernels/hisparse_load_drafts/columns.cuh"
#include "kernels/hisparse_load_drafts/slots.cuh"

namespace jitney::kernels {
namespace drafts {

template <class S>
JITNEY_DEVICE void serve_padding(const Params& p, int request) {
  store_run(typename S::Columns{}, S::columns_of(p.results, request), S::columns_left());
  if (thread_index() == 0) p.plan.counts[request] = 0;
}

/// The first `victims` misses take slots, and the others scratch rows, which bear no tag.
template <class S>
JITNEY_DEVICE void place_misses(const Params& p, const Request& request, Shared<S>& shared,
                                Slots<S>& slots, u32 misses, u32 victims) {
  const auto place = [&](u32 miss, i32 row) {
    i32& cell = shared.cells[shared.missed_cells[miss]];
    const i32 token = cell;
    cell = settled(row);
    p.plan.destinations[request.index][miss] = row;
    return token;
  };
  slots.replace_victims(place);

  for (u32 miss = victims + thread_index(); miss < misses; miss += S::kThreads) {
    // Only corrupt state can run out of scratch rows.
    const i32 scratch = static_cast<i32>(miss - victims);
    const i32 row = scratch < S::kColumns - S::kSlots ? request.scratch_rows[scratch] : -1;
    const bool in_pool = in_range(row, p.device_pool_rows);
    place(miss, in_pool ? row : -1);
    if (!in_pool) p.plan.sources[request.index][miss] = -1;
  }
  if (thread_index() == 0) p.plan.counts[request.index] = static_cast<i32>(misses);
}

template <class S>
JITNEY_DEVICE void resolve(const Params& p, const Request& request, Shared<S>& shared,
                           Columns<S>& columns) {
  const CellTable<S> table(shared, p.table_bits);
  const ExtraSlots<S> extra_slots(p, shared);
  Slots<S> slots(p, request, shared);

  slots.fetch();
  extra_slots.index(request);
  sync_block();  // the table is clear, and the extra slots are indexed
  columns.classify(extra_slots, table);
  sync_block();  // every open cell has claimed its entry, and its token can be compared
  columns.finish_table(table);
  sync_block();  // the table is complete
  columns.find_displaced(table);
  slots.find_hits(table);
  sync_block();  // no probe still reads the cells or the table, which are now overwritten
  slots.settle_hits_and_age_spares();
  sync_block();  // a first cell that is still open has no slot, and the spare slots are counted
  const u32 misses = columns.list_misses(request.host_rows);
  const u32 victims = slots.choose_victims(misses);  // its barrier completes the list of misses
  place_misses(p, request, shared, slots, misses, victims);
  sync_block();  // every first cell holds its result
  columns.write_results();
}

}  // namespace drafts

template <int kTopK, int kSlots, int kQueries>
JITNEY_KERNEL((drafts::Sizes<kTopK, kSlots, kQueries>::kThreads), 1)
hisparse_load_drafts(const __grid_constant__ HisparseLoadDraftsParams p) {
  using S = drafts::Sizes<kTopK, kSlots, kQueries>;
  static_assert(sizeof(drafts::Shared<S>) - 4 * S::kColumns <= S::kGeometry.other_shared_bytes);
  auto& shared = shared_memory<drafts::Shared<S>>();
  const int index = block_index();

  drafts::ExtraSlots<S>(p, shared).clear();
  if (thread_index() < kWarpSize) shared.spares_by_age[thread_index()] = 0;
  sync_block();  // both are clear
  follow_previous_kernel();

  const i64 row = p.state_rows[index];
  const i32 real_requests = p.real_requests != nullptr ? *p.real_requests : index + 1;
  drafts::Columns<S> columns(p, index, shared);
  drafts::CellTable<S>(shared, p.table_bits).clear();  // while those loads are under way

  if (index >= real_requests || !in_range(row, i64{p.state_row_count})) {
    drafts::serve_padding<S>(p, index);
    return;
  }
  const drafts::Request request{.index = index,
                                .tags = p.tags[row],
                                .ages = p.ages[row],
                                .device_rows = p.device_rows[row],
                                .scratch_rows = p.scratch_rows[row],
                                .host_rows = p.host_rows[row]};
  drafts::resolve(p, request, shared, columns);
}

}  // namespace jitney::kernels
