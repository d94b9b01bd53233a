// What reaches the static buffers.
#include <algorithm>
#include <cstring>
#include <random>

#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

TEST_P(ExecutorTest, RewritesTheTailAfterALargerStep) {
  Executor executor(runtime_, add_100());
  executor.capture(stream());
  executor.step({.tokens = 8}, {on_gpu(numbers(8, 900))}, stream());

  const Frame& frame = executor.step({.tokens = 5}, {on_gpu(numbers(5))}, stream());

  EXPECT_EQ(read(frame.inputs[0]), (Ints{1, 2, 3, 4, 5, -1, -1, -1}));
  EXPECT_EQ(read(frame.outputs[0]), (Ints{101, 102, 103, 104, 105, 99, 99, 99}));
  EXPECT_EQ(read(frame.results[0]), numbers(5, 101));
}

TEST_P(ExecutorTest, AppliesEachPadRuleOnItsAxis) {
  Executor executor(runtime_, {.inputs = {{"offsets", kInt32, {kSequences + 1}, kRepeatLast},
                                          {"positions", kInt32, {2, kTokens}, pad_with(-7)},
                                          {"table", kInt32, {kSequences, 3}, pad_with(9)},
                                          {"rising", kInt32, {kSequences}, count_up(10)},
                                          {"kept", kInt32, {kSequences}, kKeep},
                                          {"pages", kInt32, {ragged(6)}, pad_with(5)},
                                          {"rows", kInt32, {kSequences, 2}, kRepeatLast}},
                               .buckets = {3},
                               .num_decoding_tokens = 2});
  const auto stage = [&](int64_t n, int32_t first) -> const Frame& {
    return executor.stage(
        {.tokens = 2 * n},
        {on_gpu(numbers(n + 1, 0)), on_host(numbers(4 * n), {2, 2 * n}),
         on_gpu(numbers(2 * n), {n, 2}), on_host(numbers(n)), on_gpu(numbers(n, first)),
         on_gpu(numbers(n, first)), on_gpu(numbers(2 * n), {n, 2})},
        stream());
  };
  stage(3, 71);

  const Frame& frame = stage(2, 1);

  EXPECT_EQ(read(frame.inputs[0]), (Ints{0, 1, 2, 2}));
  EXPECT_EQ(read(frame.inputs[1]), (Ints{1, 2, 3, 4, -7, -7, 5, 6, 7, 8, -7, -7}));
  EXPECT_EQ(read(frame.inputs[2]), (Ints{1, 2, 9, 3, 4, 9, 9, 9, 9}));
  EXPECT_EQ(read(frame.inputs[3]), (Ints{1, 2, 12}));
  EXPECT_EQ(read(frame.inputs[4]), (Ints{1, 2, 73}));
  EXPECT_EQ(read(frame.inputs[5]), (Ints{1, 2, 5, 5, 0, 0}));
  EXPECT_EQ(read(frame.inputs[6]), (Ints{1, 2, 3, 4, 3, 4}));
  EXPECT_EQ(read(frame.real_sequences), Ints{2});
  EXPECT_EQ(read(frame.real_tokens), Ints{4});
}

TEST_P(ExecutorTest, TakesInputsThatLieInItsOwnBuffers) {
  constexpr int64_t kRows = 3000;  // several blocks, and on a GPU no order among them
  for (const int32_t flags : {0, int32_t{JITNEY_INPUT_ON_HOST}}) {
    Executor executor(runtime_, {.inputs = {{"a", kInt32, {kTokens}, pad_with(-1), flags},
                                            {"b", kInt32, {kTokens}, pad_with(-2), flags}},
                                 .buckets = {kRows}});
    const Frame& frame = executor.stage(
        {.tokens = kRows}, {on_host(numbers(kRows)), on_host(numbers(kRows, 5001))}, stream());
    const auto rows = [&](int input, int64_t first, int64_t count, int64_t stride = 1) {
      const jitney_tensor* buffer = frame.inputs[input];
      return Tensor(ints_of(buffer) + first, buffer->device, kInt32, {count}, {stride});
    };

    executor.stage({.tokens = kRows}, {rows(1, 0, kRows), rows(0, 0, kRows)}, stream());
    EXPECT_EQ(read(frame.inputs[0]), numbers(kRows, 5001));
    EXPECT_EQ(read(frame.inputs[1]), numbers(kRows));

    executor.stage({.tokens = 2}, {rows(0, 0, 2), rows(0, 2, 2)}, stream());
    EXPECT_EQ(read(frame.inputs[0]), (Ints{5001, 5002} + Ints(kRows - 2, -1)));
    EXPECT_EQ(read(frame.inputs[1]), (Ints{5003, 5004} + Ints(kRows - 2, -2)));

    executor.stage({.tokens = 2}, {rows(0, 0, 2), rows(1, 1, 2, -1)}, stream());
    EXPECT_EQ(read(frame.inputs[1]), (Ints{5004, 5003} + Ints(kRows - 2, -2)));
  }
}

