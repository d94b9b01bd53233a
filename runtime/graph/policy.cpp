#include "runtime/graph/policy.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"
#include "runtime/graph/ladder.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kMaxCount = std::numeric_limits<int32_t>::max();  // kernels read counts as int32
constexpr int64_t kMaxRanks = 1 << 16;
constexpr int64_t kDecodeModelLen = 8192;

int64_t in_range(std::string_view name, int64_t value, int64_t min, int64_t max = kMaxCount) {
  if (value < min || value > max)
    refuse_argument(name, "expected {} to {}, got {}", min, max, value);
  return value;
}

int64_t positive_or(std::string_view name, int64_t value, int64_t fallback,
                    int64_t max = kMaxCount) {
  return value == 0 ? fallback : in_range(name, value, 1, max);
}

Decision no_bucket(int32_t fallback, int64_t variant, Sizes real, int64_t demand = -1) {
  return {{.variant = variant, .index = -1, .fallback = fallback}, real, demand};
}

}  // namespace

Policy::Policy(const jitney_executor_options& options)
    : dp_size_(positive_or("dp_size", options.dp_size, 1, kMaxRanks)),
      dp_rank_(in_range("dp_rank", options.dp_rank, 0, dp_size_ - 1)),
      max_model_len_(positive_or("max_model_len", options.max_model_len,
                                 options.decode != nullptr ? kDecodeModelLen : kMaxCount)),
      width_(positive_or("num_decoding_tokens", options.num_decoding_tokens, 1)) {
  if (options.variant_tokens == nullptr && options.variant_tokens_count != 0) {
    refuse_argument("variant_tokens", "expected {} counts, got NULL", options.variant_tokens_count);
  }
  for (const int64_t width : std::span(options.variant_tokens, options.variant_tokens_count)) {
    variant_widths_.push_back(in_range("variant_tokens", width, 1));
  }

  if (options.max_batch == 0 && options.bucket_count == 0) {
    refuse("max_batch or buckets: expected one of them, got neither");
  }
  const int64_t share = options.max_batch == 0
                            ? kMaxRung
                            : ceil_div(in_range("max_batch", options.max_batch, 1), dp_size_);
  capacity_ = std::min(
      share, positive_or("decode_batch_size_limit", options.decode_batch_size_limit, share));
  ladder_ = options.bucket_count == 0
                ? build_ladder({.kind = JITNEY_LADDER_DECODE, .max = capacity_})
                : build_ladder({.kind = JITNEY_LADDER_EXPLICIT,
                                .sizes = options.buckets,
                                .size_count = options.bucket_count});
  capacity_ = std::min(capacity_, ladder_.back());
  // No step can reach a rung above the one that covers the capacity.
  ladder_.erase(std::ranges::lower_bound(ladder_, capacity_) + 1, ladder_.end());
  in_range("the top bucket's tokens", largest().tokens, 1);
}

int Policy::index_of(int64_t bucket) const {
  const auto rung = std::ranges::lower_bound(ladder_, bucket);
  if (rung == ladder_.end() || *rung != bucket) {
    refuse_argument("bucket", "expected {}, got {}",
                    one_of(ladder_, [](int64_t size) { return std::to_string(size); }), bucket);
  }
  return static_cast<int>(rung - ladder_.begin());
}

Sizes Policy::sizes_of(int index, int64_t variant) const {
  return {ladder_[index], ladder_[index] * width_of(variant)};
}

Sizes Policy::largest() const {
  int64_t widest = width_;
  for (const int64_t width : variant_widths_) widest = std::max(widest, width);
  return {ladder_.back(), ladder_.back() * widest};
}

int64_t Policy::width_of(int64_t variant) const {
  return variant >= 0 && variant < std::ssize(variant_widths_) ? variant_widths_[variant] : width_;
}

Sizes Policy::real_sizes(const jitney_step_args& step) const {
  const int64_t tokens = in_range("tokens", step.tokens, 0);
  if (step.sequences == 0) return {ceil_div(tokens, width_of(step.variant)), tokens};
  return {in_range("sequences", step.sequences, 0, tokens), tokens};
}

jitney_choice Policy::bucket_at(int index, int64_t variant) const {
  const auto [sequences, tokens] = sizes_of(index, variant);
  return {.variant = variant, .bucket = sequences, .tokens = tokens, .index = index};
}

