// Seeded random calls, wrong ones among them, beside a model that keeps each request's tokens in a
// vector. The pools are small, so that they are often full, and slots keep moving.
#include <algorithm>
#include <memory>
#include <optional>

#include <gmock/gmock.h>

#include "tests/kv_cache/rig.hpp"

namespace jitney::testing {
namespace {

constexpr int64_t kExtent = 64;
constexpr int64_t kMaxLength = 300;
constexpr int64_t kRequests = 6;
constexpr int64_t kHostExtents = 20;
constexpr int64_t kKeyExtents = 17;

/// Each extent in use holds one reference to its pool's `use`.
using Extent = std::shared_ptr<std::shared_ptr<int>>;

struct Pool {
  [[nodiscard]] int64_t free() const { return size - (use.use_count() - 1); }
  [[nodiscard]] Extent take() const { return std::make_shared<std::shared_ptr<int>>(use); }

  int64_t size;
  std::shared_ptr<int> use = std::make_shared<int>();
};

struct Life {
  Tokens tokens;
  int64_t sealed = 0;  // no step replaces these
  int64_t told = 0;    // the length in the last call
  int64_t room = 0;
  bool parked = false;
  bool broken = false;
  Tokens unstored;  // a prompt that the last layer still lacks
  std::array<std::vector<Extent>, 2> extents;
};

class Lives : public GpuTest, public ::testing::WithParamInterface<Shape> {
 protected:
  void run(int calls) {
    Shape shape = GetParam();
    shape.options.max_requests = kRequests;
    shape.options.max_length = kMaxLength;
    shape.options.host_tokens = kHostExtents * kExtent;
    shape.options.extent_tokens = kExtent;
    shape.options.index_tokens = kKeyExtents * kExtent;
    shape.options.index_keys = 1;
    rig_.emplace(shape, stream());
    seats_ = cache().status().free_requests;
    for (int call = 0; call < calls && !HasFailure(); ++call) {
      SCOPED_TRACE(call);
      expects_fault_ = false;
      act();
      const std::string faults = take_faults();
      EXPECT_EQ(!faults.empty(), expects_fault_) << faults;
      faults_ += expects_fault_ ? 1 : 0;
      check_status();
    }
    const jitney_kv_cache_state& state = cache().status();
    EXPECT_GT(std::min({state.hits[0], state.misses[0], faults_, refusals_, shared_, grown_}), 5);
  }

  void TearDown() override {
    rig_.reset();
    GpuTest::TearDown();
  }

 private:
  [[nodiscard]] const KvCache& cache() const { return rig_->cache; }
  static int64_t extents_for(int64_t tokens) { return (tokens + kExtent - 1) / kExtent; }

  void act() {
    const int64_t number = random_.below(kRequests);
    if (random_.one_in(3)) return step();
    if (!lives_[number]) {
      if (random_.one_in(8))
        refused(JITNEY_ERROR_INVALID_ARGUMENT, [&] { cache().release(number, stream()); });
      return admit();
    }
    Life& life = *lives_[number];
    if (random_.one_in(life.broken ? 2 : 14)) {
      cache().release(number, stream());
      return lives_[number].reset();
    }
    if (life.parked) return resume(number, life);
    if (!life.unstored.empty() && !random_.one_in(3)) return finish_prompt(number, life);
    constexpr std::array kCalls{&Lives::extend, &Lives::truncate, &Lives::fork, &Lives::fork,
                                &Lives::park,   &Lives::reserve,  &Lives::read};
    (this->*kCalls[random_.below(kCalls.size())])(number, life);
  }

  template <class Call>
  void refused(jitney_status status, Call call) {
    ++refusals_;
    EXPECT_THAT(call, ::testing::Throws<Error>(::testing::Property(&Error::status, status)));
  }

  /// Makes the call. Returns false if the model says that it is refused, which it then must be.
  template <class Call>
  bool attempt(bool in_order, bool valid, bool fits, Call call) {
    if (in_order && valid && fits) return call(), true;
    refused(!in_order ? JITNEY_ERROR_STATE
            : !valid  ? JITNEY_ERROR_INVALID_ARGUMENT
                      : JITNEY_ERROR_OUT_OF_MEMORY,
            call);
    return false;
  }

