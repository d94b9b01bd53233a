// What random lives rarely meet, or cannot tell apart.
#include <numeric>
#include <optional>

#include <gmock/gmock.h>

#include "tests/kv_cache/rig.hpp"
#include "tests/support/fake_driver.hpp"

namespace jitney::testing {
namespace {

using ::testing::HasSubstr;
using Steps = GpuTest;

Row row_of(const Rig& rig, int64_t request, int64_t length, std::vector<int32_t> tokens) {
  tokens.resize(rig.columns(), -1);
  Row row{request, length, {}};
  for (int64_t group = 0; group < rig.cache.info().group_count; ++group)
    row.selection.insert(row.selection.end(), tokens.begin(), tokens.end());
  return row;
}

TEST_F(Steps, EachWrongLengthIsNamed) {
  Rig rig({.options = {.max_requests = 3, .max_length = 100}}, stream());
  const int64_t request = rig.admit(0, 80, 90);
  const int64_t unstored = rig.cache.admit(5, 0, stream());
  for (const auto& [number, length, words] : std::vector<std::tuple<int64_t, int64_t, const char*>>{
           {request, 82, "skips tokens"},
           {request, 79, "replaces older ones"},
           {request, 80, "replaces older ones"},
           {request, -7, "replaces older ones"},
           {request, 91, "longer than its reserved"},
           {unstored, 6, "prompt is not stored"},
           {2, 1, "not admitted"},
           {int64_t{1} << 32, 81, "not admitted"}}) {
    const Row row = row_of(rig, number, length, {0, 1, 2});
    rig.step({row}, 500);
    EXPECT_THAT(take_faults(), HasSubstr(words));
    EXPECT_TRUE(rig.attended(0, row, {}));
  }
  const Row row = row_of(rig, request, 81, {0, 79, 80});
  rig.step({row}, 500);
  EXPECT_TRUE(rig.attended(0, row, joined(run_of(0, 80), 500)));
}

TEST_F(Steps, ARequestThatIsTwiceInABatchIsServedOnce) {
  Rig rig({.options = {.max_requests = 1, .max_length = 100}}, stream());
  const Row row = row_of(rig, rig.admit(0, 80), 81, {0, 79});
  rig.step({row, row}, 500);
  EXPECT_THAT(take_faults(), HasSubstr("twice in one step"));
  EXPECT_NE(bool{rig.attended(0, row, {})}, bool{rig.attended(1, row, {})});
}

TEST_F(Steps, OneThatOverlapsAGraphsIsRefused) {
  Rig rig({.options = {.max_requests = 1, .max_length = 100}}, stream());
  const Row row = row_of(rig, rig.admit(0, 80), 81, {0, 79, 80});
  const reference::GpuArray<int64_t> padding(std::vector<int64_t>{-1}, {stream()});
  std::optional<KvStep> unfinished;
  const core::cuda::Graph beginning = core::cuda::capture(stream(), [&] {
    const Tensor nobody = padding.tensor();
    unfinished.emplace(rig.cache, jitney_kv_step_args{.requests = nobody, .lengths = nobody},
                       stream());
  });
  unfinished.reset();
  const core::cuda::GraphExec graph = core::cuda::instantiate(beginning.get());
  core::cuda::driver().GraphLaunch(graph.get(), stream());

  rig.step({row}, 500);
  EXPECT_THAT(take_faults(), HasSubstr("began before the last one had ended"));
  EXPECT_TRUE(rig.attended(0, row, {}));
  rig.step({row}, 500);
  EXPECT_TRUE(rig.attended(0, row, joined(run_of(0, 80), 500)));
}

TEST_F(Steps, ATokenOutsideItsRequestIsAFaultThatCostsNoOther) {
  Rig rig({.options = {.max_requests = 2, .max_length = 100}}, stream());
  for (const int64_t length : {20, 90}) {
    const Row row = row_of(rig, rig.admit(0, length), length + 1, {3, 95, -2, 1 << 30, 4});
    rig.step({row}, 500);
    EXPECT_THAT(take_faults(), HasSubstr("a selected token outside its request"));
    EXPECT_TRUE(rig.attended(0, row, joined(run_of(0, length), 500)));
  }
}

// On a GPU, memcheck judges the bounds.
TEST_F(Steps, GarbageInEveryIndexHarmsNoOtherRequest) {
  Rig rig({.options = {.max_requests = 4, .max_length = 300, .index_keys = 1}}, stream());
  reference::Random random(27);
  const auto garbage = [&](int64_t likely) {
    const auto bits = static_cast<int64_t>(random.bits());
    return random.one_in(3) ? bits >> random.below(64) : likely + random.between(-2, 2);
  };
  std::array<int64_t, 4> lengths{20, 100, 250, 250};
  for (const int64_t length : lengths) std::ignore = rig.admit(0, length);
  const int64_t bystander = 3;

  for (int step = 0; step < 200; ++step) {
    std::vector<Row> rows;
    while (std::ssize(rows) < rig.shape.batch) {
      const int64_t likely = random.below(bystander);
      Row row = row_of(rig, garbage(likely), garbage(lengths[likely] + step / 10), {});
      for (int32_t& token : row.selection) token = static_cast<int32_t>(garbage(random.below(300)));
      if (row.request != bystander) rows.push_back(row);
    }
    rig.step(rows, step, static_cast<Schedule>(step % 4));
    std::ignore = take_faults();

    std::vector<int64_t> numbers(8);
    for (int64_t& number : numbers) number = garbage(random.below(700));
    const reference::GpuArray<int64_t> indices(numbers, {stream()});
    const reference::GpuArray<uint8_t> out(std::vector<uint8_t>(8 * 656), {stream()});
    rig.cache.read({.out = out.tensor({8, 656}), .rows = indices.tensor()}, stream());
    std::ignore = take_faults();
    rig.cache.read({.out = out.tensor({8, 656}), .tokens = indices.tensor()}, stream());
    std::ignore = take_faults();
  }
  const Row row = row_of(rig, bystander, 251, {0, 63, 64, 249, 250});
  rig.step({row}, 500);
  EXPECT_TRUE(rig.attended(0, row, joined(run_of(0, 250), 500)));
  EXPECT_TRUE(rig.holds(bystander, joined(run_of(0, 250), 500), 0, true));
}

TEST_F(Steps, AShortRequestIgnoresWhatFollowsItsTokens) {
  Rig rig({.options = {.max_requests = 1, .max_length = 100}}, stream());
  const int64_t request = rig.admit(0, 2);
  rig.step({row_of(rig, request, 3, {2, 0, 1, 0, 0, 77, -5, 1})}, 500);
  EXPECT_TRUE(rig.attended(0, row_of(rig, request, 3, {2, 0, 1}), {0, 1, 500}));
}

TEST_F(Steps, SlotsGoToTokensThatExistAndComeBackForOthers) {
  Rig rig({.options = {.max_requests = 8, .max_length = 1000}}, stream());
  const auto slots = [&] {
    return std::vector(rig.cache.status().slots, rig.cache.status().slots + 3);
  };
  const int64_t first = rig.admit(0, 900);
  EXPECT_EQ(slots(), (std::vector<int64_t>{512, 0, 0}));
  std::ignore = rig.admit(0, 10);
  EXPECT_EQ(slots(), (std::vector<int64_t>{448, 64, 0}));
  std::ignore = rig.admit(0, 600, 700);
  EXPECT_EQ(slots(), (std::vector<int64_t>{192, 128, 192}));
  rig.cache.park(first, 900, stream());
  EXPECT_EQ(slots(), (std::vector<int64_t>{0, 64, 448}));
}

TEST_F(Steps, TheOldestTokensAreEvicted) {
  Rig rig({.pattern = "F", .batch = 1, .options = {.max_requests = 1, .max_length = 400}},
          stream());
  const int64_t request = rig.admit(0, 300);
  int64_t length = 300;
  const auto misses_for = [&](int32_t first) {
    const int64_t before = rig.cache.status().misses[0];
    rig.step({row_of(rig, request, ++length, reference::counting<int32_t>(8, first))}, 0);
    synchronize();
    return rig.cache.status().misses[0] - before;
  };
  EXPECT_EQ(misses_for(0), 0);  // a prompt's first tokens start in its 64 slots
  for (int32_t first = 100; first < 156; first += 8) EXPECT_EQ(misses_for(first), 8);
  EXPECT_EQ(misses_for(0), 0);
  EXPECT_EQ(misses_for(200), 8);
  EXPECT_EQ(misses_for(108), 0);
  EXPECT_EQ(misses_for(100), 8);
}

// On a GPU these have a real model's sizes, and the most slots that a request can have.
TEST_F(Steps, LongRequestsKeepTheirRowsAsOthersComeAndGo) {
  const int64_t top_k = fake::installed() ? 128 : 2048;
  const int64_t batch = fake::installed() ? 3 : 24;
  const int64_t prompt = 20 * top_k;
  Rig rig({.top_k = top_k,
           .pattern = "FSS",
           .batch = batch,
           .options = {.max_requests = std::max<int64_t>(batch, 8),
                       .max_length = prompt + 100,
                       .index_keys = 1}},
          stream());
  reference::Random random(5);
  std::vector<Row> rows{{rig.admit(0, prompt), prompt, std::vector<int32_t>(top_k, -1)}};
  std::vector<Tokens> tokens{run_of(0, prompt)};
  for (int64_t step = 0; step < 4 * batch && !HasFailure(); ++step) {
    if (step < 2 * batch && step % 2 == 1 && std::ssize(rows) < batch) {
      const int64_t length = random.between(top_k, prompt);
      rows.push_back({rig.cache.fork(rows[0].request, length, 0, stream()), length,
                      std::vector<int32_t>(top_k, -1)});
      tokens.push_back(run_of(0, length));
    } else if (step > 3 * batch) {
      rig.cache.release(rows.back().request, stream());
      rows.pop_back();
    }
    for (Row& row : rows) reference::drift(random, row.selection, ++row.length, top_k / 4);
    rig.step(rows, step, static_cast<Schedule>(step % 4), Closing::end, step % 3 != 0);
    for (int64_t b = 0; b < std::ssize(rows); ++b) {
      tokens[b].push_back(step + b);
      EXPECT_TRUE(rig.attended(b, rows[b], tokens[b])) << "in step " << step;
    }
  }
  EXPECT_TRUE(rig.holds(rows[0].request, tokens[0], 0, true));
}

}  // namespace
}  // namespace jitney::testing
