#include "runtime/kv_cache/slots.hpp"

#include <algorithm>

#include "runtime/base/arithmetic.hpp"
#include "runtime/kv_cache/table_writer.hpp"

namespace jitney::core::kv {
namespace {

// Raises the shares as water fills vessels: to one level, but none past its `most`. What is left
// over stays free, so that one more request does not move a page of every other.
void fill(std::vector<int64_t>& shares, const std::vector<int64_t>& most, int64_t total) {
  const auto sum_at = [&](int64_t level) {
    int64_t sum = 0;
    for (std::size_t i = 0; i < shares.size(); ++i) sum += std::clamp(level, shares[i], most[i]);
    return sum;
  };
  int64_t level = 0;
  for (int64_t step = kMostSlots / kPageRows; step > 0; step /= 2) {
    if (sum_at(level + step) <= total) level += step;
  }
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i] = std::clamp(level, shares[i], most[i]);
}

}  // namespace

Slots::Slots(const Backend& backend)
    : backend_(backend),
      pages_(backend.geometry.slot_pages),
      held_(backend.geometry.max_requests) {}

// Tokens that exist come first. The rest goes to those that may yet, since a request can grow for
// long under graphs, with no call in which to give it more.
std::vector<int64_t> Slots::shares_of(std::span<const Claim> claims) const {
  const Geometry& geometry = backend_.geometry;
  const auto pages_for = [&](int64_t tokens) {
    return std::clamp(ceil_div<int64_t>(tokens, kPageRows), geometry.least_pages,
                      geometry.most_pages);
  };
  std::vector<int64_t> needed;
  std::vector<int64_t> usable;
  for (const Claim& claim : claims) {
    needed.push_back(pages_for(std::min(claim.length + geometry.top_k, claim.room)));
    usable.push_back(pages_for(claim.room));
  }
  std::vector<int64_t> shares(claims.size(), geometry.least_pages);
  fill(shares, needed, pages_.size());
  fill(shares, usable, pages_.size());
  return shares;
}

void Slots::share(std::span<const Claim> claims, int32_t leaving, CUstream stream) {
  const std::vector<int64_t> shares = shares_of(claims);
  Changes changes;
  if (leaving != kernels::kPadding) shrink(leaving, 0, changes);
  for (std::size_t i = 0; i < claims.size(); ++i) shrink(claims[i].request, shares[i], changes);
  if (!changes.empty()) {
    publish(changes, stream);
    cuda::driver().EventRecord(shrunk_.get(), stream);
  }

  TableWriter writer(backend_, stream);
  for (std::size_t i = 0; i < claims.size(); ++i)
    grow(claims[i].request, shares[i], changes, writer);
  writer.flush();
  publish(changes, stream);
}

void Slots::shrink(int32_t request, int64_t pages, Changes& changes) {
  std::vector<int32_t>& held = held_[request];
  if (std::ssize(held) <= pages) return;
  for (; std::ssize(held) > pages; held.pop_back()) pages_.give_back(held.back());
  changes.push_back({request, static_cast<int32_t>(of(request))});
}

void Slots::grow(int32_t request, int64_t pages, Changes& changes, TableWriter& writer) {
  std::vector<int32_t>& held = held_[request];
  auto first = std::ssize(held);
  if (first >= pages) return;
  while (std::ssize(held) < pages) held.push_back(pages_.take());
  changes.push_back({request, static_cast<int32_t>(of(request))});

  const Ledger& ledger = backend_.memory.ledger();
  for (int64_t end = first + 1; first < pages; ++end) {
    if (end < pages && held[end] == held[end - 1] + 1) continue;
    const int32_t row = held[first] * kPageRows;
    const int64_t entry = ledger.entry_of(0, row);
    const int64_t entries = (end - first) * ledger.groups * kPageRows;
    writer.write(&ledger.pages[request][first], end - first, row, kPageRows);
    writer.write(ledger.tags + entry, entries, kernels::kPadding);
    writer.write(reinterpret_cast<int32_t*>(ledger.uses + entry), entries, 0);
    first = end;
  }
}

void Slots::publish(Changes& changes, CUstream stream) const {
  ResizeParams params{.ledger = backend_.memory.ledger(), .patience = backend_.patience};
  for (int64_t first = 0; first < std::ssize(changes); first += kFewThreads) {
    params.count =
        static_cast<int32_t>(std::min<int64_t>(std::ssize(changes) - first, kFewThreads));
    std::copy_n(changes.begin() + first, params.count, params.changes);
    backend_.launch(backend_.kernels.resize, {.block = {kFewThreads}}, params, stream);
  }
  changes.clear();
}

}  // namespace jitney::core::kv
