#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <jitney/core.h>

namespace jitney::core {

/// What the first candidate left in one output, with which the others must agree. tuning.h gives
/// the rule.
class Reference {
 public:
  using Bytes = std::vector<std::byte>;

  struct Difference {
    std::size_t element;  // counted in the order of memory
    std::string expected;
    std::string found;
  };

  /// `before` is what the output held until the candidate ran. A tolerance of 0 is the dtype's.
  Reference(jitney_dtype dtype, double tolerance, const Bytes& before, Bytes after);

  [[nodiscard]] bool has_floats() const { return decode_ != nullptr; }

  /// The first, if there is one.
  [[nodiscard]] std::optional<Difference> difference_from(const Bytes& other) const;

 private:
  [[nodiscard]] double typical_magnitude(const Bytes& before) const;
  [[nodiscard]] bool agree(const std::byte* expected, const std::byte* found) const;
  [[nodiscard]] std::string text_of(const std::byte* number) const;

  Bytes bytes_;
  jitney_dtype dtype_;  // of a complex number's parts
  std::size_t element_bytes_;
  std::size_t number_bytes_;
  double (*decode_)(const std::byte*) = nullptr;  // null for all but floats
  double tolerance_;
  double typical_ = 0;
};

}  // namespace jitney::core
