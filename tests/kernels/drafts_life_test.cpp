// Requests live from admission to release, in an engine that writes drafts and accepted tokens as
// jitney/ops.h says. Each step must equal the reference, and keep that header's promises, which are
// checked here against the tokens' own bytes.
#include <map>
#include <set>

#include "runtime/cuda/device.hpp"
#include "tests/kernels/drafts_scene.hpp"

namespace jitney::testing {
namespace {

using reference::Resolution;

struct Life {
  std::vector<Bytes> tokens;  // the accepted ones, and during a step the drafts
  std::vector<int32_t> selection;
  bool has_missed = false;
  int steps = 0;
};

class Engine {
 public:
  Engine(Runtime& runtime, const Placement& placement, const DraftSizes& sizes)
      : scene_(runtime, placement, sizes),
        shared_layer_(scene_.device_pool.expected, placement),
        lives_(sizes.state_rows) {
    for (int64_t row = 0; row < sizes.state_rows; ++row) admit(row, row);
  }

  /// A batch of 2 gets clusters, and one of 8 a second launch for the copies.
  void step(int32_t real, int64_t padded) {
    std::vector<DraftRow> batch;
    for (const int32_t row : random_.permutation(sizes_.state_rows)) {
      if (std::ssize(batch) < real) batch.push_back(draft(row));
    }
    batch.resize(padded, DraftRow(batch.front()));  // the padding names a live state row
    std::vector<std::vector<int32_t>> old_tags;
    for (const DraftRow& row : batch) {
      const std::span<int32_t> tags = scene_.state(row.state_row).tags;
      old_tags.emplace_back(tags.begin(), tags.end());
    }

    const std::vector<Resolution> outcomes = scene_.step(batch, {.real_requests = real});
    shared_layer_.upload();
    scene_.replay(padded, shared_layer_);
    shared_layer_.expected = shared_layer_.read();

    EXPECT_EQ(outcomes.back().results, std::vector<int32_t>(sizes_.columns(), 0));
    EXPECT_TRUE(outcomes.back().copies.empty());
    for (int32_t i = 0; i < real; ++i) {
      check_results(batch[i], old_tags[i], outcomes[i]);
      check_state(batch[i].state_row, outcomes[i]);
    }
    for (int32_t i = 0; i < real; ++i) accept(batch[i].state_row);
  }

  int64_t scratch_rows_used = 0;
  int64_t requests_that_outgrew_their_slots = 0;

 private:
  void write(int64_t row, int64_t slot, int64_t token) {
    const reference::DraftState state = scene_.state(row);
    state.tags[slot] = static_cast<int32_t>(token);
    for (Mirrored<uint8_t>* pool : {&scene_.device_pool, &shared_layer_})
      scene_.layout.write(pool->expected, state.device_rows[slot], lives_[row].tokens[token]);
  }

  void back_up(int64_t row, int64_t token) {
    scene_.layout.write(scene_.host_pool.expected, scene_.state(row).host_rows[token],
                        lives_[row].tokens[token]);
  }

  // A prompt that is a little short of H, a long one whose start is resident, or a long cold one.
  void admit(int64_t row, int64_t kind) {
    const int64_t length = kind % 3 == 0 ? std::max<int64_t>(sizes_.slots - 3, 1)
                                         : random_.between(sizes_.context / 2, last_length());
    const reference::DraftState state = scene_.state(row);
    lives_[row] = {.selection = std::vector<int32_t>(sizes_.top_k, -1),
                   .has_missed = kind % 3 == 2};
    std::ranges::fill(state.tags, -1);
    std::ranges::fill(state.ages, 0);
    const int64_t resident = lives_[row].has_missed ? 0 : sizes_.slots;
    std::iota(state.tags.begin(), state.tags.begin() + resident, 0);  // even past the length
    for (int64_t token = 0; token < length; ++token) {
      lives_[row].tokens.push_back(random_.bytes(sizes_.row_bytes));
      back_up(row, token);
      if (token < resident) write(row, token, token);
    }
  }

  [[nodiscard]] int64_t last_length() const { return sizes_.context - sizes_.queries; }

  // In every third step the queries have little in common, so that their tokens outnumber the
  // slots.
  DraftRow draft(int64_t row) {
    Life& life = lives_[row];
    const int64_t replaced = ++life.steps % 3 == 2 ? sizes_.top_k : sizes_.top_k / 16 + 1;
    DraftRow request{.state_row = row};
    for (int64_t query = 0; query < sizes_.queries; ++query) {
      life.tokens.push_back(random_.bytes(sizes_.row_bytes));
      const int64_t length = std::ssize(life.tokens);
      write(row, sizes_.slots + 1 + query, length - 1);
      request.lengths.push_back(length);
      std::ranges::replace_if(life.selection, [=](int32_t token) { return token >= length; }, -1);
      reference::drift(random_, life.selection, length, replaced);
      request.tokens.insert(request.tokens.end(), life.selection.begin(), life.selection.end());
    }
    const int64_t column = random_.below(sizes_.columns());
    request.tokens[column] = static_cast<int32_t>(request.lengths[column / sizes_.top_k]);
    return request;
  }

  void accept(int64_t row) {
    std::vector<Bytes>& tokens = lives_[row].tokens;
    const int64_t first = std::ssize(tokens) - sizes_.queries;
    const int64_t length = first + random_.between(1, sizes_.queries);
    tokens.resize(length);
    for (int64_t token = first; token < length; ++token) {
      back_up(row, token);
      if (token < sizes_.slots || token == length - 1)
        write(row, std::min(token, sizes_.slots), token);
    }
    if (first <= sizes_.slots && length > sizes_.slots) ++requests_that_outgrew_their_slots;
    if (length > last_length() || (length > sizes_.slots && random_.one_in(15)))
      admit(row, random_.below(3));
  }

