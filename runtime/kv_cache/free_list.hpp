#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

namespace jitney::core::kv {

/// Hands out numbers, each until its last owner gives it back. The lowest go first, which keeps the
/// memory in use close together.
class FreeList {
 public:
  explicit FreeList(int64_t size) : free_(size), owners_(size) {
    std::iota(free_.begin(), free_.end(), 0);
  }

  [[nodiscard]] int64_t size() const { return std::ssize(owners_); }
  [[nodiscard]] int64_t free() const { return std::ssize(free_); }
  [[nodiscard]] bool is_shared(int32_t number) const { return owners_[number] > 1; }

  /// One must be free.
  int32_t take() {
    std::ranges::pop_heap(free_, std::greater{});
    const int32_t number = free_.back();
    free_.pop_back();
    return share(number);
  }

  int32_t share(int32_t number) {
    ++owners_[number];
    return number;
  }

  void give_back(int32_t number) {
    if (--owners_[number] > 0) return;
    free_.push_back(number);
    std::ranges::push_heap(free_, std::greater{});
  }

 private:
  std::vector<int32_t> free_;  // a heap
  std::vector<int32_t> owners_;
};

}  // namespace jitney::core::kv
