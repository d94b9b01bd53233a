#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace jitney::core::kv {

/// Tokens of a request, or rows of a batch.
struct Span {
  int64_t first;
  int64_t end;

  [[nodiscard]] int64_t size() const { return end - first; }
  [[nodiscard]] bool overlaps(Span other) const { return first < other.end && other.first < end; }
};

/// A union of spans.
class Coverage {
 public:
  void add(Span added) {
    std::erase_if(spans_, [&](Span span) {
      if (span.end < added.first || added.end < span.first) return false;
      added = {std::min(span.first, added.first), std::max(span.end, added.end)};
      return true;
    });
    spans_.push_back(added);
  }

  void remove(Span removed) {
    if (removed.size() == 0) return;
    add(removed);
    const Span around = spans_.back();
    spans_.pop_back();
    for (const Span rest : {Span{around.first, removed.first}, Span{removed.end, around.end}})
      if (rest.size() > 0) spans_.push_back(rest);
  }

  /// The first position from `first` on that is not covered.
  [[nodiscard]] int64_t gap_from(int64_t first) const {
    const auto found = std::ranges::find_if(
        spans_, [&](Span span) { return span.first <= first && first < span.end; });
    return found != spans_.end() ? found->end : first;
  }

  [[nodiscard]] bool covers(Span span) const { return gap_from(span.first) >= span.end; }
  [[nodiscard]] bool empty() const { return spans_.empty(); }
  void clear() { spans_.clear(); }

 private:
  std::vector<Span> spans_;  // no two touch
};

}  // namespace jitney::core::kv
