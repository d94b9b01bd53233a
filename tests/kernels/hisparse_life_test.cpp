// Requests live from admission to release, and only the ops touch their state and their rows. Each
// result must equal the reference's, and its row must hold its token's bytes in every layer.
#include "tests/kernels/life_scene.hpp"

namespace jitney::testing {
namespace {

constexpr int64_t kRequests = LifeScene::kRequests;
constexpr int64_t kContext = LifeScene::kContext;
constexpr int64_t kWords = 1024;
constexpr int kStepsAtATime = 50;

/// A token's bytes are a row of `words_`. In place of attention, the selected rows are copied out.
class Engine {
 public:
  Engine(Runtime& runtime, const Placement& placement, const LifeModel& model, int64_t top_k)
      : top_k_(top_k),
        slots_(2 * top_k),
        block_(std::max<int64_t>(model.block_size, 1)),
        scene_(runtime, placement, model, slots_),
        words_(model, kWords, placement),
        attended_(model, kStepsAtATime * kRequests * top_k, placement) {}

  void live(int steps) {
    for (int done = 0; done < steps; done += kStepsAtATime) {
      for (int i = 0; i < kStepsAtATime; ++i) step();
      scene_.run();
      check_attended_rows();
      ASSERT_FALSE(::testing::Test::HasFailure()) << "after step " << done;
    }
    EXPECT_GT(scene_.counters.expected[JITNEY_COUNTER_HITS], steps);
    EXPECT_GT(scene_.counters.expected[JITNEY_COUNTER_MISSES], steps);
  }

 private:
  struct Life {
    Ints tokens;
    Ints selection;
  };

  void step() {
    Ints rows = random_.permutation(kRequests);
    rows.resize(random_.between(1, kRequests));
    Ints new_words;
    Ints new_rows;
    Ints lengths;
    Ints selections;
    Ints results;
    for (const int32_t row : rows) {
      auto& [tokens, selection] = lives_[row];
      if (tokens.empty()) admit(row);
      new_rows.push_back(scene_.state(row).device_rows[std::min(std::ssize(tokens), slots_)]);
      new_words.push_back(tokens.emplace_back(random_.below(kWords)));
      lengths.push_back(static_cast<int32_t>(tokens.size()));
      std::ranges::copy(select(row), std::back_inserter(results));
      std::ranges::copy(selection, std::back_inserter(selections));
    }

    const Tensor batch = scene_.input(rows);
    const Tensor seq_lens = scene_.input(lengths);
    const Tensor locations = scene_.output(results);
    const auto first_attended = static_cast<int32_t>(wanted_.size() - results.size());
    scene_.transfer(words_, scene_.input(new_words), scene_.device, scene_.input(new_rows));
    scene_.load(batch, seq_lens, scene_.input(selections, {std::ssize(rows), top_k_ / block_}),
                locations);
    scene_.transfer(scene_.device, locations, attended_,
                    scene_.input(reference::counting(std::ssize(results), first_attended)));
    scene_.back_up(batch, seq_lens);
    for (const int32_t row : rows) {
      if (lives_[row].tokens.size() == kContext || random_.one_in(slots_)) release(row);
    }
  }

  void admit(int32_t row) {
    const int64_t length = random_.between(1, random_.one_in(2) ? slots_ + 1 : kContext - 1);
    Life& life = lives_[row];
    life = {Ints(length), Ints(top_k_ / block_, -1)};
    for (int32_t& word : life.tokens) word = static_cast<int32_t>(random_.below(kWords));
    const auto write_prompt = [&](const LayerPools& pools, auto rows) {
      scene_.transfer(words_, scene_.input(life.tokens), pools,
                      scene_.input(Ints(rows.begin(), rows.begin() + length)));
    };
    const reference::StateRow state = scene_.state(row);
    write_prompt(scene_.host, state.host_rows);
    if (length <= slots_) write_prompt(scene_.device, state.device_rows);
    reference::admit(state, length);
    scene_.reset(scene_.input({row}), scene_.input({static_cast<int32_t>(length)}));
  }

  void release(int32_t row) {
    lives_[row] = {};
    reference::release(scene_.state(row));
    scene_.reset(scene_.input({row}), std::nullopt);
  }

  /// Moves the selection on, notes its words, and returns the reference's results for it.
  Ints select(int32_t row) {
    auto& [tokens, selection] = lives_[row];
    const int64_t length = std::ssize(tokens);
    const int64_t replaced = random_.below(std::ssize(selection) + 1);
    reference::drift(random_, selection, (length + block_ - 1) / block_,
                     replaced >> random_.below(3));
    for (int64_t column = 0; column < top_k_; ++column) {
      const int64_t token = selection[column / block_] * block_ + column % block_;
      wanted_.push_back(token >= 0 && token < length ? tokens[token] : -1);
    }
    const auto [results, copies, counters] = reference::resolve_blocks(
        scene_.state(row), selection, block_, length,
        {kRequests * kContext, kRequests * (slots_ + 1)}, scene_.model.policy);
    for (std::size_t i = 0; i < counters.size(); ++i) scene_.counters.expected[i] += counters[i];
    return results;
  }

  void check_attended_rows() {
    const Bytes rows = attended_.memory.read(0, attended_.layout.pool_bytes(std::ssize(wanted_)));
    for (int64_t layer = 0; layer < scene_.model.layers; ++layer) {
      const PoolLayout layout = scene_.model.layout.beside(scene_.model.layers, layer);
      for (int64_t row = 0; row < std::ssize(wanted_); ++row) {
        if (wanted_[row] < 0) continue;
        ASSERT_EQ(layout.read(rows, row), layout.read(words_.memory.expected, wanted_[row]));
      }
    }
    wanted_.clear();
  }

  int64_t top_k_;
  int64_t slots_;
  int64_t block_;
  LifeScene scene_;
  LayerPools words_;
  LayerPools attended_;
  Ints wanted_;  // the word in each row of attended_, or -1
  std::array<Life, kRequests> lives_;
  Random random_{1};
};

std::vector<LifeModel> models() {
  return {{"Frequency", JITNEY_POLICY_FREQUENCY, PoolLayout::linear(656), 2},
          {"LruInDsv4", JITNEY_POLICY_LRU, PoolLayout::dsv4(2), 2},
          {"Lru", JITNEY_POLICY_LRU, PoolLayout::linear(656), 1},
          {"FrequencyInDsv4", JITNEY_POLICY_FREQUENCY, PoolLayout::dsv4(16), 1},
          {"BlocksInASlab", JITNEY_POLICY_FREQUENCY, {16, 656, 0, 20 * 656}, 2, 4}};
}

using Lives = OpTest;
class LongLives : public LargeOpTest, public ::testing::WithParamInterface<LifeModel> {};

INSTANTIATE_TEST_SUITE_P(Model, LongLives, ::testing::ValuesIn(models()),
                         ::testing::PrintToStringParamName());

TEST_F(Lives, MatchTheReferenceAndKeepEveryToken) {
  report_faults();
  Engine(runtime(), placement(), models().front(), 8).live(kStepsAtATime);
}

TEST_P(LongLives, MatchTheReferenceAndKeepEveryToken) {
  report_faults();
  Engine(runtime(), placement(), GetParam(), 40).live(10'000);
}

}  // namespace
}  // namespace jitney::testing
