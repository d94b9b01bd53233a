// The decode runner.
#include <jitney/decode.hpp>

#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

constexpr int32_t kPadSlot = 5;
constexpr int32_t kPadPage = 9;

/// A model that stores each row's token in its KV slot, padded rows too.
ExecutorOptions storing_model(const Runtime& runtime, const Tensor& kv, int64_t max_batch) {
  return {.decode = {{.page_size = 4, .pad_slot = kPadSlot, .pad_page = kPadPage}},
          .max_batch = max_batch,
          .max_model_len = 7,
          .step = [&runtime, kv](const Frame& frame) {
            const DecodeInputs in = DecodeInputs::of(frame);
            scatter(runtime,
                    {ints_of(in.input_ids), ints_of(in.slot_mapping), ints_of(kv),
                     static_cast<int32_t>(frame.tokens)},
                    frame.stream);
          }};
}

/// Rows with the tokens 501 and up, the slots 10 and up, and the same number of pages each.
class Rows {
 public:
  explicit Rows(int64_t count, int32_t pages = 1) {
    Ints indptr = numbers(count + 1, 0);
    for (int32_t& offset : indptr) offset *= pages;
    inputs = {keep(numbers(count, 501)),        keep(numbers(count)),
              keep(numbers(count, 10)),         keep(indptr),
              keep(numbers(count * pages, 20)), keep(Ints(count, 3))};
  }

  const jitney_tensor* keep(const Ints& values) {
    Ints& kept = values_.emplace_back(values);
    return tensors_.emplace_back(Tensor(kept.data(), kHost, kInt32, {std::ssize(kept)}));
  }

  DecodeInputs inputs;

 private:
  std::deque<Ints> values_;
  std::deque<Tensor> tensors_;
};

Ints first(Ints values, std::size_t count) {
  values.resize(count);
  return values;
}

TEST_P(ExecutorTest, GivesAPaddedRowTheNamedSlotAndOnePage) {
  DecodeRunner runner(runtime_, storing_model(runtime_, on_gpu(Ints(32)), 8));
  runner.capture(stream());
  runner.execute({Rows(8, 2).inputs}, stream());
  Rows rows(5, 2);
  rows.inputs.kv_cu_seq_lens = rows.keep({0, 7, 14, 21, 28, 35});
  rows.inputs.kv_seq_lens_host = rows.keep(Ints(5, 7));

  const DecodeInputs in = DecodeInputs::of(runner.execute({rows.inputs}, stream()));

  EXPECT_EQ(in.kv_seq_lens_host->device.type, JITNEY_DEVICE_CPU);
  EXPECT_EQ(Ints(ints_of(in.kv_seq_lens_host), ints_of(in.kv_seq_lens_host) + 8),
            Ints(5, 7) + Ints(3, 1));
  EXPECT_EQ(read(in.input_ids), numbers(5, 501) + Ints(3, 0));
  EXPECT_EQ(read(in.slot_mapping), numbers(5, 10) + Ints(3, kPadSlot));
  EXPECT_EQ(read(in.paged_kv_indptr), (Ints{0, 2, 4, 6, 8, 10, 11, 12, 13}));
  EXPECT_EQ(first(read(in.paged_kv_indices), 13), numbers(10, 20) + Ints(3, kPadPage));
  EXPECT_EQ(read(in.paged_kv_last_page_len), Ints(5, 3) + Ints(3, 1));
  EXPECT_EQ(read(in.qo_indptr), numbers(9, 0));
  EXPECT_EQ(read(in.kv_cu_seq_lens), (Ints{0, 7, 14, 21, 28, 35, 36, 37, 38}));
  EXPECT_REFUSED("paged_kv_indices: expected at most 13 entries",
                 runner.execute({Rows(5, 3).inputs}, stream()));
}

TEST_P(ExecutorTest, ARealTokenInThePageOfThePaddingFailsTheNextStep) {
  DecodeRunner runner(runtime_, storing_model(runtime_, on_gpu(Ints(32)), 8));
  runner.capture(stream());
  Rows rows(2);
  const auto execute = [&](const Ints& slots) {
    rows.inputs.slot_mapping = rows.keep(slots);
    runner.execute({rows.inputs}, stream());
    synchronize();
  };
  execute({3, 8});
  execute({3, 7});
  EXPECT_FAILS(JITNEY_ERROR_BAD_DATA, "the page of pad_slot", execute({3, 8}));
  execute({3, 8});
  EXPECT_EQ(take_faults(), "");
}

TEST_P(ExecutorTest, APromptInThePageOfThePaddingIsReportedToo) {
  ExecutorOptions options = storing_model(runtime_, on_gpu(Ints(32)), 8);
  options.decode->pad_page = kPadSlot / 4;
  DecodeRunner runner(runtime_, options);
  runner.capture(stream());
  Rows rows(1, 2);
  runner.execute({rows.inputs}, stream());
  rows.inputs.paged_kv_indices = rows.keep({kPadSlot / 4});
  runner.execute({rows.inputs}, stream());
  EXPECT_EQ(take_faults(), "");

  rows.inputs.paged_kv_indices = rows.keep({kPadSlot / 4, 2});
  runner.execute({rows.inputs}, stream());
  synchronize();
  EXPECT_FAILS(JITNEY_ERROR_BAD_DATA, "the page of pad_slot", check_faults(stream()));
}

