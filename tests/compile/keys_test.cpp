// What makes a hit and what makes a miss.
#include <filesystem>

#include <jitney/family.hpp>

#include "runtime/base/format.hpp"
#include "runtime/compile/directives.hpp"
#include "runtime/compile/macros.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> includes_in(const std::string& text) {
  const core::Directives found = core::scan_directives(text);
  std::vector<std::string> names;
  names.reserve(found.includes.size() + 1);
  for (const core::IncludeName& include : found.includes) {
    names.push_back((include.quoted ? "" : "<") + include.name);
  }
  if (found.computed) names.emplace_back("computed");
  return names;
}

TEST(Directives, ALineOfBracketsYieldsOnlyItsLastName) {
  const std::string text = "#define X " + std::string(1000, '<') + "a>";
  EXPECT_THAT(core::scan_directives(text).macro_names, ElementsAre("a"));
}

TEST(Directives, AreFoundHoweverTheyAreWritten) {
  EXPECT_THAT(includes_in("\xEF\xBB\xBF#include<a>\r\n  #  include /* why */ \"b//c\" // no\n"
                          "/* x\n */ #inc\\\r\nlude \"d\"\n%:include \"e\"\n"
                          "#if __has_include( <f> ) && __has_include(\"g\")"),
              ElementsAre("<a", "b//c", "d", "e", "<f", "g"));
}

TEST(Directives, AreNotHiddenByLiteralsThatLookLikeComments) {
  EXPECT_THAT(
      includes_in("auto s = \"\\\"/*\"; int n = 1'000; char c = '\"'; // /*\n#include \"a\"\n"
                  "auto r = R\"x(\" /* )\" )x\";\n#include \"b\"\n#error don't\n#include \"c\""),
      ElementsAre("a", "b", "c"));
}

TEST(Directives, InCommentsAndStringsDoNotCount) {
  EXPECT_THAT(includes_in("// #include A\n/*\n#include B\n*/ R\"(\n#include C\n)\"\n"
                          "#ifdef __has_include\n"),
              IsEmpty());
}

TEST(Directives, ThroughAMacroAreMarked) {
  for (const char* text : {"#include NAME", "#if __has_include(NAME)", "#include_next <a>",
                           "#define HAS(x) __has_include(x)"}) {
    EXPECT_THAT(includes_in(text), ElementsAre("computed")) << text;
  }
}

std::vector<std::string> expansions_in(const std::string& text) {
  const core::Directives found = core::scan_directives(
      "#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n#define PASTE(a, b) a ## b\n"
      "#define JOIN(a, b) PASTE(a, b)\n" +
      text);
  core::Macros macros;
  for (const std::string& definition : found.definitions) macros.define(definition);
  std::vector<std::string> names;
  for (const core::IncludeName& header : macros.headers_named_by(found.operands.at(0))) {
    names.push_back((header.quoted ? "" : "<") + header.name);
  }
  return names;
}

TEST(Macros, ExpandAsThePreprocessorDoesWithEachDefinition) {
  EXPECT_THAT(expansions_in("#include QUOTED(../JOIN(a_, 1)/b.h) // why"),
              ElementsAre("../a_1/b.h"));
  EXPECT_THAT(expansions_in("#define V 1\n#define V /* or */ 2\n#include QUOTED(JOIN(v, V))"),
              ElementsAre("v1", "v2", "vV"));
  EXPECT_THAT(expansions_in("#define V 1\n#include QUOTED(PASTE(v, V))"), ElementsAre("vV"));
  EXPECT_THAT(expansions_in("#define IN(x, ...) <x/a##__VA_ARGS__.h>\n#if __has_include(IN(b))"),
              ElementsAre("<b/a.h"));
  EXPECT_THAT(expansions_in("#define a a/b\n#include QUOTED(a)"), ElementsAre("a", "a/b"));
  EXPECT_THAT(expansions_in("#include QUOTED(JOIN(sm_, __CUDA_ARCH__).h)"), ElementsAre("sm_*.h"));
  EXPECT_THAT(expansions_in("#define ON_900 \"a\"\n#include JOIN(ON_, __CUDA_ARCH__)"),
              ElementsAre("a"));
  EXPECT_THAT(expansions_in("#include _CCCL_TO_STRING(../_CCCL_PP_CAT(a, (b))/c.h)"),
              ElementsAre("../*/c.h"));
  EXPECT_THAT(expansions_in("#define OPEN(\n#include OPEN(TEXT( \""), IsEmpty());
}

