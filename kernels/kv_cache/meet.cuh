// A barrier between the GPUs of the ranks that share a host pool. It precedes every use of that
// pool, so the writer's rows are there before anyone reads them, and read before they are reused.
//
// Each rank posts the meeting's number and a hash of its call. No rank gets more than one meeting
// ahead, so two words take turns. Ranks that disagree or stay away end the sharing for good.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels {
namespace kv {

inline constexpr u64 kGaveUp = ~u64{0};

JITNEY_DEVICE u32 mixed(u32 hash, i32 value) {
  const u32 product = (hash + static_cast<u32>(value) + 1) * 0x9E3779B1;
  return product ^ product >> 15;
}

/// The host rows show ranks that were given their extents in another order.
JITNEY_DEVICE u32 hash_of_call(const MeetParams& p) {
  if (p.request != kPadding) {
    const RequestState& state = p.ledger.requests[p.request];
    return mixed(mixed(p.call, static_cast<i32>(state.phase)), state.length);
  }
  u32 sum = 0;
  for (int index = lane_index(); index < p.batch; index += kWarpSize) {
    const StepRow row = p.rows[index];
    if (row.request != kPadding)
      sum += mixed(mixed(row.request, p.ledger.host_row(row.request, row.length - 1)), row.length);
  }
  return p.call + warp_sum(sum);
}

/// Returns the word that was posted.
JITNEY_DEVICE u64 post(u64* own, u32 hash) {
  const u64 even = read_now(own);
  const u64 odd = read_now(own + 1);
  if (even == kGaveUp) return kGaveUp;
  const u32 number = (odd >> 32 == (even >> 32) + 1 ? odd >> 32 : even >> 32) + 1;
  const u64 word = u64{number} << 32 | hash;
  fence_in_system();  // this rank's rows come first
  own[number % 2] = word;
  fence_in_system();  // the word leaves before the wait
  return word;
}

JITNEY_DEVICE Fault await(const MeetParams& p, int rank, u64 word) {
  if (word == kGaveUp) return Fault::ranks_parted;
  const u64* const theirs = p.words + 2 * rank + (word >> 32) % 2;
  u64 seen = 0;
  const bool came = wait_until(p.patience, [&] {
    seen = read_now(theirs);
    return seen >> 32 == word >> 32 || seen == kGaveUp;
  });
  if (seen == word) return Fault::none;
  return !came ? Fault::late_rank : seen == kGaveUp ? Fault::ranks_parted : Fault::ranks_disagree;
}

JITNEY_DEVICE void give_up(const MeetParams& p) {
  if (lane_index() < 2) p.words[2 * p.rank + lane_index()] = kGaveUp;
  for (int row = lane_index(); row < p.batch; row += kWarpSize) p.rows[row] = {};
  for (int request = lane_index(); request < p.ledger.request_count; request += kWarpSize)
    p.ledger.requests[request].phase = Phase::broken;
}

}  // namespace kv

JITNEY_KERNEL(kWarpSize)
kv_meet(const __grid_constant__ kv::MeetParams p) {
  wait_for_previous_kernel();
  const u32 hash = kv::hash_of_call(p);
  const u64 word = from_lane(lane_index() == 0 ? kv::post(p.words + 2 * p.rank, hash) : 0, 0);

  Fault fault = Fault::none;
  for (int rank = lane_index(); rank < p.ranks && fault == Fault::none; rank += kWarpSize)
    fault = kv::await(p, rank, word);
  fence_in_system();  // the others' rows are read only after their words
  if (fault != Fault::none) p.faults.record(fault);
  if (ballot(fault != Fault::none) != 0) kv::give_up(p);
}

}  // namespace jitney::kernels
