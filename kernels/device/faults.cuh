// How a kernel says that it met bad data. It skips that data, stays in bounds, and goes on.
#pragma once

#include "kernels/device/types.cuh"

namespace jitney::kernels {

/// The one index that names nothing on purpose.
inline constexpr i32 kPadding = -1;

/// kernels/host/faults.cpp has the words for each.
enum class Fault : u8 {
  none,
  location,
  position,
  page,
  request,
  length,
  token,
  host_row,
  device_row,
  source_row,
  destination_row,
  no_slot,
  count,
  truncated,
  padding_page,
  // The KV cache's
  absent_request,
  unstored_prompt,
  broken_request,
  repeated_request,
  past_reservation,
  gap,
  fallen_length,
  unstored_layer,
  mask,
  wrong_length,
  busy_request,
  unstored_token,
  open_step,
  overlapping_steps,
  late_rank,
  ranks_disagree,
  ranks_parted,
};

struct FaultReport {
  /// The op's byte in pinned memory, or null. Any of the faults will do, so threads need no order.
  Fault* latest;

  JITNEY_HOST_DEVICE void record(Fault fault) const {
    if (latest != nullptr) *latest = fault;
  }

  /// For an index that has been found out of range.
  JITNEY_HOST_DEVICE void record_unless_padding(i64 index, Fault fault) const {
    if (index != kPadding) record(fault);
  }

  /// Whether 0 <= index < size.
  template <class Index>
  [[nodiscard]] JITNEY_HOST_DEVICE bool check(Index index, Index size, Fault fault) const {
    if (in_range(index, size)) return true;
    record_unless_padding(index, fault);
    return false;
  }
};

}  // namespace jitney::kernels