TEST_P(ExecutorTest, NarrowsInt64OnTheGpuAndReportsWhatDoesNotFit) {
  DecodeRunner runner(runtime_, storing_model(runtime_, on_gpu(Ints(32)), 8));
  runner.capture(stream());
  Rows rows(3);
  const auto staged = [&](std::array<int64_t, 3> slots) {
    const Tensor wide(bytes_on_gpu(slots.data(), sizeof slots), gpu(0), kInt64, {3});
    rows.inputs.slot_mapping = wide;
    return read(DecodeInputs::of(runner.execute({rows.inputs}, stream())).slot_mapping);
  };
  EXPECT_EQ(staged({10, 11, 12}), (Ints{10, 11, 12, kPadSlot}));
  EXPECT_EQ(take_faults(), "");
  EXPECT_EQ(staged({10, (int64_t{1} << 32) + 11, 12}), (Ints{10, kPadSlot, 12, kPadSlot}));
  EXPECT_FAILS(JITNEY_ERROR_BAD_DATA, "does not fit its int32 buffer", check_faults(stream()));
}

TEST_P(ExecutorTest, PaddedAndIdleStepsSpareTheFirstAndLastSlot) {
  const Tensor kv = on_gpu(Ints(32, 77));
  ExecutorOptions options = storing_model(runtime_, kv, 16);
  options.dp_size = 2;
  DecodeRunner runner(runtime_, options);
  runner.capture(stream());

  runner.execute({.inputs = Rows(3).inputs, .votes = {{{3, 0, 1}, {7, 0, 1}}}}, stream());
  const Frame& idle = runner.execute({.votes = {{{0, 0, 0}, {3, 0, 1}}}}, stream());

  Ints expected = Ints(10, 77) + numbers(3, 501) + Ints(19, 77);
  expected[kPadSlot] = 0;
  EXPECT_EQ(read(kv), expected);
  EXPECT_EQ(idle.phase, JITNEY_PHASE_REPLAY);
  EXPECT_EQ(read(idle.real_tokens), Ints{0});
  EXPECT_EQ(read(DecodeInputs::of(idle).paged_kv_indptr), numbers(5, 0));
  EXPECT_EQ(first(read(DecodeInputs::of(idle).paged_kv_indices), 4), Ints(4, kPadPage));
}

TEST_P(ExecutorTest, AGraphServesEverySizeUpToTheCapacity) {
  for (const auto& [sequences, width] : {std::pair{97, 1}, std::pair{33, 4}}) {
    const Tensor kv = on_gpu(Ints(200));
    ExecutorOptions options = storing_model(runtime_, kv, 100);
    options.num_decoding_tokens = width;
    DecodeRunner runner(runtime_, options);
    runner.capture(stream());
    const int tokens = sequences * width;

    const Frame& frame = runner.execute({Rows(tokens).inputs}, stream());

    EXPECT_EQ(frame.phase, JITNEY_PHASE_REPLAY);
    EXPECT_EQ(frame.tokens, width == 1 ? 100 : 48 * 4);
    EXPECT_EQ(read(frame.real_sequences), Ints{sequences});
    EXPECT_EQ(read(kv), Ints(10) + numbers(tokens, 501) + Ints(190 - tokens));
  }
}

TEST_P(ExecutorTest, TellsTheModelWhatEachRankRuns) {
  std::string log;
  ExecutorOptions options{.decode = DecodePreset{},
                          .max_batch = 4,
                          .max_model_len = 2,
                          .dp_size = 2,
                          .num_decoding_tokens = 2,
                          .eager_fallback = true};
  options.step = [&](const Frame& frame) {
    if (frame.phase == JITNEY_PHASE_WARMUP) return;
    for (const Vote& vote : std::span(frame.votes, frame.vote_count)) {
      log += std::to_string(vote.tokens) + (vote.can_replay != 0 ? "d " : "p ");
    }
  };
  DecodeRunner runner(runtime_, options);
  runner.capture(stream());
  EXPECT_EQ(log, "4d 4d 2d 2d ");

  // Its context is too long for the static buffers.
  log.clear();
  const Rows rows(2, 30);
  DecodeStep step{.inputs = rows.inputs, .longest_context = 30};
  const std::array votes{runner.vote(step.batch()), Vote{4, 0, 1}};
  step.votes = votes;
  EXPECT_FALSE(runner.can_execute(step));
  const Frame& frame = runner.execute(step, stream());
  EXPECT_EQ(log, "2p 4d ");
  EXPECT_EQ(read(DecodeInputs::of(frame).paged_kv_indices), numbers(60, 20));
  EXPECT_EQ(DecodeInputs::of(frame).qo_indptr, nullptr);
}

}  // namespace
}  // namespace jitney::testing