  void check_results(const DraftRow& request, const std::vector<int32_t>& old_tags,
                     const Resolution& outcome) {
    const reference::DraftState state = scene_.state(request.state_row);
    std::map<int32_t, int32_t> tagged_rows;
    for (int64_t slot = 0; slot < sizes_.slots; ++slot)
      tagged_rows[old_tags[slot]] = state.device_rows[slot];

    std::map<int64_t, int32_t> missed;  // from host row to device row
    for (int64_t column = 0; column < sizes_.columns(); ++column) {
      const int32_t token = request.tokens[column];
      const int32_t result = outcome.results[column];
      const int64_t length = request.lengths[column / sizes_.top_k];
      if (token < 0 || token >= length) {
        ASSERT_EQ(result, -1);
        continue;
      }
      const auto extra = std::find(old_tags.begin() + sizes_.slots, old_tags.end(), token);
      if (token >= length - sizes_.extra_slots && extra != old_tags.end()) {
        ASSERT_EQ(result, state.device_rows[extra - old_tags.begin()]);
      } else if (tagged_rows.contains(token)) {
        ASSERT_EQ(result, tagged_rows[token]);
      } else {
        ASSERT_EQ(result, missed.emplace(state.host_rows[token], result).first->second);
      }
      ASSERT_GE(result, 0) << "token " << token << " has no row";
      for (const Mirrored<uint8_t>* pool : {&scene_.device_pool, &shared_layer_})
        ASSERT_EQ(scene_.layout.read(pool->expected, result),
                  lives_[request.state_row].tokens[token]);
    }

    std::map<int64_t, int32_t> planned;
    for (const auto [from, to] : outcome.copies) ASSERT_TRUE(planned.emplace(from, to).second);
    EXPECT_EQ(planned, missed);
  }

  // That the tables of rows never change is checked with every step of the scene.
  void check_state(int64_t row, const Resolution& outcome) {
    const reference::DraftState state = scene_.state(row);
    const std::set<int32_t> slot_rows(state.device_rows.begin(),
                                      state.device_rows.begin() + sizes_.slots);
    const std::set<int32_t> scratch_rows(state.scratch_rows.begin(), state.scratch_rows.end());
    for (const auto [from, to] : outcome.copies) {
      ASSERT_TRUE(slot_rows.contains(to) || scratch_rows.contains(to));
      scratch_rows_used += scratch_rows.contains(to) ? 1 : 0;
    }
    lives_[row].has_missed |= !outcome.copies.empty();
    if (!lives_[row].has_missed) {
      EXPECT_TRUE(std::ranges::equal(state.tags.first(sizes_.slots),
                                     reference::counting<int32_t>(sizes_.slots)));
    }
  }

  DraftScene scene_;
  const DraftSizes& sizes_ = scene_.sizes;
  Random& random_ = scene_.random;
  Mirrored<uint8_t> shared_layer_;  // has the engine's writes and the plans, but no tables
  std::vector<Life> lives_;
};

template <class Base>
class Lives : public Base {
 protected:
  void live(const DraftSizes& sizes, int steps) { live(sizes, steps, Base::placement()); }

  void live(const DraftSizes& sizes, int steps, const Placement& placement) {
    Engine engine(Base::runtime(), placement, sizes);
    for (int step = 0; step < steps; ++step) {
      const int64_t padded = 2 << step % 3;
      engine.step(padded == 2 ? 1 : 3, padded);
      ASSERT_FALSE(Base::HasFailure()) << "in step " << step << " with K = " << sizes.top_k;
    }
    SCOPED_TRACE(sizes.top_k);
    EXPECT_GT(engine.requests_that_outgrew_their_slots, 0);
    EXPECT_EQ(engine.scratch_rows_used > 0, sizes.columns() > sizes.slots);
  }
};

using DraftLives = Lives<OpTest>;
using LargeDraftLives = Lives<LargeOpTest>;
using LongDraftLives = Lives<LargeOpTest>;

TEST_F(DraftLives, WithRunsThatEndWithinAThread) {
  live({.top_k = 33, .slots = 70, .queries = 5, .extra_slots = 7, .context = 600, .row_bytes = 656},
       emulated() ? 12 : 40);
}

TEST_F(DraftLives, WithRoomForEveryColumn) {
  live({.top_k = 64, .slots = 512, .queries = 8, .extra_slots = 64, .context = 3000},
       emulated() ? 9 : 40);
}

TEST_F(DraftLives, AtAModelsSize) {
  live({.top_k = 2048, .slots = 4096, .queries = 4, .extra_slots = 64, .context = 30'000},
       emulated() ? 6 : 20);
}

// The last two have the longest runs of columns and of slots that a thread can get.
TEST_F(LargeDraftLives, AtTheLimits) {
  if (core::cuda::device(0).max_shared_bytes < 227 << 10)
    GTEST_SKIP() << "too little shared memory";
  for (const auto [top_k, slots, queries] :
       {std::array{2048, 6144, 3}, {2048, 4096, 8}, {2340, 4096, 7}, {8192, 32'768, 2}}) {
    live({.top_k = top_k, .slots = slots, .queries = queries, .extra_slots = 64, .context = 80'000},
         8);
  }
}

// Guard bytes would triple the waits for the GPU, which are most of a step's time.
TEST_F(LongDraftLives, MatchTheReferenceAndKeepEveryToken) {
  live({.top_k = 12, .slots = 24, .queries = 3, .extra_slots = 4, .context = 150, .row_bytes = 16},
       10'000, {.stream = stream()});
}

}  // namespace
}  // namespace jitney::testing
