#include <random>

#include "runtime/base/format.hpp"
#include "runtime/base/text.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

using core::formatted;

class Manifests : public CacheTest {
 protected:
  Manifests() { scratch.write("scale.cu", kScaleCode); }

  /// "<name> <arch>" of each kernel that the text expands to.
  std::vector<std::string> expand(const std::string& text, const std::string& arch = "90") {
    const std::string request = formatted(R"({{"manifests": "{}", "arch": "{}", "dry_run": true}})",
                                          scratch.write("m.json", text), arch);
    std::vector<std::string> kernels;
    for (const JsonNode& kernel : parsed(runtime.prewarm(request))["kernels"].items()) {
      kernels.push_back(kernel["name"].text() + ' ' + kernel["arch"].text());
    }
    return kernels;
  }

  static std::string with_items(const std::string& items) {
    return "{\"kernels\": [" + items + "]}";
  }

  std::string refusal(const std::string& text) {
    return refusal_of([&] { expand(text); });
  }

  Runtime runtime = open();
};

std::string numbers_to(int count) {
  std::vector<std::string> numbers;
  for (int number = 1; number <= count; ++number) numbers.push_back(std::to_string(number));
  return '[' + core::joined(numbers, ",") + ']';
}

TEST_F(Manifests, ListsMultiplyAndRepeatsCountOnce) {
  EXPECT_THAT(expand(with_items(R"(
      {"source": "scale.cu", "entry": "scale<{T}, {N}>", "params": {"T": ["float", "int"], "N": 4}},
      {"source": "./scale.cu", "entry": ["scale<int, 4>", "other"], "arch": ["9.0", "90a"]},
      {"op": "stage"}, {"op": "stage", "params": {}})"),
                     "8.0+PTX;sm_90, 90"),
              ElementsAre("scale<float, 4> sm_80", "scale<float, 4> sm_90", "scale<int, 4> sm_80",
                          "scale<int, 4> sm_90", "scale<int, 4> sm_90a", "other sm_90",
                          "other sm_90a", "stage sm_80", "stage sm_90"));
}

TEST_F(Manifests, AParameterLeftOutCoversEveryDefaultCall) {
  EXPECT_THAT(expand(with_items(R"({"op": "store_index_k"})")), SizeIs(3 * 2));
  EXPECT_THAT(expand(with_items(R"({"op": "store_index_k", "params": {"dtype": "bf16"}})")),
              SizeIs(2));
}

TEST_F(Manifests, ValuesAreReadAsPeopleTypeThem) {
  const auto store = [&](const char* params) {
    return expand(with_items(formatted(R"({{"op": "store_index_k", "params": {{{}}}}})", params)));
  };
  EXPECT_EQ(store(R"("dtype": ["BF16", "bfloat16", "torch.bfloat16", "Half"],
                     "index_dtype": "torch.long", "page_size": [64.0, "64"])"),
            store(R"("dtype": ["bf16", "fp16"], "index_dtype": "int64")"));
}

TEST_F(Manifests, FilesAreReadAsPeopleSaveThem) {
  const std::string plain = R"({"kernels": [{"code": "// ,] \"/*", "entry": "NaN"}]})";
  std::string utf16 = "\xFF\xFE";
  for (const char c : plain) utf16 += {c, '\0'};
  for (const std::string& text :
       {plain, "\xEF\xBB\xBF" + plain, utf16,
        std::string("# \"why\r\n{\"kernels\": [ // it's [\r\n{\"code\": \"x\", /* , */ \"entry\": "
                    "\"NaN\", \"params\": -Infinity, },\r\n /* end */ ],}// no newline")}) {
    EXPECT_THAT(expand(text), ElementsAre("NaN sm_90"));
  }
}

