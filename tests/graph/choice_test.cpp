// The choice of a bucket among data-parallel ranks. It needs no GPU.
#include <algorithm>
#include <random>
#include <set>

#include <jitney/decode.hpp>

#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

Executor make(const ExecutorOptions& options) {
  return {Runtime({.cache_dir = "none"}), options};
}

/// Lets each rank vote and choose, and returns the choice that they must all have made.
Choice agreed(ExecutorOptions options, std::vector<Batch> batches) {
  options.dp_size = std::ssize(batches);
  std::vector<Executor> ranks;
  std::vector<Vote> votes;
  for (options.dp_rank = 0; options.dp_rank < options.dp_size; ++options.dp_rank) {
    votes.push_back(ranks.emplace_back(make(options)).vote(batches[options.dp_rank]));
  }
  for (Batch& batch : batches) batch.votes = votes;
  const Choice first = ranks[0].choose(batches[0]);
  for (std::size_t rank = 1; rank < ranks.size(); ++rank) {
    const Choice own = ranks[rank].choose(batches[rank]);
    EXPECT_EQ(std::tie(own.variant, own.bucket, own.tokens, own.index, own.fallback),
              std::tie(first.variant, first.bucket, first.tokens, first.index, first.fallback));
  }
  return first;
}

TEST(ChoiceTest, RanksAgreeInTheCasesThatHaveHungOthers) {
  const ExecutorOptions options{.max_batch = 64, .max_model_len = 100};
  EXPECT_EQ(agreed(options, {{.tokens = 3}, {.tokens = 17}}).bucket, 32);
  EXPECT_EQ(agreed(options, {{.tokens = 0}, {.tokens = 5}}).bucket, 8);
  EXPECT_EQ(agreed(options, {{.variant = 3}, {.variant = 4}}).bucket, 1);
  EXPECT_EQ(agreed(options, {{.variant = 3, .eager = true}, {.tokens = 1, .variant = 7}}).variant,
            7);
  EXPECT_EQ(agreed(options, {{.tokens = 3}, {.tokens = 5, .eager = true}}).fallback,
            JITNEY_FALLBACK_NOT_REPLAYABLE);
  EXPECT_EQ(agreed(options, {{.tokens = 3}, {.tokens = 33}}).fallback,
            JITNEY_FALLBACK_OVER_CAPACITY);
  EXPECT_EQ(agreed(options, {{.tokens = 3, .longest_context = 101}, {.tokens = 5}}).fallback,
            JITNEY_FALLBACK_NOT_REPLAYABLE);
  EXPECT_EQ(agreed(options, {{.tokens = 3, .variant = 1}, {.tokens = 5}}).fallback,
            JITNEY_FALLBACK_MIXED_VARIANTS);
}

TEST(ChoiceTest, RanksAlwaysAgreeOnTheSmallestBucketThatServesAll) {
  std::set<int32_t> outcomes;
  for (unsigned seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const auto below = [&](int64_t end) -> int64_t { return random() % end; };
    const int64_t ranks = 1 + below(5);
    const int64_t width = 1 + below(4);
    const ExecutorOptions options{.max_batch = 1 + below(200),
                                  .max_model_len = 95,
                                  .decode_batch_size_limit = 1 + below(100),
                                  .num_decoding_tokens = width};
    const int64_t capacity =
        std::min((options.max_batch + ranks - 1) / ranks, options.decode_batch_size_limit);

    std::vector<Batch> batches;
    bool replays = true;
    int64_t most = 0;
    for (int64_t rank = 0; rank < ranks; ++rank) {
      const Batch& batch = batches.emplace_back(
          Batch{.tokens = below(4) == 0 ? 0 : below(capacity + 2) * width + (below(12) == 0),
                .variant = below(12) == 0,
                .eager = below(12) == 0,
                .longest_context = below(100)});
      if (batch.tokens == 0) continue;
      const Batch& earliest = *std::ranges::find_if(batches, &Batch::tokens);
      replays &= !batch.eager && batch.longest_context <= 95 && batch.tokens % width == 0 &&
                 batch.tokens <= capacity * width && batch.variant == earliest.variant;
      most = std::max(most, batch.tokens / width);
    }

    const Choice choice = agreed(options, batches);

    outcomes.insert(choice.fallback);
    ASSERT_EQ(choice.fallback == JITNEY_FALLBACK_NONE, replays);
    if (!replays) continue;
    const Ladder ladder = decode_ladder(capacity);
    ASSERT_EQ(choice.bucket, *std::ranges::lower_bound(ladder, most));
    ASSERT_EQ(choice.tokens, choice.bucket * width);
  }
  EXPECT_EQ(outcomes.size(), 5);
}

