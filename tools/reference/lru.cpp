#include "tools/reference/lru.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include <jitney/ops.h>

namespace jitney::reference {
namespace {

bool within(int64_t value, int64_t size) {
  return 0 <= value && value < size;
}

Resolution resolve_short(const StateRow& state, std::span<const int32_t> tokens, int queries,
                         int64_t length) {
  Resolution resolution;
  const int64_t top_k = std::ssize(tokens) / queries;
  for (int64_t column = 0; column < std::ssize(tokens); ++column) {
    const bool present = column % top_k < length && within(tokens[column], length);
    resolution.results.push_back(present ? state.device_rows[tokens[column]] : -1);
  }
  return resolution;
}

// Makes `selected`, distinct tokens in column order, resident, and returns each one's device row.
std::unordered_map<int32_t, int32_t> update_lru(const StateRow& state,
                                                const std::vector<int32_t>& selected,
                                                PoolRows pool_rows, Resolution& resolution) {
  std::unordered_map<int32_t, int32_t> row_of;
  std::unordered_map<int32_t, bool> found;
  for (const int32_t token : selected) found[token] = false;

  std::vector<int16_t> hits;
  std::vector<int16_t> spares;
  for (const int16_t slot : state.lru) {
    const int32_t tag = state.tags[slot];
    (found.contains(tag) ? hits : spares).push_back(slot);
    if (!found.contains(tag)) continue;
    found[tag] = true;
    row_of[tag] = state.device_rows[slot];
  }

  for (const int32_t token : selected) {
    if (found[token]) continue;
    if (resolution.copies.size() == spares.size()) {
      ++resolution.counters[JITNEY_COUNTER_OVERFLOWS];
      continue;
    }
    const int16_t slot = spares[resolution.copies.size()];
    const RowCopy copy{state.host_rows[token], state.device_rows[slot]};
    const bool valid =
        within(copy.host_row, pool_rows.host) && within(copy.device_row, pool_rows.device);
    resolution.copies.push_back(valid ? copy : RowCopy{-1, -1});
    resolution.counters[JITNEY_COUNTER_INVALID] += valid ? 0 : 1;
    state.tags[slot] = valid ? token : -1;
    if (valid) row_of[token] = copy.device_row;
  }
  resolution.counters[JITNEY_COUNTER_HITS] = std::ssize(hits);
  resolution.counters[JITNEY_COUNTER_MISSES] = std::ssize(resolution.copies);

  std::ranges::rotate(spares, spares.begin() + std::ssize(resolution.copies));
  std::ranges::copy(hits, std::ranges::copy(spares, state.lru.begin()).out);
  return row_of;
}

}  // namespace

Resolution resolve(const StateRow& state, std::span<const int32_t> tokens, int queries,
                   int64_t length, PoolRows pool_rows) {
  const int64_t slots = std::ssize(state.lru);
  if (length <= slots) return resolve_short(state, tokens, queries, length);

  const int64_t limit = std::min<int64_t>(length, std::ssize(state.host_rows));
  const int64_t first_untagged = std::max(slots, length - queries);
  std::vector<int32_t> selected;
  std::vector<bool> seen(limit);
  for (const int32_t token : tokens) {
    if (!within(token, std::min(limit, first_untagged)) || seen[token]) continue;
    seen[token] = true;
    selected.push_back(token);
  }

  Resolution resolution;
  const auto row_of = update_lru(state, selected, pool_rows, resolution);
  for (const int32_t token : tokens) {
    int32_t row = -1;
    if (!within(token, limit)) {
      ++resolution.counters[JITNEY_COUNTER_INVALID];
    } else if (token >= first_untagged) {
      row = state.device_rows[slots + token - first_untagged];
    } else if (row_of.contains(token)) {
      row = row_of.at(token);
    }
    resolution.results.push_back(row);
  }
  return resolution;
}

void admit(const StateRow& state, int64_t length) {
  release(state);
  if (length <= std::ssize(state.lru)) std::iota(state.tags.begin(), state.tags.end(), 0);
}

void release(const StateRow& state) {
  std::ranges::fill(state.tags, -1);
  std::iota(state.lru.begin(), state.lru.end(), int16_t{0});
}

}  // namespace jitney::reference
