#include <map>
#include <set>

#include "runtime/base/format.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

constexpr const char* kMlaFields =
    R"("index_topk": 64, "kv_lora_rank": 512, "qk_rope_head_dim": 64)";
constexpr const char* kV4Fields = R"("index_topk": 512, "head_dim": 512)";
constexpr const char* kNoRopeFields =
    R"("index_topk": 64, "kv_lora_rank": 512, "qk_rope_head_dim": 0)";
constexpr const char* kBlockFields = R"("text_config": {"head_dim": 128, "num_hidden_layers": 4,
    "sparse_attention_config": {"use_sparse_attention": true, "sparse_topk_blocks": 16,
                                "sparse_block_size": 128, "sparse_attention_freq": [0, 0, 1, 1]}})";

using ::testing::Contains;
using ::testing::Not;

std::string mla(const std::string& fields) {
  return kMlaFields + (", " + fields);
}

std::string v4(const std::string& fields) {
  return kV4Fields + (", " + fields);
}

std::string latents(const std::string& fields) {
  return R"("kv_lora_rank": 512, "qk_rope_head_dim": 64, )" + fields;
}

std::string qwen(const std::string& fields) {
  return R"("indexer_budget": 2048, "indexer_compress_ratio": 4, "num_key_value_heads": 2,
            "head_dim": 256, )" +
         fields;
}

std::string blocks(const std::string& fields) {
  return R"("head_dim": 128, "sparse_attention_config": {"sparse_block_size": 128, )" + fields +
         '}';
}

class Models : public CacheTest {
 protected:
  std::string config(const std::string& fields) {
    return scratch.write("model/config.json", '{' + fields + '}');
  }

  /// A letter for each layer: F selects, S reuses a selection, and - has none.
  std::string layers(const std::string& fields) {
    const JsonNode model = parsed(read_model(config(fields)));
    std::string letters;
    for (int64_t layer = 0; layer < model["layers"].integer(); ++layer) {
      const auto holds = [&](const char* key) { return model[key].items().at(layer).boolean(); };
      letters += holds("reuses_selection") ? 'S' : "-F"[holds("has_selection") ? 1 : 0];
    }
    return letters;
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
      R"({"compress_ratios":null,)"
      R"("dtype":"fp16","has_selection":[true,true,true,true],"index_kpool":1,)"
      R"("layers":4,"layout":"linear",)"
      R"("reuses_selection":[false,true,true,false],"row_bytes":[328,576],"scale_format":"ue8m0",)"
      R"("sparse_block_size":null,"top_k":64})");
}

TEST_F(Models, EachWayToShareASelectionIsReadAndTheyHaveAnOrder) {
  std::string fields = mla(R"("num_hidden_layers": 8)");
  EXPECT_EQ(layers(fields), "FFFFFFFF");
  for (const auto& [field, expected] : {std::pair{R"("index_topk_freq": 4)", "FFSSSFSS"},
                                        {R"("index_skip_topk_offset": 3)", "FFFSSSFS"},
                                        {R"("index_topk_pattern": "FFSFSS")", "FFSFSSFF"},
                                        {R"("cli_factor": 3)", "FSSFSSFS"},
                                        {R"("indexer_types": ["full", "shared"])", "FSFFFFFF"}}) {
    fields += std::string(", ") + field;
    EXPECT_EQ(layers(fields), expected) << fields;
  }
  EXPECT_EQ(layers(mla(R"("cli_factor": 1, "index_topk_pattern": ["F", "S", "F"])")), "FSF");
}

TEST_F(Models, LongCatHasTwoAttentionsInALayer) {
  EXPECT_EQ(layers(mla(R"("cli_factor": 2, "num_layers": 4)")), "FSFSFSFS");
  EXPECT_EQ(layers(mla(R"("cli_factor": 2, "num_layers": 2, "num_hidden_layers": 4)")), "FSFS");
  EXPECT_EQ(layers(mla(R"("cli_factor": 2, "num_layers": 14, "num_hidden_layers": 1)")), "FS");
  EXPECT_EQ(layers(mla(R"("architectures": ["LongcatFlashForCausalLM"], "num_layers": 1)")), "FF");
  EXPECT_EQ(layers(mla(R"("num_layers": 3)")), "FFF");
}