TEST(Macros, ThatExpandWithoutEndAreRefused) {
  std::string text = "#define TWICE(x) x x\n#include ";
  for (int i = 0; i < 40; ++i) text += "TWICE(";
  text += 'a' + std::string(40, ')');
  EXPECT_THAT(error_of(JITNEY_ERROR_INVALID_ARGUMENT, [&] { expansions_in(text); }),
              HasSubstr("write its path out"));
}

class Keys : public CacheTest {
 protected:
  /// A kernel in src/, with include paths first/ and second/, whose `preamble` defines VALUE.
  KernelOptions kernel_with(const std::string& preamble) {
    return {.source = scratch.write("tree/src/k.cu",
                                    preamble + "\n__global__ void k(int* x) { *x = VALUE; }"),
            .entry = "k",
            .include_paths = {scratch.path("tree/first"), scratch.path("tree/second")},
            .arch = "sm_90"};
  }

  /// Keeps the size and the modification time of a file that was there.
  void define_value(const std::string& header, int value) {
    const std::string path =
        scratch.write("tree/" + header, core::formatted("#define VALUE {}", value));
    fs::last_write_time(path, fs::file_time_type(std::chrono::hours(-100'000)));
  }

  /// The kernel is compiled again, and then it has the code of one with that plain value.
  void expect_miss(const KernelOptions& options, int value) {
    const Kernel kernel(runtime, options);
    EXPECT_EQ(parsed(kernel.info())["status"].text(), "compiled");
    EXPECT_EQ(parsed(runtime.statistics())["compiled"].integer(), ++compiles);
    const std::string_view cubin(reinterpret_cast<const char*>(kernel.cubin().data()),
                                 kernel.cubin().size());
    EXPECT_NE(cubin.find(std::string_view(reinterpret_cast<const char*>(&value), sizeof value)),
              std::string_view::npos);
    EXPECT_EQ(status_of(open({.toolkit_include = toolkit.c_str()}), options), "cached");
  }

  static constexpr int kFirst = 0x1234567;
  static constexpr int kSecond = 0x2345678;
  Runtime runtime = open();  // one for all, so that the memory cache is tested too
  std::string toolkit;
  int compiles = 0;
};

TEST_F(Keys, ANestedHeaderCountsByContent) {
  scratch.write("tree/second/lib/outer.h", "#include \"inner.h\"");
  const KernelOptions kernel = kernel_with("#include <lib/outer.h>");
  define_value("second/lib/inner.h", kFirst);
  expect_miss(kernel, kFirst);
  define_value("second/lib/inner.h", kSecond);
  expect_miss(kernel, kSecond);
  define_value("src/inner.h", 1);  // which outer.h does not see
  EXPECT_EQ(fresh_status(kernel), "cached");
}

TEST_F(Keys, ANewHeaderThatShadowsAnotherIsAMiss) {
  const KernelOptions kernel = kernel_with("#include \"value.h\"");
  int value = kFirst;
  for (const char* header : {"second/value.h", "first/value.h", "src/value.h"}) {
    define_value(header, ++value);
    expect_miss(kernel, value);
  }
}

TEST_F(Keys, AnAbsentHeaderCountsToo) {
  const KernelOptions kernel = kernel_with(
      "#if __has_include(<extra.h>)\n#define VALUE 0x2345678\n#else\n#define VALUE "
      "0x1234567\n#endif");
  expect_miss(kernel, kFirst);
  scratch.write("tree/first/extra.h", "");
  expect_miss(kernel, kSecond);
}

TEST_F(Keys, AHeaderReachedThroughAMacroCounts) {
  const KernelOptions built_up =
      kernel_with("#define TEXT(x) #x\n#define NAME(x) TEXT(tuned/x.h)\n#include NAME(small)");
  for (const int value : {kFirst, kSecond}) {
    define_value("second/tuned/small.h", value);
    expect_miss(built_up, value);
  }
  KernelOptions outside = kernel_with("#include NAME");
  outside.defines = {"NAME=\"../other/table.txt\""};
  for (const int value : {kFirst, kSecond}) {
    define_value("other/table.txt", value);
    expect_miss(outside, value);
  }
}

TEST_F(Keys, AHeaderThatAMacroNamesCountsWhereverItIs) {
  const std::string quoting = "#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n";
  scratch.write("tree/first/next", "#include_next <next>");
  const std::pair<std::string, const char*> cases[] = {
      {"#define NAME ../a/value.txt\n#include QUOTED(NAME)", "a/value.txt"},
      {"#define SAME(x) x\n#include SAME(\"../b/value.h\")", "b/value.h"},
      {"#define FOLDER ../c\n#include QUOTED(FOLDER/value.h)", "c/value.h"},
      {"#include QUOTED(.hidden/value.h)", "second/.hidden/value.h"},
      {"#include <next>", "second/next"}};
  for (const auto& [preamble, header] : cases) {
    SCOPED_TRACE(preamble);
    const KernelOptions kernel = kernel_with(quoting + preamble);
    for (const int value : {kFirst, kSecond}) {
      define_value(header, value);
      expect_miss(kernel, value);
    }
  }
}

constexpr const char* kPasting =
    "#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n"
    "#define PASTE(a, b) a##b\n#define JOIN(a, b) PASTE(a, b)\n";

TEST_F(Keys, AHeaderWhosePathIsPastedCounts) {
  scratch.write("tree/outer_1/outer.h", "#include QUOTED(../JOIN(inner_, 1)/value.h)");
  const std::pair<const char*, const char*> cases[] = {
      {"#include QUOTED(../JOIN(tuned_, 1)/value.h)", "tuned_1/value.h"},
      {"#include QUOTED(JOIN(table_, 1).txt)", "second/table_1.txt"},
      {"#include QUOTED(../JOIN(sm_, __CUDA_ARCH__)/value.h)", "sm_900/value.h"},
      {"#include QUOTED(../JOIN(outer_, 1)/outer.h)", "inner_1/value.h"}};
  for (const auto& [preamble, header] : cases) {
    SCOPED_TRACE(preamble);
    const KernelOptions kernel = kernel_with(std::string(kPasting) + preamble);
    for (const int value : {kFirst, kSecond}) {
      define_value(header, value);
      expect_miss(kernel, value);
    }
  }
}

TEST_F(Keys, AHeaderThatAFamilysValueNamesCounts) {
  KernelOptions options =
      kernel_with(std::string(kPasting) + "#include QUOTED(../JOIN(tuned_, N)/value.h)");
  options.defines = {"N={n}"};
  for (const int value : {kFirst, kSecond}) {
    define_value("tuned_7/value.h", value);
    EXPECT_EQ(parsed(KernelFamily(runtime, options)(7).info())["status"].text(), "compiled");
  }
  options.defines = {"N=7"};
  EXPECT_EQ(fresh_status(options), "cached");
}

TEST_F(Keys, ALibraryBesideTheToolkitCountsIfAMacroNamesIt) {
  scratch.write("tree/usr/cuda_runtime_api.h", "#define CUDART_VERSION 13000");
  toolkit = scratch.path("tree/usr");
  runtime = open({.toolkit_include = toolkit.c_str()});
  const KernelOptions kernel = kernel_with("#define NAME <library/value.h>\n#include NAME");
  for (const int value : {kFirst, kSecond}) {
    define_value("usr/library/value.h", value);
    expect_miss(kernel, value);
  }
}

TEST_F(Keys, AFolderInAStringOrACommentDoesNotCount) {
  define_value("src/value.h", kFirst);
  const KernelOptions kernel = kernel_with(
      "#define LOGS \"../logs\" // or ../logs\n#define NAME \"value.h\"\n#include NAME");
  expect_miss(kernel, kFirst);
  define_value("logs/other.h", kSecond);
  EXPECT_EQ(fresh_status(kernel), "cached");
}

TEST_F(Keys, AHeaderThatOnlyTheToolkitIncludesCounts) {
  scratch.write("toolkit/cuda_value.h", "#include <stdint.h>");
  toolkit = scratch.path("toolkit");
  runtime = open({.toolkit_include = toolkit.c_str()});
  const KernelOptions kernel = kernel_with("#include <cuda_value.h>");
  for (const int value : {kFirst, kSecond}) {
    define_value("first/stdint.h", value);
    expect_miss(kernel, value);
  }
}

TEST_F(Keys, AnotherLibraryInTheToolkitsFolderCountsByContent) {
  scratch.write("tree/usr/cuda_runtime_api.h", "#define CUDART_VERSION 13000");
  scratch.write("tree/usr/library/all.h", "#include \"device_value.h\"");
  toolkit = scratch.path("tree/usr");
  KernelOptions kernel = kernel_with("#include <library/all.h>");
  kernel.include_paths = {toolkit};
  runtime = open({.toolkit_include = toolkit.c_str()});
  for (const int value : {kFirst, kSecond}) {
    define_value("usr/library/device_value.h", value);
    expect_miss(kernel, value);
  }
  const Kernel latest(runtime, kernel);
  fs::remove_all(toolkit);
  EXPECT_TRUE(std::ranges::equal(Kernel(open({.strict = JITNEY_SWITCH_ON}), kernel).cubin(),
                                 latest.cubin()));
}

TEST_F(Keys, AFolderWithAStandInForACudaHeaderIsStillTheUsers) {
  scratch.write("tree/first/cuda_runtime_api.h", "#pragma once");
  define_value("first/value.h", kFirst);
  expect_miss(kernel_with("#include <value.h>"), kFirst);
}

TEST_F(Keys, DefinesOptionsHeadersAndTargetsCount) {
  KernelOptions kernel = kernel_with("#include \"memory.h\"");
  kernel.headers = {{"memory.h", "#include \"other.h\""}};
  define_value("first/other.h", kFirst);
  expect_miss(kernel, kFirst);
  kernel.headers["other.h"] = "#define VALUE CHOSEN";
  kernel.defines = {"CHOSEN=0x2345678"};
  expect_miss(kernel, kSecond);
  kernel.defines = {"CHOSEN=0x1234567"};
  expect_miss(kernel, kFirst);
  kernel.options = {"--std=c++17"};
  expect_miss(kernel, kFirst);
  kernel.arch = "8.0";
  expect_miss(kernel, kFirst);
}

TEST_F(Keys, SpacingInTheEntryAndTheSourcesNameDoNotCount) {
  fresh_status(scale_kernel());
  const std::string file = scratch.write("any.cu", kScaleCode);
  for (const char* entry : {"scale<float,4>", " scale < float ,\n\t4 >\n"}) {
    EXPECT_EQ(fresh_status({.source = file, .entry = entry, .arch = "sm_90"}), "cached");
  }
  for (const auto& [valid, invalid] : {std::pair{"scale<long long, 4>", "scale<longlong, 4>"},
                                       {"scale<int, - -4>", "scale<int, --4>"}}) {
    fresh_status({.source = file, .entry = valid, .arch = "sm_90"});
    error_of(JITNEY_ERROR_COMPILE,
             [&] { fresh_status({.source = file, .entry = invalid, .arch = "sm_90"}); });
  }
}

TEST_F(Keys, TheWorkingDirectoryIsNeverSearched) {
  define_value("value.h", kFirst);
  Child child([&] {
    fs::current_path(scratch.path("tree"));
    for (const char* code : {"#include \"value.h\"", "#include \"memory.h\""}) {
      const Kernel kernel(runtime, {.code = code + std::string("\n__global__ void k() {}"),
                                    .entry = "k",
                                    .headers = {{"memory.h", "#include \"value.h\""}},
                                    .arch = "sm_90"});
      if (jitney_kernel_wait(kernel.get()) != JITNEY_ERROR_COMPILE) return 1;
    }
    return 0;
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(Keys, TheCacheAndTheSourcesMayMove) {
  define_value("second/value.h", kFirst);
  scratch.write("tree/src/loop.h", "#pragma once\n#include \"../src/loop.h\"\n#include VALUE_H");
  KernelOptions kernel = kernel_with("#define VALUE_H <value.h>\n#include \"loop.h\"");
  expect_miss(kernel, kFirst);

  fs::rename(scratch.path("tree"), scratch.path("moved"));
  fs::rename(cache_dir, scratch.path("moved cache"));
  cache_dir = scratch.path("moved cache");
  kernel.source = scratch.path("moved/src/k.cu");
  kernel.include_paths = {scratch.path("moved/first/")};
  kernel.options = {"-I", scratch.path("moved/second")};
  EXPECT_EQ(fresh_status(kernel), "cached");
}

TEST_F(Keys, TheToolkitCountsByVersionAndOnlyIfItIsUsed) {
  toolkit = scratch.path("tree/toolkit");
  define_value("toolkit/cuda_value.h", kFirst);
  KernelOptions user = kernel_with("#include <cuda_value.h>");
  user.include_paths = {toolkit};  // as people pass it to other compilers
  const auto statuses = [&](const char* version) {
    scratch.write("tree/toolkit/cuda_runtime_api.h",
                  std::string("#define CUDART_VERSION  ") + version);
    const Runtime with_toolkit = open({.toolkit_include = toolkit.c_str()});
    return std::vector{status_of(with_toolkit, user), status_of(with_toolkit, scale_kernel())};
  };
  EXPECT_THAT(statuses("13000"), ElementsAre("compiled", "compiled"));
  EXPECT_THAT(statuses("13000"), ElementsAre("cached", "cached"));
  EXPECT_THAT(statuses("13010"), ElementsAre("compiled", "cached"));
  fs::remove_all(toolkit);
  EXPECT_EQ(status_of(open({.toolkit_include = "none"}), user), "cached");
  EXPECT_EQ(status_of(open({.nvrtc_path = "none", .toolkit_include = "none"}), user), "cached");
  user.arch = "sm_80";
  EXPECT_THAT(
      error_of(JITNEY_ERROR_COMPILE, [&] { status_of(open({.toolkit_include = "none"}), user); }),
      HasSubstr("JITNEY_TOOLKIT_INCLUDE"));
}

}  // namespace
}  // namespace jitney::testing