TEST(ChoiceTest, APromptAsLongAsTheSpeculativeWidthIsNoDecode) {
  const DecodeRunner runner(Runtime({.cache_dir = "none"}),
                            {.max_batch = 8, .num_decoding_tokens = 4});
  Ints prompt(4);
  const Tensor ids(prompt.data(), kHost, kInt32, {4});
  EXPECT_TRUE(runner.can_execute({.inputs = {ids}}));
  EXPECT_FALSE(runner.can_execute({.inputs = {ids}, .is_prefill = true}));
  EXPECT_FALSE(runner.can_execute({.inputs = {ids}, .is_chunked_prefill = true}));
  EXPECT_EQ(runner.vote({.tokens = 8, .sequences = 3}).can_replay, 0);
}

TEST(ChoiceTest, TheRunnerFindsALongContextAmongTheHostsLengths) {
  const DecodeRunner runner(Runtime({.cache_dir = "none"}), {.max_batch = 8, .max_model_len = 100});
  Ints values{100, 101, 7};
  const Tensor both(values.data(), kHost, kInt32, {2});
  const Tensor ends(values.data(), kHost, kInt32, {2}, {2});
  EXPECT_TRUE(runner.can_execute({.inputs = {.input_ids = both, .kv_seq_lens_host = ends}}));
  EXPECT_FALSE(runner.can_execute({.inputs = {.input_ids = both, .kv_seq_lens_host = both}}));
}

TEST(ChoiceTest, ARoundedLadderDoesNotRaiseTheCapacity) {
  const Executor executor = make({.buckets = {8, 16, 24}, .max_batch = 13});
  EXPECT_EQ(executor.choose({.tokens = 13}).bucket, 16);
  EXPECT_EQ(executor.choose({.tokens = 14}).fallback, JITNEY_FALLBACK_OVER_CAPACITY);
}

TEST(ChoiceTest, NamingABucketDoesNotReplayWhatMustNotReplay) {
  const Executor executor = make({.max_batch = 8, .max_model_len = 100});
  EXPECT_EQ(executor.choose({.tokens = 3, .longest_context = 100, .bucket = 8}).bucket, 8);
  EXPECT_REFUSED("bucket: expected none",
                 executor.choose({.tokens = 3, .eager = true, .bucket = 8}));
  EXPECT_REFUSED("bucket: expected none",
                 executor.choose({.tokens = 3, .longest_context = 101, .bucket = 8}));
}

TEST(ChoiceTest, RefusesVotesThatCannotBeRight) {
  const Executor executor = make({.max_batch = 8, .dp_size = 2, .dp_rank = 1});
  const auto choose = [&](const std::vector<Vote>& votes, bool eager = false) {
    return executor.choose({.tokens = 3, .eager = eager, .votes = votes});
  };
  EXPECT_REFUSED("each of the 2 ranks, got 0", choose({}));
  EXPECT_REFUSED("each of the 2 ranks, got 1", choose({{3, 0, 1}}));
  EXPECT_REFUSED("votes[0]: expected 0 or more", choose({{-1, 0, 1}, {3, 0, 1}}));
  EXPECT_REFUSED("votes[1]: expected this rank's 3 tokens", choose({{3, 0, 1}, {2, 0, 1}}));
  EXPECT_REFUSED("votes[1]: expected this rank's variant", choose({{3, 0, 1}, {3, 1, 1}}));
  EXPECT_REFUSED("votes[1].can_replay: expected 0", choose({{3, 0, 1}, {3, 0, 1}}, true));
  EXPECT_REFUSED("tokens", executor.vote({.tokens = -1}));
  EXPECT_REFUSED("tokens: expected 0 to 2", executor.choose({.tokens = 3, .bucket = 2}));
}

}  // namespace
}  // namespace jitney::testing
