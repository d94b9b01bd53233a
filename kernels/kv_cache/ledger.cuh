// What the GPU knows of a KV cache's requests. Under graphs only it sees their lengths, so it is
// the one that checks every step, and every length that the host was told.
#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/device/views.cuh"

namespace jitney::kernels::kv {

/// Slots, and index keys, come in pages.
inline constexpr int kPageBits = 6;
inline constexpr int kPageRows = 1 << kPageBits;
inline constexpr int kMostSlots = 32768;

enum class Phase : i32 { absent, filling, ready, parked, broken };

/// A request starts *whole*, with token t in slot t, and needs no tags. Once it outgrows its slots
/// it is *tagged*: each group's tags say what the slots hold, and a step's new tokens get rows of
/// their own.
struct alignas(16) RequestState {
  Phase phase;
  i32 length;    // the tokens that every layer has on the host
  i32 sealed;    // the tokens that no step may replace. Only these are ever tags
  i32 room;      // the tokens that have host rows
  i32 slots;     // whole pages
  i32 in_place;  // the leading tokens that lie in the slot of their number; 0 once it is tagged
  u32 clock;     // its steps so far
  u32 step;      // the one that has begun and not ended, or 0
};

/// A row of a step's batch, as the step found its request.
struct alignas(16) StepRow {
  i32 request = kPadding;
  i32 length = 0;
  i32 first_new = 0;
  i32 slots = 0;
  u32 clock = 0;
  bool whole = true;
  bool must_store = false;  // its new tokens' rows do not hold them yet

  /// It repeats a length whose last token is sealed, as a compressed cache does in most steps. That
  /// is right only if the caller's stores leave it out.
  [[nodiscard]] JITNEY_HOST_DEVICE bool adds_nothing() const {
    return request != kPadding && first_new == length;
  }
};

struct StepCounts {
  u32 steps;         // odd while one is open
  u32 ended_blocks;  // of the kernel that ends it
};

struct Ledger {
  RequestState* requests;
  StepCounts* counts;
  Table<i32> extents;    // by request: the first host row of each
  Table<i32> pages;      // likewise, the first device row of each page of slots
  Table<i32> key_pages;  // likewise, the block table; no data without index keys
  i32* tags;             // these two are [pages, groups, kPageRows]
  u32* uses;
  i32 request_count;
  i32 groups;
  i32 queries;
  i32 extent_bits;
  i32 first_newest_row;  // from there on, each request has a row for each query

  [[nodiscard]] JITNEY_HOST_DEVICE i32 host_row(i32 request, i32 token) const {
    return extents[request][token >> extent_bits] + (token & ((1 << extent_bits) - 1));
  }

  [[nodiscard]] JITNEY_HOST_DEVICE i32 slot_row(i32 request, i32 slot) const {
    return pages[request][slot >> kPageBits] + (slot & (kPageRows - 1));
  }

  [[nodiscard]] JITNEY_HOST_DEVICE i32 newest_row(i32 request, i32 query) const {
    return first_newest_row + request * queries + query;
  }

  /// Where `tags` and `uses` have a slot's entry, given its row.
  [[nodiscard]] JITNEY_HOST_DEVICE i64 entry_of(i32 group, i32 row) const {
    return (i64{row >> kPageBits} * groups + group) * kPageRows + (row & (kPageRows - 1));
  }
};

}  // namespace jitney::kernels::kv