  [[nodiscard]] bool has_extents(int64_t count) const {
    return count <= std::min(pools_[0].free(), pools_[1].free());
  }
  [[nodiscard]] int64_t free_seats() const {
    return seats_ -
           std::ranges::count_if(lives_, [](const auto& life) { return life && !life->parked; });
  }
  [[nodiscard]] int64_t free_requests() const {
    return std::min(free_seats(), std::ranges::count_if(lives_, std::logical_not{}));
  }

  void grow(Life& life, int64_t room) {
    life.room = std::max(life.room, room);
    for (int pool = 0; pool < 2; ++pool) {
      while (std::ssize(life.extents[pool]) < extents_for(life.room))
        life.extents[pool].push_back(pools_[pool].take());
    }
  }

  /// Mostly one from `least` to the request's length.
  int64_t some_length(const Life& life, int64_t least) {
    const int64_t length = std::ssize(life.tokens);
    if (random_.one_in(12)) return std::max<int64_t>(length + random_.between(-5, 2), 0);
    return random_.one_in(2) ? length : random_.between(std::min(least, length), length);
  }

  /// What the GPU does with a length that the host has taken.
  void settle(Life& life, int64_t length, int64_t least) {
    life.broken |= length < least || length > std::ssize(life.tokens);
    expects_fault_ = life.broken;
  }

  void cut(Life& life, int64_t length) {
    life.tokens.resize(length);
    life.sealed = life.told = length;
  }

  void admit() {
    const int64_t length = random_.one_in(3) ? random_.below(12) : random_.below(kMaxLength - 40);
    const int64_t room = length + random_.between(1, 40);
    int64_t number = 0;
    if (!attempt(true, true, free_requests() > 0 && has_extents(extents_for(room)),
                 [&] { number = cache().admit(length, room, stream()); }))
      return;
    ASSERT_FALSE(lives_[number]);
    grow(lives_[number].emplace(), room);
    begin_prompt(number, *lives_[number], length);
  }

  void begin_prompt(int64_t number, Life& life, int64_t count) {
    life.unstored = run_of(random_.below(Rig::kFirstTokens), count);
    if (count == 0) return;
    for (const jitney_kv_layer* layer : cache().layers().first(cache().layers().size() - 1))
      store(number, life, *layer);
    if (!random_.one_in(6)) finish_prompt(number, life);
  }

  void store(int64_t number, const Life& life, const jitney_kv_layer& layer) {
    const int64_t count = std::ssize(life.unstored);
    const int64_t split = random_.one_in(3) ? random_.below(count) : 0;
    rig_->store_prompt(number, layer, life.told + split, life.unstored[split], count - split);
    rig_->store_prompt(number, layer, life.told, life.unstored[0], split);
  }

  void finish_prompt(int64_t number, Life& life) {
    store(number, life, *cache().layers().back());
    std::ranges::copy(std::exchange(life.unstored, {}), std::back_inserter(life.tokens));
    life.sealed = life.told = std::ssize(life.tokens);
  }

  void extend(int64_t number, Life& life) {
    const int64_t length = some_length(life, life.sealed);
    const int64_t end = length + random_.below(50);
    if (!attempt(life.unstored.empty(),
                 length >= life.told && length <= life.room && end <= kMaxLength,
                 has_extents(extents_for(end) - extents_for(life.room)),
                 [&] { cache().extend(number, length, end, stream()); }))
      return;
    settle(life, length, life.sealed);
    EXPECT_EQ(!take_faults().empty(), std::exchange(expects_fault_, false));
    cut(life, length);
    grow(life, end);
    begin_prompt(number, life, end - length);
  }

  void reserve(int64_t number, Life& life) {
    const int64_t room = life.room + random_.below(80);
    if (attempt(true, room <= kMaxLength, has_extents(extents_for(room) - extents_for(life.room)),
                [&] { cache().reserve(number, room, stream()); }))
      grow(life, room);
  }

