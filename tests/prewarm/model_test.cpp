#include <map>
#include <set>

#include "runtime/base/format.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

constexpr const char* kMlaFields =
    R"("index_topk": 64, "kv_lora_rank": 512, "qk_rope_head_dim": 64)";

class Models : public CacheTest {
 protected:
  std::string config(const std::string& fields) {
    return scratch.write("model/config.json", '{' + fields + '}');
  }

  /// For each "op.parameter" that the model's kernels have, its values.
  std::map<std::string, std::set<std::string>> coverage(const std::string& fields,
                                                        const std::string& choices = "") {
    const std::string request = core::formatted(
        R"({{"model": "{}", "arch": 90, "dry_run": true, {}}})", config(fields), choices);
    std::map<std::string, std::set<std::string>> values;
    for (const JsonNode& kernel : parsed(open().prewarm(request))["kernels"].items()) {
      values["op"].insert(kernel["op"].text());
      for (const std::string& name : kernel["params"].keys()) {
        values[kernel["op"].text() + '.' + name].insert(kernel["params"][name].scalar_text());
      }
    }
    return values;
  }
};

TEST_F(Models, SizesComeFromTheConfigOrItsFolder) {
  config(R"("torch_dtype": "float16", "quantization_config": {"scale_fmt": "ue8m0"},
            "text_config": {"index_topk": 64, "kv_lora_rank": 256, "qk_rope_head_dim": 32,
                            "head_dim": 512, "num_hidden_layers": 4, "dtype": null,
                            "indexer_types": ["full", "shared", "shared", "full", "shared"],
                            "time_step_limit": [NaN, Infinity]},)");
  EXPECT_EQ(
      parsed(read_model(scratch.path("model"))).dump(),
      R"({"dtype":"fp16","layers":4,"layout":"linear","reuses_selection":[false,true,true,false],)"
      R"("row_bytes":[328,576],"scale_format":"ue8m0","top_k":64})");
}

TEST_F(Models, EveryOpIsCoveredForTheUsualSizes) {
  auto values = coverage(kMlaFields);
  EXPECT_THAT(values["op"], SizeIs(parsed(list_ops())["ops"].items().size()));
  EXPECT_THAT(values["hisparse_load.top_k"], ElementsAre("64"));
  EXPECT_THAT(values["hisparse_load.hot_buffer_size"], ElementsAre("128", "4096", "6144"));
  for (const std::string op : {"hisparse_load", "hisparse_copy", "hisparse_transfer"}) {
    EXPECT_THAT(values[op + ".item_size_bytes"], ElementsAre("1152", "656"));
  }
  EXPECT_THAT(values["store_index_k.dtype"], ElementsAre("bf16"));
  EXPECT_THAT(values["store_index_k.index_dtype"], ElementsAre("int32", "int64"));
  EXPECT_THAT(values["store_index_k.scale_format"], ElementsAre("fp32", "ue8m0"));
  EXPECT_THAT(values["store_mla_fp8.row_format"], ElementsAre("fp32", "ue8m0"));
}

TEST_F(Models, TheV4LayoutHasNoKvLoraRank) {
  auto values = coverage(R"("index_topk": 5000, "head_dim": 512, "kv_lora_rank": null)");
  EXPECT_THAT(values["hisparse_load.hot_buffer_size"], ElementsAre("10000", "6144"));
  EXPECT_THAT(values["hisparse_load.layout"], ElementsAre("dsv4"));
  EXPECT_THAT(values["hisparse_copy.item_size_bytes"], ElementsAre("584"));
  EXPECT_THAT(values["store_mla_fp8.row_format"], ElementsAre("dsv4"));
}

TEST_F(Models, TheEnginesChoicesReplaceTheUsualOnes) {
  auto values =
      coverage(kMlaFields, R"("hot_buffer_sizes": 256, "page_sizes": [1, 16], "queries": [1, 3])");
  EXPECT_THAT(values["hisparse_load.hot_buffer_size"], ElementsAre("256"));
  EXPECT_THAT(values["hisparse_load.queries"], ElementsAre("1", "3"));
  EXPECT_THAT(values["gather_index_k.page_size"], ElementsAre("1", "16"));
  EXPECT_THAT(refusal_of([&] { coverage(kMlaFields, R"("hot_buffer_sizes": 32)"); }),
              HasSubstr("expected at most hot_buffer_size, which is 32, got 64"));
}

TEST_F(Models, AConfigThatCannotBeServedIsRefusedByItsKey) {
  const std::pair<std::string, const char*> cases[] = {
      {R"("head_dim": 128)", "there is no index_topk"},
      {R"("index_topk": 0)", "index_topk: expected an integer from 1 to 32768, got 0"},
      {R"("index_topk": 64, "head_dim": 128)", "kv_lora_rank"},
      {R"("index_topk": 64, "kv_lora_rank": 512)", "qk_rope_head_dim"},
      {kMlaFields + std::string(R"(, "index_head_dim": 64)"), "index_head_dim: expected 128"},
      {kMlaFields + std::string(R"(, "dtype": "int4")"), "dtype: expected bfloat16"},
      {kMlaFields + std::string(R"(, "indexer_types": ["shared"])"), "indexer_types[0]"}};
  for (const auto& test : cases) {
    EXPECT_THAT(refusal_of([&] { read_model(config(test.first)); }),
                AllOf(HasSubstr("config.json"), HasSubstr(test.second)));
  }
}

}  // namespace
}  // namespace jitney::testing