TEST_P(ExecutorTest, RefusesToWriteRowsIntoAnExpandedBuffer) {
  Executor executor(runtime_, {.inputs = {{"x", kInt32, {kTokens}, pad_with(0)}}, .buckets = {2}});
  executor.adopt({.bucket = 2, .inputs = {Tensor(on_gpu({0})->data, gpu(), kInt32, {2}, {0})}});

  EXPECT_REFUSED("x: expected a buffer with memory for each element",
                 executor.stage({.tokens = 2}, {on_gpu({1, 2})}, stream()));
}

TEST_P(ExecutorTest, StagesMoreInputsThanOneLaunchHolds) {
  ExecutorOptions options = add_100();
  for (int i = 1; i < 40; ++i)
    options.inputs.push_back({std::to_string(i), kInt32, {kTokens}, pad_with(i)});
  Executor executor(runtime_, options);
  executor.capture(stream());
  const Tensor input = on_gpu({7, 8, 9});

  const Frame& frame =
      executor.step({.tokens = 3}, std::vector<const jitney_tensor*>(40, input), stream());

  EXPECT_EQ(read(frame.results[0]), (Ints{107, 108, 109}));
  for (int i = 1; i < 40; ++i) EXPECT_EQ(read(frame.inputs[i]), (Ints{7, 8, 9, i}));
}

TEST_P(ExecutorTest, StagesAnInputOfMoreUnitsThanThreads) {
  constexpr int64_t kRows = 300'001;
  Executor executor(runtime_,
                    {.inputs = {{"x", kInt32, {kTokens}, pad_with(-1)}}, .buckets = {kRows + 2}});
  const Frame& frame = executor.stage({.tokens = kRows}, {on_host(numbers(kRows))}, stream());
  EXPECT_TRUE(read(frame.inputs[0]) == numbers(kRows) + Ints(2, -1));
}

/// Three axes in a random order, with gaps, at an offset that breaks alignment.
struct Layout {
  Layout(std::mt19937& random, std::array<int64_t, 3> sizes) : shape(sizes) {
    std::array order{2, 1, 0};
    if (random() % 4 == 0) std::shuffle(order.begin(), order.end(), random);
    for (const int axis : order) {
      strides[axis] = elements;
      elements *= std::max<int64_t>(shape[axis], 1) + (random() % 4 == 0 ? random() % 5 : 0);
    }
    offset = random() % 2 == 0 ? 16 : 16 + random() % 8;
    elements += offset + 16;
  }

  [[nodiscard]] int64_t at(int64_t i, int64_t j, int64_t k) const {
    return offset + i * strides[0] + j * strides[1] + k * strides[2];
  }

  std::array<int64_t, 3> shape;
  std::array<int64_t, 3> strides{};
  int64_t offset;
  int64_t elements = 1;
};

using Bytes = std::vector<uint8_t>;

Bytes padded_by_hand(const Bytes& from, const Layout& real, Bytes to, const Layout& padded,
                     int size, Pad pad) {
  const auto [depth, rows, columns] = real.shape;
  for (int64_t n = 0; n < padded.shape[0] * padded.shape[1] * padded.shape[2]; ++n) {
    const int64_t i = n / padded.shape[2] / padded.shape[1];
    const int64_t j = n / padded.shape[2] % padded.shape[1];
    const int64_t k = n % padded.shape[2];
    const bool inside = i < depth && j < rows && k < columns;
    if (!inside && pad.rule == JITNEY_PAD_KEEP) continue;
    const void* value = &pad.value;
    if (inside || (pad.rule == JITNEY_PAD_REPEAT_LAST && depth * rows * columns > 0)) {
      value = &from[size * real.at(std::min(i, depth - 1), std::min(j, rows - 1),
                                   std::min(k, columns - 1))];
    }
    std::memcpy(&to[size * padded.at(i, j, k)], value, size);
  }
  return to;
}

TEST_P(ExecutorTest, PadsAnyLayoutAndWritesNothingElse) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const int size = 1 << random() % 4;
    const jitney_dtype dtype{JITNEY_DTYPE_INT, static_cast<uint8_t>(8 * size), 1};
    const Pad pad = std::array{pad_with(-3), pad_with(77), kRepeatLast, kKeep}[random() % 4];
    const auto some = [&](int64_t most) -> int64_t { return 1 + random() % most; };
    const auto part = [&](int64_t all) { return random() % 2 == 0 ? all : some(all + 1) - 1; };
    const Layout padded(random, {some(3), some(5), random() % 2 == 0 ? 16 * some(2) : some(9)});
    const Layout real(random,
                      {part(padded.shape[0]), part(padded.shape[1]), part(padded.shape[2])});
    Bytes from(size * real.elements);
    std::ranges::generate(from, random);
    Bytes to(size * padded.elements, 0xee);
    const Bytes expected = padded_by_hand(from, real, to, padded, size, pad);

    std::byte* buffer = bytes_on_gpu(to.data(), to.size());
    Executor executor(runtime_, {.inputs = {{"x", dtype, {}, pad}}, .buckets = {1}});
    executor.adopt({.bucket = 1,
                    .inputs = {Tensor(buffer + size * padded.offset, gpu(), dtype, padded.shape,
                                      padded.strides)}});
    jitney_tensor input{from.data(),
                        kHost,
                        3,
                        dtype,
                        real.shape.data(),
                        real.strides.data(),
                        static_cast<uint64_t>(size * real.offset)};
    if (random() % 2 == 0) {
      input.data = bytes_on_gpu(from.data(), from.size());
      input.device = gpu();
    }
    executor.stage({.tokens = 1}, {&input}, stream());

    read_bytes(to.data(), buffer, to.size());
    ASSERT_EQ(to, expected);
  }
}