jitney_vote Policy::vote(const jitney_step_args& step) const {
  const Sizes real = real_sizes(step);
  const bool regular =
      step.sequences == 0 || real.sequences * width_of(step.variant) == real.tokens;
  if (step.longest_context < 0) {
    refuse_argument("longest_context", "expected 0 or more, got {}", step.longest_context);
  }
  return {.tokens = real.tokens,
          .variant = step.variant,
          .can_replay = step.eager == 0 && regular && step.longest_context <= max_model_len_};
}

Decision Policy::decide(const jitney_step_args& step) const {
  const Sizes real = real_sizes(step);
  const jitney_vote own = vote(step);
  if (step.bucket != 0) {
    if (step.eager != 0 || step.longest_context > max_model_len_) {
      refuse_argument("bucket",
                      "expected none for a step that is eager or over max_model_len, got {}",
                      step.bucket);
    }
    const jitney_choice choice = bucket_at(index_of(step.bucket), step.variant);
    in_range("tokens", real.tokens, 0, choice.tokens);
    in_range("sequences", real.sequences, 0, choice.bucket);
    return {choice, real, real.sequences};
  }
  if (dp_size_ == 1 && step.vote_count == 0) return tally({&own, 1}, real);
  check_votes(step, own);
  return tally({step.votes, step.vote_count}, real);
}

void Policy::check_votes(const jitney_step_args& step, const jitney_vote& own) const {
  if (step.votes == nullptr || std::cmp_not_equal(step.vote_count, dp_size_)) {
    refuse_argument("votes", "expected one for each of the {} ranks, got {}", dp_size_,
                    step.votes == nullptr ? 0 : step.vote_count);
  }
  for (std::size_t rank = 0; rank < step.vote_count; ++rank) {
    if (step.votes[rank].tokens < 0) {
      refuse_argument(formatted("votes[{}]", rank), "expected 0 or more tokens, got {}",
                      step.votes[rank].tokens);
    }
  }
  const jitney_vote& cast = step.votes[dp_rank_];
  if (cast.tokens != own.tokens) {
    refuse_argument(formatted("votes[{}]", dp_rank_), "expected this rank's {} tokens, got {}",
                    own.tokens, cast.tokens);
  }
  if (own.tokens == 0) return;
  if (cast.variant != own.variant) {
    refuse_argument(formatted("votes[{}]", dp_rank_), "expected this rank's variant {}, got {}",
                    own.variant, cast.variant);
  }
  if (cast.can_replay != 0 && own.can_replay == 0) {
    refuse_argument(formatted("votes[{}].can_replay", dp_rank_),
                    "expected 0, as this rank's step cannot replay, got {}", cast.can_replay);
  }
}

Decision Policy::tally(std::span<const jitney_vote> votes, Sizes real) const {
  const auto any_active = [votes](auto condition) {
    return std::ranges::any_of(
        votes, [&](const jitney_vote& vote) { return vote.tokens > 0 && condition(vote); });
  };
  // With all ranks idle this is the first, so even then they agree on a variant.
  const jitney_vote& busiest = *std::ranges::max_element(votes, {}, &jitney_vote::tokens);
  const int64_t variant = busiest.variant;
  const int64_t width = width_of(variant);

  if (any_active([](const jitney_vote& vote) { return vote.can_replay == 0; })) {
    return no_bucket(JITNEY_FALLBACK_NOT_REPLAYABLE, variant, real);
  }
  if (any_active([&](const jitney_vote& vote) { return vote.variant != variant; })) {
    return no_bucket(JITNEY_FALLBACK_MIXED_VARIANTS, variant, real);
  }
  if (any_active([&](const jitney_vote& vote) { return vote.tokens % width != 0; })) {
    return no_bucket(JITNEY_FALLBACK_UNEVEN_TOKENS, variant, real);
  }
  const int64_t demand = busiest.tokens / width;
  if (demand > capacity_) return no_bucket(JITNEY_FALLBACK_OVER_CAPACITY, variant, real, demand);
  const auto index = static_cast<int>(std::ranges::lower_bound(ladder_, demand) - ladder_.begin());
  return {bucket_at(index, variant), real, demand};
}

const char* fallback_name(int32_t fallback) {
  static constexpr std::array kNames{"none",          "not_replayable", "mixed_variants",
                                     "over_capacity", "uneven_tokens",  "not_captured"};
  return kNames.at(fallback);
}

}  // namespace jitney::core
