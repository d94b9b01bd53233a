#include "tests/kernels/reference/drafts.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace jitney::reference {
namespace {

constexpr int32_t kOldestAge = 30;
constexpr int32_t kEmptyAge = 31;

using RowOfToken = std::map<int32_t, int32_t>;

bool within(int64_t index, int64_t size) {
  return index >= 0 && index < size;
}

// A column's result, unless it depends on the first H slots.
std::optional<int32_t> result_at_once(const DraftState& state, int32_t token, int64_t length,
                                      PoolRows pool_rows) {
  length = std::min<int64_t>(length, INT32_MAX);
  if (!within(token, length)) return -1;
  if (token < length - (std::ssize(state.tags) - std::ssize(state.ages))) return std::nullopt;
  for (std::size_t slot = state.ages.size(); slot < state.tags.size(); ++slot) {
    if (state.tags[slot] == token && within(state.device_rows[slot], pool_rows.device))
      return state.device_rows[slot];
  }
  return std::nullopt;
}

// Gives the hits their rows, and returns the spare slots, oldest first.
std::vector<int64_t> find_hits(const DraftState& state, RowOfToken& rows, PoolRows pool_rows) {
  std::vector<int64_t> spares;
  for (int64_t slot = 0; slot < std::ssize(state.ages); ++slot) {
    const int32_t tag = state.tags[slot];
    int32_t& age = state.ages[slot];
    if (!within(state.device_rows[slot], pool_rows.device)) {
      age = 0;
    } else if (rows.contains(tag)) {
      rows[tag] = state.device_rows[slot];
      age = 0;
    } else {
      age = tag < 0 ? kEmptyAge : within(age, kOldestAge) ? age + 1 : kOldestAge;
      spares.push_back(slot);
    }
  }
  std::ranges::stable_sort(spares, std::greater{}, [&](int64_t slot) { return state.ages[slot]; });
  return spares;
}

}  // namespace

Resolution resolve_drafts(const DraftState& state, std::span<const int32_t> tokens,
                          std::span<const int64_t> lengths, PoolRows pool_rows) {
  std::vector<std::optional<int32_t>> known;
  std::vector<int32_t> wanted;  // in the order of their first columns
  RowOfToken rows;
  for (const int32_t token : tokens) {
    const int64_t length = lengths[known.size() / (tokens.size() / lengths.size())];
    known.push_back(result_at_once(state, token, length, pool_rows));
    if (!known.back() && rows.emplace(token, -1).second) wanted.push_back(token);
  }

  std::vector<int64_t> victims = find_hits(state, rows, pool_rows);
  std::vector<int32_t> misses;
  std::ranges::copy_if(wanted, std::back_inserter(misses), [&](int32_t token) {
    return rows[token] < 0 && token < std::ssize(state.host_rows) &&
           within(state.host_rows[token], pool_rows.host);
  });
  victims.resize(std::min(victims.size(), misses.size()));
  std::ranges::sort(victims);

  Resolution resolution;
  for (int64_t miss = 0; miss < std::ssize(misses); ++miss) {
    const int32_t token = misses[miss];
    const int64_t scratch = miss - std::ssize(victims);
    if (scratch < 0) {
      state.tags[victims[miss]] = token;
      state.ages[victims[miss]] = 0;
      rows[token] = state.device_rows[victims[miss]];
    } else if (scratch < std::ssize(tokens) - std::ssize(state.ages) &&
               within(state.scratch_rows[scratch], pool_rows.device)) {
      rows[token] = state.scratch_rows[scratch];
    }
    resolution.copies.push_back({rows[token] >= 0 ? state.host_rows[token] : -1, rows[token]});
  }
  for (std::size_t column = 0; column < tokens.size(); ++column)
    resolution.results.push_back(known[column] ? *known[column] : rows[tokens[column]]);
  return resolution;
}

}  // namespace jitney::reference
