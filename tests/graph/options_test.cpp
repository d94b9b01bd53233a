// What creating an executor checks. It needs no GPU.
#include "runtime/json/json.hpp"
#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

void create(const ExecutorOptions& options) {
  const Executor executor(Runtime({.cache_dir = "none"}), options);
}

void declare(const TensorSpec& input) {
  create({.inputs = {input}, .max_batch = 4});
}

TEST(ExecutorOptionsTest, RefusesBadSizesAndRanks) {
  EXPECT_REFUSED("max_batch or buckets", create({}));
  EXPECT_REFUSED("max_batch", create({.max_batch = -1}));
  EXPECT_REFUSED("a rung", create({.buckets = {0, 4}}));
  EXPECT_REFUSED("dp_size", create({.max_batch = 4, .dp_size = -1}));
  EXPECT_REFUSED("dp_rank: expected 0 to 1", create({.max_batch = 4, .dp_size = 2, .dp_rank = 2}));
  EXPECT_REFUSED("top bucket's tokens", create({.max_batch = 4, .num_decoding_tokens = 1 << 30}));
  EXPECT_REFUSED("step: expected a function", create({.max_batch = 4, .eager_fallback = true}));
  EXPECT_REFUSED(
      "ranks must capture together",
      create({.max_batch = 4, .dp_size = 2, .step = [](auto&) {}, .capture_on_first_use = true}));
  EXPECT_REFUSED("token_dtype", create({.decode = {{.token_dtype = kFloat32}}, .max_batch = 4}));
}

TEST(ExecutorOptionsTest, RefusesBadDeclarations) {
  EXPECT_REFUSED("x: expected a pad rule", declare({"x", kInt32, {kTokens}}));
  EXPECT_REFUSED("from -32768 to 32767", declare({"x", kInt16, {kTokens}, pad_with(40000)}));
  EXPECT_REFUSED("whose bits", declare({"x", kFloat16, {kTokens}, pad_with(-1)}));
  EXPECT_REFUSED("to count up", declare({"x", kFloat32, {kTokens}, count_up()}));
  EXPECT_REFUSED("whole bytes", declare({"x", {}, {kTokens}, kKeep}));
  EXPECT_REFUSED("name", declare({"", kInt32, {kTokens}, kKeep}));
  EXPECT_REFUSED("sizes of 0 to", declare({"x", kInt32, {kTokens, -2}, kKeep}));
  EXPECT_REFUSED("2^48 elements", declare({"x", kInt32, {1 << 30, 1 << 30, 1 << 30}, kKeep}));
  EXPECT_REFUSED("one axis that varies", declare({"x", kInt32, {kTokens, kSequences}, kKeep}));
  EXPECT_REFUSED("y: expected an output",
                 create({.outputs = {{"y", kInt32, {ragged(4)}}}, .max_batch = 4}));
  EXPECT_REFUSED("positions: expected a name of its own",
                 create({.inputs = {{"positions", kInt32, {kTokens}, kKeep}},
                         .decode = DecodePreset{},
                         .max_batch = 4}));
}

TEST(ExecutorOptionsTest, ListsTheDecodePresetsInputsAndThenTheCallers) {
  const Executor executor(Runtime({.cache_dir = "none"}),
                          {.inputs = {{"ends", kInt64, {3, kSequences + 1}, kRepeatLast},
                                      {"state", kFloat16, {}, kKeep, JITNEY_INPUT_ON_HOST}},
                           .decode = {{.page_size = 4, .pad_page = 9}},
                           .max_batch = 8,
                           .max_model_len = 9});
  const auto inputs =
      core::JsonNode::parse(detail::text_from(jitney_executor_inputs, executor.get()), "")["inputs"]
          .items();
  ASSERT_EQ(inputs.size(), JITNEY_DECODE_INPUT_COUNT + 2);
  EXPECT_EQ(inputs[JITNEY_DECODE_PAGED_KV_INDICES].dump(),
            R"({"axis":0,"dtype":"int32","name":"paged_kv_indices","on_host":false,)"
            R"("optional":false,"pad":"value","pad_page_size":0,)"
            R"("pad_value":9,"shape":[24],"takes_int64":true,"varies":"ragged"})");
  EXPECT_EQ(inputs[JITNEY_DECODE_QO_INDPTR].dump(),
            R"({"axis":0,"dtype":"int32","name":"qo_indptr","on_host":false,)"
            R"("optional":true,"pad":"count_up","pad_page_size":0,)"
            R"("pad_value":1,"shape":[1],"takes_int64":true,"varies":"tokens"})");
  EXPECT_EQ(inputs[JITNEY_DECODE_INPUT_COUNT].dump(),
            R"({"axis":1,"dtype":"int64","name":"ends","on_host":false,"optional":false,)"
            R"("pad":"repeat_last","pad_page_size":0,)"
            R"("pad_value":0,"shape":[3,1],"takes_int64":false,"varies":"sequences"})");
  EXPECT_EQ(inputs.back().dump(),
            R"({"axis":0,"dtype":"float16","name":"state","on_host":true,)"
            R"("optional":false,"pad":"keep","pad_page_size":0,)"
            R"("pad_value":0,"shape":[],"takes_int64":false,"varies":"never"})");
}

TEST(ExecutorOptionsTest, ReadsTheDeclarationsOfALaterRelease) {
  struct Longer {
    jitney_tensor_spec known;
    int64_t later = 0;
  };
  const auto scalar = [](const char* name) -> Longer {
    return {{.struct_size = sizeof(Longer), .name = name, .dtype = kInt32, .pad = JITNEY_PAD_KEEP}};
  };
  std::array specs{scalar("a"), scalar("b")};
  const auto create_from_specs = [&] {
    const auto options = detail::with_size<jitney_executor_options>(
        {.inputs = &specs[0].known, .input_count = 2, .max_batch = 1});
    jitney_executor* executor = nullptr;
    check(jitney_executor_create(Runtime({.cache_dir = "none"}).get(), &options, &executor));
    jitney_executor_destroy(executor);
  };
  EXPECT_NO_THROW(create_from_specs());
  specs[1].later = 1;
  EXPECT_REFUSED("inputs[1]", create_from_specs());
}

TEST(ExecutorOptionsTest, RefusesNullPointers) {
  const Executor executor(Runtime({.cache_dir = "none"}), {.max_batch = 1});
  const auto args = detail::with_size<jitney_step_args>({});
  jitney_executor* created = nullptr;
  EXPECT_REFUSED("options", check(jitney_executor_create(nullptr, nullptr, &created)));
  EXPECT_REFUSED("executor", check(jitney_executor_step(nullptr, &args, nullptr, nullptr)));
  EXPECT_REFUSED("args", check(jitney_executor_stage(executor.get(), nullptr, nullptr, nullptr)));
  EXPECT_REFUSED("args", check(jitney_executor_adopt(executor.get(), nullptr)));
  EXPECT_REFUSED("variants", check(jitney_executor_capture(executor.get(), nullptr, 1, nullptr)));
  EXPECT_REFUSED("vote", check(jitney_executor_vote(executor.get(), &args, nullptr)));
  EXPECT_REFUSED("choice", check(jitney_executor_choose(executor.get(), &args, nullptr)));
  EXPECT_REFUSED("json", check(jitney_executor_statistics(executor.get(), nullptr)));
  EXPECT_REFUSED("json", check(jitney_executor_inputs(executor.get(), nullptr)));
  jitney_executor_destroy(nullptr);
}

}  // namespace
}  // namespace jitney::testing