TEST_F(Manifests, AnErrorGivesTheFileThePlaceAndTheChoices) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"op": "stage"}, {"op": "store"})", "kernels[1].op: expected store_index_k, "},
      {R"({"op": "stage", "parms": {}})",
       R"(kernels[0]: unknown key "parms"; expected op, params)"},
      {R"({"op": "store_index_k", "params": {"type": 1}})",
       R"("type"; expected dtype, index_dtype)"},
      {R"({"op": "store_index_k", "params": {"dtype": ["bf16", "fp8"]}})",
       R"(kernels[0].params.dtype[1]: expected bf16, fp16 or fp32, got "fp8")"},
      {R"({"op": "store_index_k", "params": {"dtype": "float>(); evil<"}})", "expected bf16"},
      {R"({"op": "store_index_k", "params": {"page_size": "64>; //"}})", "expected an integer"},
      {R"({"op": "store_index_k", "params": {"page_size": 18446744073709551615}})", "an integer"},
      {R"({"op": "store_index_k", "params": {"page_size": 64.5}})", "expected an integer"},
      {R"({"op": "store_index_k", "params": {"page_size": 48}})", "expected a power of two"},
      {R"({"op": "store_index_k", "params": {"page_size": NaN}})", "page_size: expected"},
      {R"({"op": "store_index_k", "params": {"page_size": []}})", "expected at least one value"},
      {R"({"op": "hisparse_load"})", "hisparse_load needs the parameter top_k"},
      {R"({"op": "hisparse_load", "params": {"top_k": 64, "hot_buffer_size": 32, "item_size_bytes": 8}})",
       "kernels[0]: top_k: expected at most hot_buffer_size"},
      {R"({"op": "stage", "arch": "hopper"})", "kernels[0].arch: arch: expected a target"},
      {R"({"entry": "k"})", "exactly one of the keys op, source and code"},
      {R"({"source": "scale.cu"})", R"(the key "entry" is missing)"},
      {R"({"source": "absent.cu", "entry": "k"})", "kernels[0].source: there is no file"},
      {R"({"source": "scale.cu", "entry": "k<{M}>", "params": {"N": 1}})", "a key of params"},
      {R"({"source": "scale.cu", "entry": "k", "params": {"N": 1}})", "has {N} in it"},
      {"{\"op\": \"stage\",\n\"op\": \"stage\"}", R"(line 2: the key "op" is given twice)"},
      {"\n\n{\"op\" \"stage\"}", "line 3"},
      {",", "line 1"},
      {"7", "kernels[0]: expected an object, got 7"}};
  for (const auto& [items, expected] : cases) {
    EXPECT_THAT(refusal(with_items(items)), AllOf(HasSubstr("m.json: "), HasSubstr(expected)));
  }
  EXPECT_THAT(refusal(" \n"), HasSubstr("empty"));
  EXPECT_THAT(refusal("{}"), HasSubstr(R"(the key "kernels" is missing)"));
  EXPECT_THAT(refusal(with_items("") + '\0' + "more"), HasSubstr("NUL"));
}

TEST_F(Manifests, EachLimitIsNamed) {
  EXPECT_THAT(refusal(with_items("") + std::string(16 << 20, ' ')), HasSubstr("limit of 16.0 MiB"));
  EXPECT_THAT(refusal(std::string(1'000'000, '[')), HasSubstr("limit of 64 levels"));
  const auto grid = [](int side, const std::string& code = "x") {
    return formatted(
        R"({{"code": "{0}", "entry": "k<{{A}}, {{B}}>", "params": {{"A": {1}, "B": {1}}}}})", code,
        numbers_to(side));
  };
  EXPECT_THAT(refusal(with_items(grid(5000))), HasSubstr("limit of 100000 kernels"));
  EXPECT_THAT(refusal(with_items(grid(100, std::string(100'000, 'x')))),
              HasSubstr("256.0 MiB of text"));
  EXPECT_THAT(refusal_of([&] { expand(with_items(grid(200)), "80 86 90"); }),
              HasSubstr("limit of 100000 kernels"));
}

TEST_F(Manifests, ALongListIsWithinTheLimits) {
  EXPECT_THAT(expand(with_items(R"({"code": "x", "entry": "k<{N}>", "params": {"N": )" +
                                numbers_to(10'000) + "}}")),
              SizeIs(10'000));
}

TEST_F(Manifests, AnyMutationIsReadOrRefused) {
  const std::string sample =
      with_items(R"(/* a */ {"op": "store_index_k", "params": {"page_size": [1, 64,]}},
      {"source": "scale.cu", "entry": "k<{N}>", "params": {"N": 4}, "defines": "A={{}}", "arch": 9.0})");
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::minstd_rand random(seed + 1);
    std::string text = sample;
    constexpr std::string_view kBytes = "{}[],:\"\\/*#\n -9eN\xff";
    for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
      text.replace(random() % text.size(), random() % 3, random() % 2,
                   kBytes[random() % kBytes.size()]);
    }
    try {
      expand(text);
    } catch (const Error& error) {
      ASSERT_EQ(error.status(), JITNEY_ERROR_INVALID_ARGUMENT) << seed << ": " << error.what();
    }
  }
}

TEST_F(Manifests, TheLibraryGoesOnAfterAFailureAndStopsWhenAsked) {
  const auto request = [](const std::string& factors) {
    return formatted(R"({{"kernels": {{"code": "{}", "entry": "scale<int, {{N}}>",
                          "params": {{"N": {}}}}}, "arch": 90, "jobs": 1}})",
                     kScaleCode, factors);
  };
  std::vector<std::string> statuses;
  runtime.prewarm(
      request(R"([1, "oops", 2])"), [&](std::size_t done, std::size_t total, auto json) {
        statuses.push_back(
            formatted("{}/{} {}", done, total, parsed(std::string(json))["status"].text()));
        return true;
      });
  EXPECT_THAT(statuses, ElementsAre("1/3 compiled", "2/3 failed", "3/3 compiled"));

  const JsonNode report =
      parsed(runtime.prewarm(request(numbers_to(1000)), [](auto...) { return false; }));
  EXPECT_GT(report["missing"].integer(), 0);
  EXPECT_THAT(cache_files(), SizeIs(std::max<int64_t>(2, 1000 - report["missing"].integer())));
}

}  // namespace
}  // namespace jitney::testing
