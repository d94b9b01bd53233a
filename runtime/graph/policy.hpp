// The choice of a bucket. Nothing here changes after construction or touches a GPU, so ranks that
// gathered the same votes cannot disagree.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <jitney/executor.h>

namespace jitney::core {

struct Sizes {
  int64_t sequences;
  int64_t tokens;
};

struct Decision {
  jitney_choice choice;
  Sizes real;      // on this rank
  int64_t demand;  // the sequences that called for a bucket, or -1 if no ladder could have served
};

class Policy {
 public:
  explicit Policy(const jitney_executor_options& options);

  [[nodiscard]] std::span<const int64_t> ladder() const { return ladder_; }
  [[nodiscard]] int64_t capacity() const { return capacity_; }
  [[nodiscard]] int64_t max_model_len() const { return max_model_len_; }
  [[nodiscard]] int64_t dp_size() const { return dp_size_; }

  /// Refuses a size that is no rung.
  [[nodiscard]] int index_of(int64_t bucket) const;
  [[nodiscard]] Sizes sizes_of(int index, int64_t variant) const;
  /// The top bucket of the widest variant.
  [[nodiscard]] Sizes largest() const;

  [[nodiscard]] jitney_vote vote(const jitney_step_args& step) const;
  [[nodiscard]] Decision decide(const jitney_step_args& step) const;

 private:
  [[nodiscard]] int64_t width_of(int64_t variant) const;
  [[nodiscard]] Sizes real_sizes(const jitney_step_args& step) const;
  [[nodiscard]] jitney_choice bucket_at(int index, int64_t variant) const;
  [[nodiscard]] Decision tally(std::span<const jitney_vote> votes, Sizes real) const;
  void check_votes(const jitney_step_args& step, const jitney_vote& own) const;

  int64_t dp_size_;
  int64_t dp_rank_;
  int64_t max_model_len_;
  int64_t width_;
  std::vector<int64_t> variant_widths_;
  std::vector<int64_t> ladder_;
  int64_t capacity_ = 0;
};

/// The key in statistics, as in "over_capacity".
const char* fallback_name(int32_t fallback);

}  // namespace jitney::core
