// The load's policies, as jitney/ops.h words them. Each updates its state for one step, and returns
// the slots that the misses take, in order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace jitney::reference {

std::vector<int16_t> evict_by_lru(std::span<int16_t> order, const std::vector<bool>& is_hit,
                                  int64_t misses);

/// `selected` holds the step's valid tokens.
std::vector<int16_t> evict_by_frequency(std::span<int16_t> states, const std::vector<bool>& is_hit,
                                        int64_t misses, std::span<const int32_t> tags,
                                        std::span<const int32_t> selected, int64_t length);

}  // namespace jitney::reference
