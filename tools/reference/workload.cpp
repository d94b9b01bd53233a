#include "tools/reference/workload.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tools/reference/numbers.hpp"

namespace jitney::reference {

std::vector<int32_t> Random::permutation(int64_t size) {
  std::vector<int32_t> items = counting<int32_t>(size);
  shuffle<int32_t>(items);
  return items;
}

void Random::fill(std::span<uint8_t> bytes) {
  for (std::size_t start = 0; start < bytes.size(); start += sizeof(uint64_t)) {
    const uint64_t word = bits();
    std::memcpy(&bytes[start], &word, std::min(sizeof word, bytes.size() - start));
  }
}

Bytes Random::bytes(int64_t count) {
  Bytes result(count);
  fill(result);
  return result;
}

std::vector<uint16_t> Random::activations(int64_t count) {
  std::vector<uint16_t> values(count);
  float unit = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (i % 64 == 0) unit = std::ldexp(1.0F, static_cast<int>(between(-40, -26)));
    values[i] = bf16_from_float(static_cast<float>(static_cast<int32_t>(bits())) * unit);
  }
  return values;
}

std::vector<int64_t> scattered_rows(Random& random, int64_t tokens, int64_t extent,
                                    int64_t pool_rows) {
  const std::vector<int32_t> extents = random.permutation(pool_rows / extent);
  std::vector<int64_t> rows(tokens);
  for (int64_t token = 0; token < tokens; ++token) {
    rows[token] = extents.at(token / extent) * extent + token % extent;
  }
  return rows;
}

void drift(Random& random, std::span<int32_t> selection, int64_t length, int64_t replaced) {
  const int64_t count = std::min<int64_t>(length, std::ssize(selection));
  std::vector<bool> taken(length);
  std::vector<int32_t> next;
  const auto take = [&](int64_t token) {
    if (token < 0 || token >= length || taken[token]) return;
    taken[token] = true;
    next.push_back(static_cast<int32_t>(token));
  };

  take(length - 1);
  for (const int32_t token : selection) {
    if (std::ssize(next) < count - replaced) take(token);
  }
  while (std::ssize(next) < count) take(random.below(length));
  random.shuffle<int32_t>(next);
  std::fill(std::ranges::copy(next, selection.begin()).out, selection.end(), -1);
}

}  // namespace jitney::reference