  void truncate(int64_t number, Life& life) {
    const int64_t length = some_length(life, 0);
    const auto from_there = [&](int pool) {
      return std::span(life.extents[pool])
          .subspan(std::min(length / kExtent, extents_for(life.room)));
    };
    const auto is_shared = [](const Extent& extent) { return extent.use_count() > 1; };
    const auto fits = [&](int pool) {
      return std::ranges::count_if(from_there(pool), is_shared) <= pools_[pool].free();
    };
    if (!attempt(true, length <= (life.unstored.empty() ? life.room : life.told),
                 fits(0) && fits(1), [&] { cache().truncate(number, length, stream()); }))
      return;
    settle(life, length, 0);
    cut(life, length);
    life.unstored.clear();
    for (int pool = 0; pool < 2; ++pool) {
      for (Extent& extent : from_there(pool)) {
        if (is_shared(extent)) extent = pools_[pool].take();
      }
    }
  }

  void fork(int64_t number, Life& life) {
    const int64_t length = some_length(life, 0);
    const int64_t room = std::min(length + random_.between(1, 40), kMaxLength);
    int64_t child = 0;
    if (!attempt(life.unstored.empty(), length <= life.room,
                 free_requests() > 0 && has_extents(extents_for(room) - length / kExtent),
                 [&] { child = cache().fork(number, length, room, stream()); }))
      return;
    settle(life, length, 0);
    life.sealed = std::max(life.sealed, length);
    life.told = std::max(life.told, length);
    Life& forked = lives_[child].emplace(Life{.tokens = life.tokens, .broken = life.broken});
    cut(forked, length);
    for (int pool = 0; pool < 2; ++pool)
      forked.extents[pool].assign(life.extents[pool].begin(),
                                  life.extents[pool].begin() + length / kExtent);
    grow(forked, room);
    shared_ += length / kExtent;
  }

  void park(int64_t number, Life& life) {
    const int64_t length = some_length(life, life.sealed);
    if (!attempt(life.unstored.empty(), length >= life.told && length <= life.room, true,
                 [&] { cache().park(number, length, stream()); }))
      return;
    settle(life, length, life.sealed);
    cut(life, length);
    life.parked = true;
    life.extents[1].clear();
  }

  void resume(int64_t number, Life& life) {
    if (random_.one_in(8))
      return refused(JITNEY_ERROR_STATE, [&] { cache().truncate(number, 0, stream()); });
    if (random_.one_in(8)) return read(number, life);
    if (!attempt(true, true, free_seats() > 0 && extents_for(life.room) <= pools_[1].free(),
                 [&] { cache().resume(number, stream()); }))
      return;
    life.parked = false;
    expects_fault_ = life.broken;
    grow(life, life.room);
  }

  void read(int64_t number, Life& life) {
    if (life.broken) return;
    const int64_t start = random_.below(std::ssize(life.tokens) + 1);
    Tokens until = life.tokens;
    until.resize(std::min<std::size_t>(until.size(), start + 40));
    EXPECT_TRUE(rig_->holds(number, until, start, !life.parked));
  }

  /// With -1 in any column, and some tokens twice.
  std::vector<int32_t> selection(int64_t length) {
    std::vector<int32_t> tokens(cache().info().group_count * rig_->columns());
    for (int32_t& token : tokens) {
      const int64_t back = random_.below(random_.one_in(2) ? 20 : kMaxLength);
      token = static_cast<int32_t>(random_.one_in(10) ? -1 : length - 1 - back % length);
    }
    for (std::size_t first = 0; length < cache().info().top_k && first < tokens.size();
         first += rig_->columns())
      tokens[first + rig_->columns() - cache().info().top_k] = -1;
    return tokens;
  }