TEST_P(ExecutorTest, RefusesBadInputsAndWritesNothing) {
  ExecutorOptions options = add_100();
  options.inputs.push_back({"lengths", kInt32, {kTokens}, pad_with(1), JITNEY_INPUT_ON_HOST});
  options.inputs.push_back({"table", kInt32, {kTokens, 2}, pad_with(0)});
  Executor executor(runtime_, options);
  executor.capture(stream());
  const Frame& frame = executor.step(
      {.tokens = 2}, {on_gpu({1, 2}), on_host({3, 4}), on_gpu({5, 6}, {2, 1})}, stream());

  const Tensor x = on_gpu({8, 8});
  const Tensor lengths = on_host({8, 8});
  const Tensor table = on_gpu({8, 8}, {2, 1});
  const auto step = [&](TensorList inputs) { executor.step({.tokens = 2}, inputs, stream()); };
  EXPECT_REFUSED("without table", step({x, lengths}));
  EXPECT_REFUSED("expected the 3 declared, got 4", step({x, lengths, table, x}));
  EXPECT_REFUSED("table: expected a tensor", step({x, lengths, nullptr}));
  EXPECT_REFUSED("table: expected at most 2 entries on axis 1",
                 step({x, lengths, on_gpu(numbers(6), {2, 3})}));
  EXPECT_REFUSED("table: expected 2 axes", step({x, lengths, x}));
  EXPECT_REFUSED("x: expected the step's 2 entries", step({on_gpu({8}), lengths, table}));
  EXPECT_REFUSED("x: expected the step's 2 entries", step({on_gpu({8, 8, 8}), lengths, table}));
  EXPECT_REFUSED("x: expected int32, got float32",
                 step({Tensor(x->data, gpu(), kFloat32, {2}), lengths, table}));
  EXPECT_REFUSED("x: expected a tensor on GPU 0 or on the host",
                 step({Tensor(x->data, gpu(1), kInt32, {2}), lengths, table}));
  EXPECT_REFUSED("lengths: expected a tensor on the host", step({x, x, table}));

  EXPECT_EQ(read(frame.inputs[0]), (Ints{1, 2}));
  EXPECT_EQ(read(frame.inputs[1]), (Ints{3, 4}));
  EXPECT_EQ(read(frame.results[0]), (Ints{101, 102}));
  EXPECT_EQ(statistics_of(executor)["steps"].integer(), 1);
}

TEST_P(ExecutorTest, PadsAnInputThatIsLeftOutUnlessItIsPersistent) {
  Executor executor(runtime_,
                    {.inputs = {{"rows", kInt32, {kTokens}, pad_with(-1), JITNEY_INPUT_OPTIONAL},
                                {"pages", kInt32, {ragged(3)}, pad_with(-2), JITNEY_INPUT_OPTIONAL},
                                {"gain", kInt32, {1}, pad_with(-3), JITNEY_INPUT_OPTIONAL},
                                {"state", kInt32, {1}, pad_with(-4), JITNEY_INPUT_PERSISTENT}},
                     .buckets = {2}});
  const Tensor one = on_gpu({7});
  executor.stage({.tokens = 2}, {on_gpu({1, 2}), on_gpu({1, 2, 3}), one, one}, stream());

  const Frame& frame =
      executor.stage({.tokens = 2}, {nullptr, nullptr, nullptr, nullptr}, stream());

  EXPECT_EQ(read(frame.inputs[0]), Ints(2, -1));
  EXPECT_EQ(read(frame.inputs[1]), Ints(3, -2));
  EXPECT_EQ(read(frame.inputs[2]), Ints{-3});
  EXPECT_EQ(read(frame.inputs[3]), Ints{7});
}

TEST_P(ExecutorTest, OffsetsThatAreLeftOutArePaddingInEveryBucket) {
  Executor executor(
      runtime_, {.inputs = {{"offsets", kInt32, {kTokens + 1}, count_up(1), JITNEY_INPUT_OPTIONAL}},
                 .buckets = {2, 4}});
  const auto left_out = [&](int64_t tokens) {
    return read(executor.stage({.tokens = tokens}, {nullptr}, stream()).inputs[0]);
  };
  for (int round = 0; round < 2; ++round) {
    executor.stage({.tokens = 4}, {on_gpu(numbers(5, 50))}, stream());
    for (const int64_t tokens : {2, 2, 4, 2, 4})
      EXPECT_EQ(left_out(tokens), numbers(tokens + 1, 0));
  }
}

}  // namespace
}  // namespace jitney::testing