TEST_F(Models, SomeLayersHaveNoSelection) {
  EXPECT_EQ(layers(v4(R"("num_hidden_layers": 5, "compress_ratios": [0, 0, 4, 128, 4, 0],
                         "index_source_layer_ids": [])")),
            "--F-F");
  EXPECT_EQ(layers(v4(R"("num_hidden_layers": 7, "compress_ratios": [0, 2, 2, 1, 1, 1, 0, 0],
                         "index_source_layer_ids": [1, 3, 4])")),
            "-FSFFS-");
  EXPECT_EQ(layers(mla(R"("num_hidden_layers": 3, "layer_types":
                          ["linear_attention", "deepseek_sparse_attention", "sliding_attention"])")),
            "-F-");
}

TEST_F(Models, V4IsReadAsTransformersSavesIt) {
  const std::string types = R"("layer_types": ["sliding_attention", "heavily_compressed_attention",
                                               "compressed_sparse_attention"])";
  for (const std::string& fields : {types, types + R"(, "compress_rates":
           {"compressed_sparse_attention": 4, "heavily_compressed_attention": 128})"}) {
    EXPECT_EQ(layers(v4(fields)), "--F");
    EXPECT_EQ(parsed(read_model(config(v4(fields))))["compress_ratios"].dump(), "[0,128,4]");
  }
}

TEST_F(Models, FullAttentionHasAnIndexerInSomeFamiliesOnly) {
  const std::string types =
      R"("layer_types": ["full_attention", "indexed_attention", "linear_attention"])";
  EXPECT_EQ(layers(mla(types)), "FF-");
  EXPECT_EQ(layers(qwen(types)), "FF-");
  EXPECT_EQ(layers(mla(types + R"(, "model_type": "hy_v4")")), "-F-");
  const std::string flat =
      R"("head_dim": 128, "index_topk_blocks": 8, "index_block_size": 64, )" + types;
  EXPECT_EQ(layers(flat), "-F-");
  EXPECT_THAT(coverage(flat)["hisparse_load.top_k"], ElementsAre("512"));
}

TEST_F(Models, LayersThatAreNotListedFollowTheirFamilysPattern) {
  EXPECT_EQ(layers(mla(R"("model_type": "hy_v4", "num_hidden_layers": 7)")), "FFSSSFS");
  EXPECT_EQ(layers(qwen(R"("num_hidden_layers": 8)")), "---F---F");
  EXPECT_EQ(layers(qwen(R"("num_hidden_layers": 4, "full_attention_interval": 2)")), "-F-F");
}

TEST_F(Models, KimiCountsLayersFromOneAndGlmFromZero) {
  const std::string linear =
      R"("num_hidden_layers": 4, "linear_attn_config": {"kda_layers": [1, 3]})";
  EXPECT_EQ(layers(mla(linear)), "F-F-");
  const std::string kimi =
      latents(linear + R"(, "dsa_config": {"index_topk": 96, "dsa_layers": [2, 4]})");
  EXPECT_EQ(layers(kimi), "-F-F");
  EXPECT_EQ(layers(kimi + R"(, "index_topk": 96)"), "-F-F");  // as the engines save it
  EXPECT_THAT(coverage(kimi)["hisparse_load_paged.top_k"], ElementsAre("96"));
}

TEST_F(Models, MistralHasAFileOfItsOwn) {
  for (const char* dsa : {R"({"topk": 96, "head_dim": 128, "sharing": "full,shared"})",
                          R"({"index_topk": 96, "index_sharing": "full,shared"})"}) {
    EXPECT_EQ(layers(latents(core::formatted(R"("n_layers": 5, "dsa": {})", dsa))), "FSFSF");
  }
  scratch.write("mistral/params.json", '{' + latents(R"("n_layers": 3, "dsa": {"topk": 96},
      "quantization": {"use_ue8m0_for_qscales": true}})"));
  const JsonNode model = parsed(read_model(scratch.path("mistral")));
  EXPECT_EQ(model["top_k"].integer(), 96);
  EXPECT_EQ(model["layers"].integer(), 3);
  EXPECT_EQ(model["scale_format"].text(), "ue8m0");
  scratch.write("mistral/config.json", "{}");
  EXPECT_EQ(parsed(read_model(scratch.path("mistral"))).dump(), model.dump());
}

TEST_F(Models, QwensRowsHoldAGpusShareOfTheHeads) {
  auto values = coverage(qwen(R"("num_hidden_layers": 4)"));
  EXPECT_THAT(values["hisparse_load_paged.top_k"], ElementsAre("2051"));
  EXPECT_THAT(values["hisparse_load_paged.hot_buffer_size"], ElementsAre("4102"));
  for (const std::string op : {"hisparse_load_paged", "hisparse_copy", "hisparse_transfer"}) {
    EXPECT_THAT(values[op + ".item_size_bytes"], ElementsAre("1024", "2048", "512"));
  }
  EXPECT_THAT(values["op"], Not(Contains(HasSubstr("store"))));
}

TEST_F(Models, TransformersCallsPlainScalesFloat) {
  const std::string path = config(mla(R"("quantization_config": {"scale_fmt": "float"})"));
  EXPECT_EQ(parsed(read_model(path))["scale_format"].text(), "fp32");
}

TEST_F(Models, RowsMayHaveNoRope) {
  EXPECT_EQ(parsed(read_model(config(kNoRopeFields)))["row_bytes"].dump(), "[528,1024]");
  auto values = coverage(kNoRopeFields);
  EXPECT_THAT(values["hisparse_load.item_size_bytes"], ElementsAre("1024", "528"));
  EXPECT_THAT(values["hisparse_load_paged.item_size_bytes"], ElementsAre("1024", "512", "656"));
  for (const std::string op : {"hisparse_copy", "hisparse_transfer"}) {
    EXPECT_THAT(values[op + ".item_size_bytes"], ElementsAre("1024", "512", "528", "656"));
  }
  EXPECT_THAT(values["op"], AllOf(Contains("store_mla_fp8"), Contains("store_mla_bf16")));
}

TEST_F(Models, BlocksAreCountedInTokens) {
  const JsonNode model = parsed(read_model(config(kBlockFields)));
  EXPECT_EQ(model["top_k"].integer(), 2048);
  EXPECT_EQ(model["sparse_block_size"].integer(), 128);
  EXPECT_EQ(layers(kBlockFields), "--FF");
  auto values = coverage(kBlockFields);
  EXPECT_THAT(values["hisparse_transfer.item_size_bytes"], ElementsAre("128", "256"));
  EXPECT_THAT(values["hisparse_load.sparse_block_size"], ElementsAre("128"));
  EXPECT_THAT(values["op"], Not(Contains(HasSubstr("store"))));
}

TEST_F(Models, EveryOpIsCoveredForTheUsualSizes) {
  auto values = coverage(kMlaFields, R"("queries": [1, 2])");
  EXPECT_THAT(values["op"], AllOf(SizeIs(parsed(list_ops())["ops"].items().size() - 1),
                                  Not(Contains("norm_rope_store_mla"))));
  EXPECT_THAT(values["hisparse_load.top_k"], ElementsAre("64"));
  EXPECT_THAT(values["hisparse_load.hot_buffer_size"], ElementsAre("128", "4096", "6144"));
  EXPECT_THAT(values["hisparse_load.item_size_bytes"], ElementsAre("1152", "656"));
  for (const std::string op : {"hisparse_copy", "hisparse_transfer"}) {
    EXPECT_THAT(values[op + ".item_size_bytes"], ElementsAre("1152", "576", "656"));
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
  EXPECT_THAT(values["op"], AllOf(Contains("norm_rope_store_mla"), Not(Contains("store_mla_bf16")),
                                  Not(Contains("norm_rope_store_index_k"))));
}

TEST_F(Models, ThePagedLoadHasSlotsForOneMoreQuery) {
  auto values = coverage(kMlaFields, R"("queries": [1, 3])");
  EXPECT_THAT(values["hisparse_load_paged.hot_buffer_size"], ElementsAre("128", "256"));
  EXPECT_THAT(values["hisparse_load_paged.item_size_bytes"], ElementsAre("1152", "576", "656"));
  for (const char* fields : {kBlockFields, R"("index_topk": 512, "head_dim": 512)"})
    EXPECT_THAT(coverage(fields)["op"], Not(Contains("hisparse_load_paged")));
}

TEST_F(Models, ThePagedLoadOfPooledIndexKeysIsWider) {
  auto values = coverage(
      R"("index_topk": 2048, "index_kpool": 4, "kv_lora_rank": 512, "qk_rope_head_dim": 0)");
  EXPECT_THAT(values["hisparse_load_paged.top_k"], ElementsAre("2176"));
  EXPECT_THAT(values["hisparse_load.top_k"], ElementsAre("2048"));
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

TEST_F(Models, EachLoaderGetsTheQueriesThatItTakes) {
  EXPECT_THAT(coverage(kMlaFields)["op"], Not(Contains("hisparse_load_drafts")));
  EXPECT_THAT(coverage(kMlaFields, R"("queries": [1, 4, 9])")["hisparse_load_drafts.queries"],
              ElementsAre("4"));

  const std::string wide = R"("index_topk": 2048, "kv_lora_rank": 512, "qk_rope_head_dim": 64)";
  auto values = coverage(wide, R"("queries": [1, 4, 8])");
  EXPECT_THAT(values["hisparse_load.queries"], ElementsAre("1", "4"));
  EXPECT_THAT(values["hisparse_load_drafts.queries"], ElementsAre("4", "8"));
  EXPECT_THAT(refusal_of([&] { coverage(wide, R"("queries": 9)"); }), HasSubstr("got 9 x 2048"));
}

TEST_F(Models, AConfigThatCannotBeServedIsRefusedByItsKey) {
  const std::pair<std::string, const char*> cases[] = {
      {R"("head_dim": 128)", "there is no index_topk"},
      {R"("index_topk": 0)", "index_topk: expected an integer from 1 to 32768, got 0"},
      {R"("index_topk": 64, "head_dim": 128)", "kv_lora_rank"},
      {R"("index_topk": 64, "kv_lora_rank": 512)", "qk_rope_head_dim"},
      {kMlaFields + std::string(R"(, "index_head_dim": 64)"), "index_head_dim: expected 128"},
      {kMlaFields + std::string(R"(, "dtype": "int4")"), "dtype: expected bfloat16"},
      {kMlaFields + std::string(R"(, "indexer_types": ["shared"])"), "indexer_types[0]"},
      {mla(R"("index_topk_pattern": "SF")"), "index_topk_pattern: expected a first layer"},
      {mla(R"("index_topk_pattern": "Fs")"), "index_topk_pattern: expected only the letters"},
      {mla(R"("index_topk_freq": -1)"), "index_topk_freq: expected an integer from 0"},
      {mla(R"("index_topk_freq": 2, "index_skip_topk_offset": 0)"), "index_skip_topk_offset"},
      {mla(R"("cli_factor": -1)"), "cli_factor: expected an integer from 1"},
      {v4(R"("compress_ratios": [0, 8])"), "compress_ratios[1]: expected 0, 1, 2, 4 or 128"},
      {v4(R"("compress_ratios": [4], "num_hidden_layers": 2)"), "no entry for layer 1"},
      {v4(R"("compress_ratios": [0, 2])"), "layer 1 reuses a selection, but no layer before"},
      {v4(R"("model_type": "deepseek_v4")"), "neither compress_ratios nor layer_types"},
      {v4(R"("layer_types": ["compressed_sparse_attention"], "compress_rates": {"compressed_sparse_attention": 8})"),
       "compress_rates.compressed_sparse_attention: expected 0, 1, 2, 4 or 128"},
      {mla(R"("layer_types": ["sparse", "novel"])"), "layer_types[1]: expected a known type"},
      {mla(R"("layer_types": ["sparse"], "num_hidden_layers": 2)"), "no entry for layer 1"},
      {mla(R"("scale_fmt": "e4m3")"), "scale_fmt: expected ue8m0 or float, got \"e4m3\""},
      {latents(R"("dsa": {"topk": 64, "sharing": "full,half"})"), "dsa.sharing: expected full"},
      {latents(R"("dsa": {"topk": 64, "head_dim": 64})"), "dsa.head_dim: expected 128"},
      {latents(R"("dsa_config": {"index_topk": 64, "dsa_layers": [0]})"), "dsa_layers[0]"},
      {blocks(R"("sparse_topk_blocks": 16)"), "sparse_attention_freq"},
      {blocks(R"("sparse_topk_blocks": 257)"),
       "sparse_topk_blocks: expected an integer from 1 to 256"},
      {blocks(R"("sparse_topk_blocks": 16, "use_sparse_attention": false)"),
       "no sparse attention"}};
  for (const auto& test : cases) {
    EXPECT_THAT(refusal_of([&] { read_model(config(test.first)); }),
                AllOf(HasSubstr("config.json"), HasSubstr(test.second)));
  }
}

}  // namespace
}  // namespace jitney::testing
