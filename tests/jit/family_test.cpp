// Families of kernels, which need no GPU until a launch.
#include <fstream>
#include <thread>

#include <jitney/family.hpp>

#include "runtime/base/format.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

class Families : public CacheTest {
 protected:
  static KernelOptions scales() {
    return {.code = kScaleCode, .entry = "scale<{T}, { N }>", .arch = "sm_90"};
  }

  static std::string field_of(const Kernel& kernel, const std::string& key) {
    return parsed(kernel.info())[key].text();
  }
};

TEST_F(Families, EqualValuesFindTheSameKernelOnAnyThread) {
  const Runtime runtime = open();
  const KernelFamily family(runtime, scales());
  EXPECT_THAT(family.parameters(), ElementsAre(std::string("T"), std::string("N")));
  std::array<jitney_kernel*, 4> found{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (jitney_kernel*& kernel : found) {
      threads.emplace_back([&] { kernel = family(std::string("unsigned int"), 3).get(); });
    }
  }
  EXPECT_THAT(found, ::testing::Each(family("unsigned int", 3L).get()));
  EXPECT_EQ(field_of(family("unsigned int", 3), "name"), "scale<unsigned int, 3>");
  EXPECT_EQ(field_of(family("float", -3), "name"), "scale<float, -3>");
  EXPECT_EQ(parsed(runtime.statistics())["compiled"].integer(), 2);
}

TEST_F(Families, AManifestsParamsPrewarmTheSameKernels) {
  const char* code = "template <bool> __global__ void k() { constexpr int a[] = LIST; }";
  open().prewarm(core::formatted(R"({{"arch": "90", "kernels": {{"code": "{}", {}}}}})", code,
                                 R"("entry": "k<{B}>", "defines": "LIST={{{N}}}",
                                    "params": {"B": true, "N": 5})"));
  const KernelFamily family(
      open({.strict = JITNEY_SWITCH_ON}),
      {.code = code, .entry = "k<{B}>", .defines = {"LIST={{{N}}}"}, .arch = "90"});
  EXPECT_EQ(field_of(family(true, 5), "status"), "cached");
  EXPECT_FAILS(JITNEY_ERROR_NOT_CACHED, "k<true>", family(true, 6).wait());
}

TEST_F(Families, HeadersAreReadOnceAndANewFamilySeesTheirChange) {
  const std::string header = scratch.path("factor.h");
  std::ofstream(header) << "constexpr int kFactor = 2;";
  const KernelOptions options{
      .code =
          "#include <factor.h>\ntemplate <int N> __global__ void k(int* x) { *x = N * kFactor; }",
      .entry = "k<{N}>",
      .include_paths = {scratch.path("")},
      .arch = "90"};
  KernelFamily(open(), options)(1).wait();
  const KernelFamily before(open(), options);
  std::ofstream(header) << "constexpr int kFactor = 3;";
  EXPECT_EQ(field_of(before(1), "status"), "cached");
  EXPECT_FAILS(JITNEY_ERROR_COMPILE, "a header changed: make a new family", before(2).wait());
  EXPECT_EQ(field_of(KernelFamily(open(), options)(1), "status"), "compiled");
}

TEST_F(Families, AKernelThatFailedOnAFullDiskRecovers) {
  KernelOptions options = scales();
  options.code.insert(0, "#include <cstdint>\n");  // which takes temporary files
  const Runtime runtime = open();
  const KernelFamily family(runtime, options);
  {
    const FullDisk full;
    for (int attempt = 0; attempt < 2; ++attempt)
      EXPECT_FAILS(JITNEY_ERROR_IO, "File too large", family("std::int32_t", 2).wait());
  }
  EXPECT_EQ(field_of(family("std::int32_t", 2), "status"), "compiled");
  EXPECT_EQ(parsed(runtime.statistics())["failed"].integer(), 1);
}

TEST_F(Families, AMissInStrictModeEndsWithAPrewarm) {
  const KernelFamily family(open({.strict = JITNEY_SWITCH_ON}), scales());
  EXPECT_FAILS(JITNEY_ERROR_NOT_CACHED, "strict", family("float", 4).wait());
  fresh_status(scale_kernel(4));
  EXPECT_EQ(field_of(family("float", 4), "status"), "cached");
}

TEST_F(Families, AnErrorInTheSourceIsNotCompiledAgain) {
  const KernelFamily family(open(), scales());
  EXPECT_FAILS(JITNEY_ERROR_COMPILE, "absent", family("absent", 4).wait());
  const int64_t passes = core::Nvrtc::passes();
  EXPECT_FAILS(JITNEY_ERROR_COMPILE, "absent", family("absent", 4).wait());
  EXPECT_EQ(core::Nvrtc::passes(), passes);
}

TEST_F(Families, SiblingsAreFilledInTooAndKeepTheNamesOfTheirPatterns) {
  KernelOptions options = scales();
  options.siblings = {"scale<{U}, {N}>"};
  const Kernel kernel = KernelFamily(open(), options)("float", 2, "int");
  EXPECT_EQ(field_of(kernel.sibling("scale<{U}, {N}>"), "name"), "scale<int, 2>");
}

TEST_F(Families, OnlyIntegersAndNamesBecomeCode) {
  const Runtime runtime = open();
  const KernelFamily family(runtime, scales());
  for (const std::string& text : std::vector<std::string>{"float, 1>; int x<int",
                                                          "f()",
                                                          "a<b>",
                                                          "int*",
                                                          "a:b",
                                                          "a::",
                                                          "a  b",
                                                          "a\nb",
                                                          "1",
                                                          "",
                                                          " a",
                                                          "{N}",
                                                          "$X",
                                                          "é",
                                                          "a//",
                                                          "n xor_eq m",
                                                          "new int",
                                                          "long  long",
                                                          "::long long",
                                                          std::string(257, 'a')}) {
    EXPECT_REFUSED("T: expected an integer, or a name", family(text, 1));
  }
  EXPECT_REFUSED("expected 2 for the parameters (T, N), got 1", family(1));
  EXPECT_REFUSED("below 2^63", family("float", UINT64_MAX));
  EXPECT_EQ(parsed(runtime.statistics())["failed"].integer(), 0);

  for (const char* entry : {"k<{N>", "k<{}>", "k<{1}>", "k<{N + 1}>"}) {
    EXPECT_REFUSED("entry: expected a parameter's name",
                   KernelFamily(runtime, {.code = kScaleCode, .entry = entry, .arch = "90"}));
  }
  EXPECT_REFUSED("expected code or a source", KernelFamily(runtime, {.op = "stage", .arch = "90"}));
}

}  // namespace
}  // namespace jitney::testing
