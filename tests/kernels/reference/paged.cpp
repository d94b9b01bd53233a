#include "tests/kernels/reference/paged.hpp"

#include <unordered_map>
#include <unordered_set>

#include "tests/kernels/reference/policies.hpp"

namespace jitney::reference {
namespace {

// -1 unless the position's page has a block from `first_block` up, inside the pool.
int32_t row_by(std::span<const int32_t> blocks, int64_t position, int64_t page_size,
               int64_t first_block, int64_t pool_rows) {
  if (position < 0 || position / page_size >= std::ssize(blocks)) return -1;
  const int64_t block = blocks[position / page_size];
  const int64_t row = block * page_size + position % page_size;
  return block >= first_block && row < pool_rows ? static_cast<int32_t>(row) : -1;
}

// Gives the host rows slots, and returns the device row of each that has one.
std::unordered_map<int32_t, int32_t> place(const PagedRequest& request,
                                           std::span<const int32_t> host_rows, PoolRows pool_rows,
                                           PagedResolution& resolution) {
  const auto row_of_slot = [&](int64_t slot) {
    return row_by(request.slot_blocks, slot, request.page_size, 0, pool_rows.device);
  };
  std::unordered_set<int32_t> wanted(host_rows.begin(), host_rows.end());
  wanted.erase(-1);

  std::unordered_map<int32_t, int32_t> device_rows;
  std::vector<bool> is_hit(request.lru.size());
  for (int64_t slot = 0; slot < std::ssize(is_hit); ++slot) {
    is_hit[slot] = wanted.erase(request.tags[slot]) != 0;
    if (is_hit[slot]) device_rows[request.tags[slot]] = row_of_slot(slot);
  }
  std::vector<int32_t> misses;
  for (const int32_t host_row : host_rows) {
    if (wanted.erase(host_row) != 0) {
      misses.push_back(host_row);
    } else if (host_row >= 0 && !request.lru.empty()) {
      ++resolution.hits;
    }
  }
  const std::vector<int16_t> victims = evict_by_lru(request.lru, is_hit, std::ssize(misses));
  for (std::size_t miss = 0; miss < victims.size(); ++miss) {
    const int32_t row = device_rows[misses[miss]] = row_of_slot(victims[miss]);
    request.tags[victims[miss]] = row >= 0 ? misses[miss] : -1;
    resolution.copies.push_back({request.tags[victims[miss]], row});
  }
  return device_rows;
}

}  // namespace

PagedResolution resolve_paged(const PagedRequest& request, std::span<const int32_t> tokens,
                              int64_t top_k, PoolRows pool_rows) {
  PagedResolution resolution{.valid_counts = std::vector<int32_t>(tokens.size() / top_k)};
  std::vector<int32_t> host_rows;
  for (int64_t column = 0; column < std::ssize(tokens); ++column) {
    const int32_t resident =
        row_by(request.resident_blocks, tokens[column], request.page_size, 1, pool_rows.device);
    const int32_t host =
        row_by(request.host_blocks, tokens[column], request.page_size, 1, pool_rows.host);
    resolution.results.push_back(resident);
    host_rows.push_back(resident < 0 ? host : -1);
    if (resident >= 0 || host >= 0) ++resolution.valid_counts[column / top_k];
  }

  const auto device_rows = place(request, host_rows, pool_rows, resolution);
  for (std::size_t column = 0; column < tokens.size(); ++column) {
    if (device_rows.contains(host_rows[column]))
      resolution.results[column] = device_rows.at(host_rows[column]);
    if (host_rows[column] >= 0 && resolution.results[column] < 0) ++resolution.overflows;
  }
  return resolution;
}

}  // namespace jitney::reference
