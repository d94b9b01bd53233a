#include "tests/kernels/reference/lru.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "tests/kernels/reference/policies.hpp"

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

using RowOf = std::unordered_map<int32_t, int32_t>;

// Miss m takes victim m.
void place_misses(const StateRow& state, std::span<const int32_t> misses,
                  std::span<const int16_t> victims, PoolRows pool_rows, RowOf& row_of,
                  Resolution& resolution) {
  for (std::size_t miss = 0; miss < victims.size(); ++miss) {
    const int32_t token = misses[miss];
    const RowCopy copy{state.host_rows[token], state.device_rows[victims[miss]]};
    const bool valid =
        within(copy.host_row, pool_rows.host) && within(copy.device_row, pool_rows.device);
    resolution.copies.push_back(valid ? copy : RowCopy{-1, -1});
    resolution.counters[JITNEY_COUNTER_INVALID] += valid ? 0 : 1;
    state.tags[victims[miss]] = valid ? token : -1;
    if (valid) row_of[token] = copy.device_row;
  }
  resolution.counters[JITNEY_COUNTER_MISSES] = std::ssize(victims);
  resolution.counters[JITNEY_COUNTER_OVERFLOWS] = std::ssize(misses) - std::ssize(victims);
}

}  // namespace

Resolution resolve(const StateRow& state, std::span<const int32_t> tokens, int queries,
                   int64_t length, PoolRows pool_rows, int64_t policy) {
  const int64_t slots = std::ssize(state.lru);
  if (length <= slots) return resolve_short(state, tokens, queries, length);

  const int64_t limit = std::min<int64_t>(length, std::ssize(state.host_rows));
  const int64_t first_untagged = std::max(slots, length - queries);
  std::vector<int32_t> selected;  // the valid tokens, once each, in column order
  std::vector<bool> is_selected(limit);
  for (const int32_t token : tokens) {
    if (!within(token, limit) || is_selected[token]) continue;
    is_selected[token] = true;
    selected.push_back(token);
  }

  Resolution resolution;
  RowOf row_of;
  std::vector<bool> is_hit(slots);
  for (int64_t slot = 0; slot < slots; ++slot) {
    const int32_t tag = state.tags[slot];
    if (!within(tag, std::min(limit, first_untagged)) || !is_selected[tag]) continue;
    is_hit[slot] = true;
    row_of[tag] = state.device_rows[slot];
    ++resolution.counters[JITNEY_COUNTER_HITS];
  }
  std::vector<int32_t> misses = selected;
  std::erase_if(misses,
                [&](int32_t token) { return token >= first_untagged || row_of.contains(token); });
  const std::vector<int16_t> victims =
      policy == JITNEY_POLICY_LRU
          ? evict_by_lru(state.lru, is_hit, std::ssize(misses))
          : evict_by_frequency(state.lru, is_hit, std::ssize(misses), state.tags, selected, length);
  place_misses(state, misses, victims, pool_rows, row_of, resolution);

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

Resolution resolve_blocks(const StateRow& state, std::span<const int32_t> blocks,
                          int64_t block_size, int64_t length, PoolRows pool_rows, int64_t policy) {
  std::vector<int32_t> tokens;
  for (const int64_t block : blocks) {
    for (int64_t token = block * block_size; token < (block + 1) * block_size; ++token)
      tokens.push_back(within(token, length) ? static_cast<int32_t>(token) : -1);
  }
  if (length > std::ssize(state.lru)) return resolve(state, tokens, 1, length, pool_rows, policy);
  Resolution resolution;
  for (const int32_t token : tokens)
    resolution.results.push_back(token >= 0 ? state.device_rows[token] : -1);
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
