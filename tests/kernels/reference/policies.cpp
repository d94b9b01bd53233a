#include "tests/kernels/reference/policies.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace jitney::reference {
namespace {

int lg(int value) {
  return (std::bit_cast<int32_t>(static_cast<float>(value)) >> 20) - 1016;
}

class Selection {
 public:
  explicit Selection(std::span<const int32_t> tokens) {
    for (const int32_t token : tokens) selected_[token % kFold] = true;
  }

  [[nodiscard]] int count(int64_t first, int64_t last) const {
    int count = 0;
    for (int64_t token = first; token <= last; ++token)
      count += selected_[(token + kFold) % kFold] ? 1 : 0;
    return count;
  }

 private:
  static constexpr int64_t kFold = 1 << 17;
  std::vector<bool> selected_ = std::vector<bool>(kFold);
};

int16_t packed(int age, int count) {
  return static_cast<int16_t>(count << 8 | age);
}

}  // namespace

std::vector<int16_t> evict_by_lru(std::span<int16_t> order, const std::vector<bool>& is_hit,
                                  int64_t misses) {
  const auto hits =
      std::ranges::stable_partition(order, [&](int16_t slot) { return !is_hit[slot]; });
  const std::span spares(order.begin(), hits.begin());
  const auto taken =
      std::ranges::rotate(spares, spares.begin() + std::min(misses, std::ssize(spares)));
  return {taken.begin(), taken.end()};
}

std::vector<int16_t> evict_by_frequency(std::span<int16_t> states, const std::vector<bool>& is_hit,
                                        int64_t misses, std::span<const int32_t> tags,
                                        std::span<const int32_t> selected, int64_t length) {
  const Selection selection(selected);
  std::vector<std::pair<int, int16_t>> spares;  // priority and slot
  for (std::size_t slot = 0; slot < states.size(); ++slot) {
    int count = static_cast<uint16_t>(states[slot]) >> 8;
    if (length % 8 == 0) count -= (count + 4) >> 3;
    if (is_hit[slot]) {
      states[slot] = packed(0, std::min(count + 4, 255));
      continue;
    }
    const int age = std::min((states[slot] & 255) + 1, 255);
    states[slot] = packed(age, count);
    const int64_t x = tags[slot];
    const int priority = x < 0 ? 0
                               : 64 + lg(count + 1) - lg(age) +
                                     (3 * lg(1 + selection.count(x - 12, x + 3)) >> 2) +
                                     4 * selection.count(x - 2, x - 1);
    spares.emplace_back(priority, static_cast<int16_t>(slot));
  }

  std::ranges::sort(spares);
  std::vector<int16_t> victims;
  for (const auto& [priority, slot] :
       std::span(spares).first(std::min(misses, std::ssize(spares)))) {
    victims.push_back(slot);
    states[slot] = packed(0, 4);
  }
  std::ranges::sort(victims);
  return victims;
}

}  // namespace jitney::reference
