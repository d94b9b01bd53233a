#include "runtime/kv_cache/swap_in.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "kernels/hisparse_load/load_launch.hpp"

namespace jitney::core::kv {
namespace {

// docs/performance.md has the benchmark by which these were chosen.

// How much a request misses with the fewest slots, for which the loads' thresholds were measured.
constexpr int64_t kMissesOfARequest = 256;
// A copy of fewer bytes is over before the selecting layer's attention is, so layers go together.
constexpr int64_t kBytesWorthALaunch = 2 << 20;
// From here on, copies that each read one layer's rows take longer than the layers do.
constexpr int64_t kBytesWorthPairing = 6 << 20;
// In a longer request the misses lie so far apart that translating a read's address takes twice as
// long as moving its row, and so the next layer's row comes free.
constexpr int64_t kTokensWorthPairing = 64 << 10;
// Each further part slows the indexer and attention by about as long as this takes to copy.
constexpr int64_t kBytesOfAPartsCost = 1 << 20;
constexpr int64_t kMostParts = 4;
// FlashMLA works on pairs of SMs when it has 128 heads, so loose blocks would take twice as many.
constexpr unsigned kCopyCluster = 2;

cuda::Stream make_urgent_stream() {
  CUstream stream = nullptr;
  cuda::driver().StreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, SHRT_MIN);  // clamped
  return cuda::Stream(stream);
}

}  // namespace

SwapIn::SwapIn(const Backend& backend) : backend_(backend), side_(make_urgent_stream()) {}

void SwapIn::begin(const StepMemory& memory, int64_t batch, bool side_stream) {
  memory_ = &memory;
  batch_ = batch;
  shares_on_side_ = side_stream;
  used_events_ = 0;
  owed_.clear();
  launched_.clear();
}

// A graph is captured for a batch size, and that says how many slots its requests have if they are
// all that run. With S slots, about K / 4S of a selection misses.
int64_t SwapIn::expected_misses(int64_t rows) const {
  const Geometry& geometry = backend_.geometry;
  const int64_t slots = kPageRows * std::clamp(geometry.slot_pages / std::max<int64_t>(batch_, 1),
                                               geometry.least_pages, geometry.most_pages);
  return slots >= geometry.max_length ? 0
                                      : rows * geometry.columns() * geometry.top_k / (4 * slots);
}

int64_t SwapIn::expected_bytes(int64_t rows) const {
  return expected_misses(rows) * backend_.geometry.format.bytes;
}

// Of P parts, only one's copy is not hidden, so the cost is about P * a part's cost + bytes / P.
int64_t SwapIn::best_parts() const {
  const double best = std::sqrt(static_cast<double>(expected_bytes(batch_)) / kBytesOfAPartsCost);
  return std::clamp<int64_t>(std::llround(best), 1, kMostParts);
}

int64_t SwapIn::layers_in_a_copy() const {
  const Geometry& geometry = backend_.geometry;
  const int64_t length = std::min(geometry.max_length, geometry.host_rows() / batch_);
  return expected_bytes(batch_) >= kBytesWorthPairing && length > kTokensWorthPairing ? 2 : 1;
}

void SwapIn::start(const Load& load, CUstream stream) {
  const Group& group = backend_.geometry.groups[load.group];
  const int64_t end = group.first + group.layers;
  const Span own{group.first,
                 shares_on_side_ ? std::min(group.first + layers_in_a_copy(), end) : end};
  const Span shared{own.end, end};

  launch_owed(load.part);
  await({0, backend_.geometry.layer_count()}, load.part, stream);  // they read the rows' plan
  resolve(load, load.deferred ? 0 : static_cast<int>(own.size()), stream);
  if (!load.deferred && shared.size() == 0) return;

  cuda::driver().StreamWaitEvent(side_.get(), record(stream), 0);
  if (load.deferred) launch_copy({own, load.part});
  if (shared.size() == 0) return;
  if (!owed_.empty() && owed_.back().layers.first == shared.first &&
      owed_.back().part.end == load.part.first) {
    owed_.back().part.end = load.part.end;
  } else {
    owed_.push_back({shared, load.part});
  }
}

void SwapIn::wait(int layer, Span part, CUstream stream) {
  launch_owed(part);
  await({layer, layer + 1}, part, stream);
}

void SwapIn::join(CUstream stream, bool complete) {
  if (complete) launch_owed({0, batch_});
  if (used_events_ > 0) cuda::driver().StreamWaitEvent(stream, record(side_.get()), 0);
}

void SwapIn::resolve(const Load& load, int copied_layers, CUstream stream) const {
  const Geometry& geometry = backend_.geometry;
  const Specialised& kernel = backend_.kernels.load;
  const OpLauncher launcher = backend_.launcher(kernel, stream);
  LoadParams params{
      .ledger = backend_.memory.ledger(),
      .rows = memory_->rows + load.part.first,
      .tokens = load.tokens,
      .results = load.results,
      .group = load.group,
      .masked = load.masked,
      .pools =
          backend_.memory.swap_pools(geometry.groups[load.group].first, std::max(copied_layers, 1)),
      .plan = memory_->plan_from(load.part.first),
      .counters = backend_.memory.at<kernels::LoadCounters>(&DeviceOffsets::counters)};
  if (copied_layers == 0) params.pools.passes = 0;
  launch_load(launcher, launcher.kernel(*kernel.op, kernel.values), backend_.load_geometry, params,
              {load.part.size(), geometry.queries, geometry.top_k},
              expected_misses(load.part.size()) / kMissesOfARequest, params.plan, geometry.format);
}

void SwapIn::launch_copy(Copy copy) {
  const OpLauncher launcher = backend_.launcher(backend_.kernels.copy, side_.get());
  PlannedCopy(launcher, backend_.geometry.format)
      .launch(memory_->plan_from(copy.part.first), copy.part.size(), backend_.geometry.columns(),
              backend_.memory.swap_pools(static_cast<int>(copy.layers.first),
                                         static_cast<int>(copy.layers.size())),
              launcher.at_most_blocks(kOrderedCopyBlocks), kCopyCluster);
  copy.done = record(side_.get());
  launched_.push_back(copy);
}

// A large copy has several launches, so that its first layer need not wait for its last.
void SwapIn::launch_owed(Span part) {
  std::erase_if(owed_, [&](const Copy& owed) {
    if (!owed.part.overlaps(part)) return false;
    const bool is_small =
        expected_bytes(owed.part.size()) * owed.layers.size() < kBytesWorthALaunch;
    const int64_t at_once = is_small ? owed.layers.size() : layers_in_a_copy();
    for (int64_t first = owed.layers.first; first < owed.layers.end; first += at_once)
      launch_copy({{first, std::min(first + at_once, owed.layers.end)}, owed.part});
    return true;
  });
}

// A copy of which more is still to be asked for stays listed, as the next wait may be on another
// stream.
void SwapIn::await(Span layers, Span part, CUstream stream) {
  CUevent latest = nullptr;
  std::erase_if(launched_, [&](const Copy& copy) {
    if (!copy.layers.overlaps(layers) || !copy.part.overlaps(part)) return false;
    latest = copy.done;
    return copy.layers.end <= layers.end && part.first <= copy.part.first &&
           copy.part.end <= part.end;
  });
  if (latest != nullptr) cuda::driver().StreamWaitEvent(stream, latest, 0);
}

CUevent SwapIn::record(CUstream stream) {
  if (used_events_ == events_.size()) events_.push_back(cuda::make_event());
  CUevent event = events_[used_events_++].get();
  cuda::driver().EventRecord(event, stream);
  return event;
}

}  // namespace jitney::core::kv
