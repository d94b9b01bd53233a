#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

TEST(LadderTest, Linear) {
  EXPECT_EQ(linear_ladder(576), (Ladder{32, 86, 140, 195, 249, 304, 358, 412, 467, 576}));
  EXPECT_EQ(linear_ladder(35), (Ladder{32, 33, 34, 35}));
  EXPECT_EQ(linear_ladder(20), Ladder{20});
  EXPECT_EQ(linear_ladder(576, 1), Ladder{576});
}

TEST(LadderTest, Decode) {
  EXPECT_EQ(decode_ladder(1), Ladder{1});
  EXPECT_EQ(decode_ladder(6), (Ladder{1, 2, 4, 6}));
  EXPECT_EQ(decode_ladder(48), (Ladder{1, 2, 4, 8, 16, 32, 48}));
  EXPECT_EQ(decode_ladder(100), (Ladder{1, 2, 4, 8, 16, 32, 48, 64, 80, 96, 100}));
  EXPECT_EQ(decode_ladder(32768).size(), 4 + 2048);
}

TEST(LadderTest, RoundsEveryRungUpToAMultiple) {
  EXPECT_EQ(decode_ladder(33, 8), (Ladder{8, 16, 32, 40}));
  EXPECT_EQ(linear_ladder(100, 3, 10, 16), (Ladder{16, 48, 112}));
  EXPECT_EQ(fitted_ladder(Ladder{3, 3, 3, 9, 21}, 2, 4), (Ladder{4, 24}));
}

TEST(LadderTest, ExplicitIsSortedAndEndsAtItsMaximum) {
  const Ladder sizes{40, 3, 12, 3};
  const auto up_to = [&](int64_t max) {
    return make_ladder(
        {.kind = JITNEY_LADDER_EXPLICIT, .max = max, .sizes = sizes.data(), .size_count = 4});
  };
  EXPECT_EQ(up_to(0), (Ladder{3, 12, 40}));
  EXPECT_EQ(up_to(20), (Ladder{3, 12, 20}));
  EXPECT_EQ(up_to(50), (Ladder{3, 12, 40, 50}));
}

TEST(LadderTest, FitsNoMoreRungsThanHelp) {
  EXPECT_EQ(fitted_ladder(Ladder{7, 0, 7, 30}, 64), (Ladder{1, 7, 30}));
}

TEST(LadderTest, AFitIsTheCheapestOfAllLadders) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const int max = 1 + random() % 11;
    const int count = 1 + random() % 5;
    const bool by_rows = seed % 2 == 0;
    Ladder sizes;
    std::vector<int64_t> steps;
    std::vector<double> costs;
    for (int size = 0; size <= max; ++size) {
      sizes.push_back(size);
      steps.push_back(random() % 3 == 0 ? 0 : random() % 50);
      costs.push_back(by_rows ? size : size + random() % 6);  // a larger bucket may be cheaper
      if (seed % 4 == 1 && size < max && random() % 2 == 0)
        costs.back() = 1e30 * (1 + size);  // or barred
    }
    // Bit i of `rungs` is the rung i + 1.
    const auto cost_of = [&](unsigned rungs) {
      double total = 0;
      for (int size = 0; size <= max; ++size) {
        const int from = std::max(size, 1);
        total += steps[size] * costs[from + std::countr_zero(rungs >> (from - 1))];
      }
      return total;
    };
    double least = INFINITY;
    for (unsigned rungs = 1U << (max - 1); rungs < 1U << max; ++rungs) {
      if (std::popcount(rungs) <= count) least = std::min(least, cost_of(rungs));
    }

    const Ladder fitted = make_ladder({.kind = JITNEY_LADDER_FITTED,
                                       .count = count,
                                       .sizes = sizes.data(),
                                       .steps = steps.data(),
                                       .size_count = sizes.size(),
                                       .costs = by_rows ? nullptr : costs.data(),
                                       .cost_count = costs.size()});

    ASSERT_LE(std::ssize(fitted), count);
    ASSERT_EQ(fitted.back(), max);
    unsigned rungs = 0;
    for (const int64_t rung : fitted) rungs |= 1U << (rung - 1);
    ASSERT_EQ(cost_of(rungs), least);
  }
}

TEST(LadderTest, FindsACheapRungBetweenBarredOnes) {
  const int64_t size = 2;
  const std::array<double, 7> costs{0, 1e30, 6, 3, 4e30, 5e30, 9};
  EXPECT_EQ(make_ladder({.kind = JITNEY_LADDER_FITTED,
                         .max = 6,
                         .sizes = &size,
                         .size_count = 1,
                         .costs = costs.data(),
                         .cost_count = costs.size()}),
            (Ladder{3, 6}));
}

TEST(LadderTest, FitsEvenTrafficWithEvenRungs) {
  Ladder sizes;
  Ladder expected;
  for (int64_t size = 1; size <= 16384; ++size) sizes.push_back(size);
  for (int64_t rung = 256; rung <= 16384; rung += 256) expected.push_back(rung);
  EXPECT_EQ(fitted_ladder(sizes, 64), expected);
}

TEST(LadderTest, RefusesBadArguments) {
  EXPECT_REFUSED("max: expected 1 to", decode_ladder(0));
  EXPECT_REFUSED("max: expected 1 to", decode_ladder(int64_t{1} << 40));
  EXPECT_REFUSED("multiple_of", decode_ladder(8, -2));
  EXPECT_REFUSED("count", linear_ladder(100, -1));
  EXPECT_REFUSED("kind", make_ladder({.kind = 9, .max = 4}));
  EXPECT_REFUSED("sizes[1]", fitted_ladder(Ladder{4, -1}, 2));
  const int64_t size = 2;
  std::array<double, 3> costs{0, NAN, 2};
  const auto fit = [&](std::size_t cost_count) {
    return make_ladder({.kind = JITNEY_LADDER_FITTED,
                        .sizes = &size,
                        .size_count = 1,
                        .costs = costs.data(),
                        .cost_count = cost_count});
  };
  EXPECT_REFUSED("cost_count", fit(1));
  EXPECT_REFUSED("costs[1]", fit(3));
  costs = {0, 1, std::numeric_limits<double>::max()};
  EXPECT_REFUSED("costs[2]", fit(3));
}

}  // namespace
}  // namespace jitney::testing
