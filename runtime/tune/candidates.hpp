#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "runtime/jit/family.hpp"

namespace jitney::core {

using Values = std::span<const jitney_value>;

/// What a family is tuned over, and what is left to its problems.
class Candidates {
 public:
  /// Checks and copies all. `rows` has a value for each of `tuned` in turn.
  Candidates(const Family& family, std::vector<std::string> tuned, Values rows,
             const std::vector<std::string>& sizes);
  Candidates(const Candidates&) = delete;
  Candidates& operator=(const Candidates&) = delete;

  [[nodiscard]] const Family& family() const { return family_; }
  [[nodiscard]] std::size_t count() const { return rows_.size() / tuned_.size(); }
  [[nodiscard]] Values row(std::size_t index) const;
  [[nodiscard]] const std::vector<std::string>& problem_names() const { return problem_names_; }

  /// "threads=256, items=4".
  [[nodiscard]] std::string text(std::size_t index) const;
  [[nodiscard]] Json json(std::size_t index) const;

  /// "scale<{T}, {threads}> with T=float, rows=64". Refuses values that are no problem.
  [[nodiscard]] std::string describe(Values problem) const;

  /// One for each of the family's parameters. The problem must have passed describe().
  [[nodiscard]] std::vector<jitney_value> values_of(Values problem, std::size_t index) const;

 private:
  const Family& family_;
  std::vector<std::string> tuned_;
  std::vector<std::string> problem_names_;
  std::vector<jitney_value> rows_;
  std::deque<std::string> names_in_rows_;
};

}  // namespace jitney::core