  [[nodiscard]] bool continues(const Row& row) const {
    const std::optional<Life>& life = lives_[row.request];
    const int64_t first = row.length - cache().info().queries;
    return life && !life->parked && !life->broken && life->unstored.empty() &&
           row.length <= life->room && first >= life->sealed && first <= std::ssize(life->tokens);
  }

  std::vector<Row> some_rows() {
    const int64_t queries = cache().info().queries;
    const bool errs = random_.one_in(8);
    std::vector<Row> rows;
    for (const int32_t number : random_.permutation(kRequests)) {
      const std::optional<Life>& life = lives_[number];
      const int64_t kept = life ? some_length(*life, life->sealed) : 5;
      Row row{number, kept + queries, selection(kept + queries)};
      // That repeats a sealed length, which counts as a step that adds nothing.
      const bool repeats = life && queries == 1 && row.length == life->sealed;
      if (continues(row) || (errs && !repeats)) rows.push_back(std::move(row));
    }
    return rows;
  }

  void step() {
    const std::vector<Row> rows = some_rows();
    const int64_t queries = cache().info().queries;
    const int64_t first = random_.below(Rig::kFirstTokens);
    const auto closing = static_cast<Closing>(random_.one_in(12) ? random_.between(1, 2) : 0);
    rig_->step(rows, first, static_cast<Schedule>(random_.below(4)), closing, random_.one_in(2));

    for (int64_t b = 0; b < std::ssize(rows); ++b) {
      const bool served = continues(rows[b]);
      expects_fault_ |= !served || closing == Closing::skip_last_layer;
      Tokens tokens;
      if (served) {
        Life& life = *lives_[rows[b].request];
        life.tokens.resize(life.sealed = rows[b].length - queries);
        if (closing == Closing::end)
          std::ranges::copy(run_of(first + b * queries, queries), std::back_inserter(life.tokens));
        tokens = life.tokens;
      }
      if (closing == Closing::end) {
        EXPECT_TRUE(rig_->attended(b, rows[b], tokens));
      }
    }
  }

  void check_status() {
    const jitney_kv_cache_state& state = cache().status();
    EXPECT_EQ(state.free_requests, free_requests());
    EXPECT_EQ(state.free_host_tokens, pools_[0].free() * kExtent);
    EXPECT_EQ(state.free_index_tokens, pools_[1].free() * kExtent);
    const std::span broken(state.broken, state.broken_count);
    for (int64_t number = 0; number < kRequests; ++number) {
      EXPECT_EQ(std::ranges::count(broken, number) == 1, lives_[number] && lives_[number]->broken);
      const bool runs = lives_[number] && !lives_[number]->parked;
      EXPECT_EQ(state.slots[number] >= cache().info().hot_buffer_size, runs);
      EXPECT_LE(state.slots[number], runs ? extents_for(lives_[number]->room) * kExtent : 0);
      grown_ += state.slots[number] > cache().info().hot_buffer_size ? 1 : 0;
    }
  }

  std::optional<Rig> rig_;
  reference::Random random_{2024};
  std::array<Pool, 2> pools_{{{kHostExtents}, {kKeyExtents}}};
  std::array<std::optional<Life>, kRequests> lives_;
  int64_t seats_ = 0;
  bool expects_fault_ = false;
  // How often the run met each of these.
  int64_t faults_ = 0;
  int64_t refusals_ = 0;
  int64_t shared_ = 0;
  int64_t grown_ = 0;
};

TEST_P(Lives, EqualTheModel) {
  run(2500);
}

INSTANTIATE_TEST_SUITE_P(Shapes, Lives,
                         ::testing::Values(Shape{.pattern = "FSF"},
                                           Shape{.rope_values = 0,
                                                 .pattern = "FSS",
                                                 .memory_percent = 80,
                                                 .options = {.policy = JITNEY_POLICY_FREQUENCY}},
                                           Shape{
                                               .pattern = "FS",
                                               .memory_percent = 130,
                                               .options = {.queries = 3, .dtype = JITNEY_KV_BF16}},
                                           Shape{.dsv4 = true, .pattern = "FSS"}));

}  // namespace
}  // namespace jitney::testing
