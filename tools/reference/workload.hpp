// Seeded inputs that look like a model's.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "tools/reference/rows.hpp"

namespace jitney::reference {

/// `size` numbers, from `first` on.
template <class T>
std::vector<T> counting(int64_t size, T first = 0) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// SplitMix64: the same numbers with every standard library, and several times as fast.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }

  /// From 0 to `size` - 1.
  int64_t below(int64_t size) { return static_cast<int64_t>(bits() % size); }
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  bool one_in(int64_t odds) { return below(odds) == 0; }

  template <class T>
  void shuffle(std::span<T> items) {
    for (int64_t left = std::ssize(items); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

  /// 0 to `size` - 1, shuffled.
  std::vector<int32_t> permutation(int64_t size);
  void fill(std::span<uint8_t> bytes);
  Bytes bytes(int64_t count);
  /// bf16 bits. Each run of 64 values has a magnitude of its own.
  std::vector<uint16_t> activations(int64_t count);

 private:
  uint64_t state_;
};

/// The rows of `tokens` tokens, in shuffled extents of `extent` rows out of a pool of `pool_rows`.
std::vector<int64_t> scattered_rows(Random& random, int64_t tokens, int64_t extent,
                                    int64_t pool_rows);

/// Moves a top-k selection on by one step, in a context of `length` tokens. About `replaced` tokens
/// change, the newest token comes in, and the order is new. A short context leaves a tail of -1.
void drift(Random& random, std::span<int32_t> selection, int64_t length, int64_t replaced);

}  // namespace jitney::reference
