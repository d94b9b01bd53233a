// Device code that was written for nvcc, under NVRTC.
#include "runtime/compile/additions.hpp"

#include "tests/compile/sources_fixture.hpp"

namespace jitney::testing {
namespace {

using ::testing::Not;

class Additions : public SourcesTest {
 protected:
  core::Artifact compile(const std::string& code) {
    scratch.write("k.cu", code);
    return obtain(
        spec_of(R"({"source": "k.cu", "entry": "k", "include_paths": "lib", "arch": 90})"));
  }

  int64_t passes_over(const std::string& code) {
    compile("__global__ void k() {}");  // which warms NVRTC up
    const int64_t before = core::Nvrtc::passes();
    compile(code + "\n__global__ void k() {}");
    return core::Nvrtc::passes() - before;
  }

  std::string error_in(const std::string& code) {
    return error_of(JITNEY_ERROR_COMPILE, [&] { compile(code + "\n__global__ void k() {}"); });
  }
};

TEST_F(Additions, GiveTheStandardHeadersAndWhatNeedsNone) {
  const std::string code = R"(
    #include <cuda.h>
    #include <cuda_runtime.h>
    #include <cfloat>
    #include <cmath>
    #include <cstddef>
    #include <cstdint>
    #include <limits>
    #include <stdio.h>
    #include <type_traits>
    enum Category { FP_NAN, FP_ZERO };
    struct Pair { char a; std::uint64_t b; };
    constexpr uint twice(uint n) { return 2 * n; }
    static_assert(offsetof(Pair, b) == twice(4) && sizeof(CUtensorMap) == 128);
    static_assert(INFINITY > FLT_MAX && INFINITY == std::numeric_limits<float>::infinity());
    static_assert(FLT_MAX == std::numeric_limits<float>::max() &&
                  DBL_EPSILON == std::numeric_limits<double>::epsilon());
    static_assert(std::is_same_v<decltype(std::sqrt(1.f) + std::abs(1.f) + NAN), float>);
    static_assert(std::is_same_v<decltype(log2(8) * std::fmax(1.f, 2.0)), double>);
    static_assert(std::max({1, 3, 2}) == 3 && std::min(4, 5) == 4 && std::clamp(9, 1, 6) == 6);
    static_assert(M_PI > 3.141592653 && M_PI < 3.141592654 && sizeof(__int128) == 16);
    __global__ void k() { cudaGridDependencySynchronize(); })";
  EXPECT_TRUE(compile(code).compiled);
  runtime = new_runtime();
  EXPECT_FALSE(compile(code).compiled);
  runtime = new_runtime({.nvrtc_path = "none", .toolkit_include = "none"});
  EXPECT_FALSE(compile(code).compiled);
}

TEST_F(Additions, FillStdEvenForASourceThatIncludesNoStandardHeader) {
  EXPECT_TRUE(compile(R"(
    #include <cuda/std/type_traits>
    static_assert(std::is_void_v<std::void_t<int>> && std::max(1, 2) == 2);
    __global__ void k(float* x) { *x = std::exp(*x); })")
                  .compiled);
}

TEST_F(Additions, MixIntegersAsNvccDoes) {
  EXPECT_TRUE(holds(compile(R"(
    #include <cinttypes>
    static_assert(sizeof PRId64 == sizeof "lld" && sizeof(ssize_t) == 8);
    static_assert(std::min(int64_t{-3}, 1L) == -3 && std::max(size_t{1}, uint64_t{2}) == 2);
    static_assert(std::is_same_v<decltype(min(int64_t{}, 1) + max(1L, int64_t{})), int64_t>);
    static_assert(std::is_same_v<decltype(max(uint64_t{}, size_t{})), uint64_t>);
    __global__ void k(int64_t* x) { *x = min(INT64_MAX, 0x1234567); })"),
                    kFirst));
}

TEST_F(Additions, GiveTheTraitsAndLimitsThatOtherHeadersBringUnderNvcc) {
  EXPECT_TRUE(compile(R"(
    static_assert(LLONG_MAX == ~0ULL >> 1 && LONG_MIN == -LLONG_MAX - 1);
    static_assert(SHRT_MAX == (1 << 15) - 1 && UCHAR_MAX == (1 << 8) - 1);
    #include <cmath>
    static_assert(std::is_same<decltype(std::sqrt(1.f)), float>::value);
    __global__ void k(float* x) { *x = std::exp(*x); })")
                  .compiled);
}

TEST_F(Additions, GiveWayToWhatTheSourceHas) {
  define_value("math.h", kFirst);
  EXPECT_TRUE(holds(compile(R"(
    #include <math.h>
    #include "math.h"
    constexpr int M_PI = 3;
    typedef unsigned long uint64_t;
    namespace std { template <class T> constexpr const T& max(const T& a, const T&) { return a; } }
    #define M_E 2
    static_assert(M_PI + M_E == 5 && sizeof(uint) == 4);
    __device__ int cudaGridDependencySynchronize() { return VALUE; }
    __global__ void k(int* x) { *x = cudaGridDependencySynchronize(); })"),
                    kFirst));
}

TEST_F(Additions, AreNotThereForASourceThatCompilesWithout) {
  EXPECT_TRUE(holds(compile(R"(
    #if defined(M_PI) || __has_include(<cstdint>)
    __global__ void k(int* x) { *x = 0x2345678; }
    #else
    __global__ void k(int* x) { *x = 0x1234567; }
    #endif)"),
                    kFirst));
}

TEST_F(Additions, TakeOnePassOverASourceThatIncludesAStandardHeader) {
  scratch.write("lib/guarded.h", "#ifndef GUARDED\n#define GUARDED\n#include <cmath>\n#endif\n");
  scratch.write("lib/deep/outer.h", "#pragma once\n#include \"inner.h\"");
  scratch.write("lib/deep/inner.h", "#include \"../deep/outer.h\"\n#include <stdio.h>");
  for (const char* code : {"#include <cstdint>\nstd::uint8_t x;", "#include <guarded.h>",
                           "#if 0\n#else\n#endif\n#include <deep/outer.h>", "#include <cuda.h>"}) {
    EXPECT_EQ(passes_over(code), 1) << code;
  }
  EXPECT_EQ(passes_over("#ifdef __CUDACC_RTC__\n#include <cmath>\n#endif"), 2);
}

TEST_F(Additions, AreNotThereForAStandardHeaderThatIsSkippedOrSupplied) {
  scratch.write("lib/cfloat", "");
  scratch.write("lib/host.h", "#include <cmath>");
  for (const std::string code :
       {"#ifndef __CUDACC_RTC__\n#define ON_HOST\n#include <cmath>\n#endif",
        "#ifndef GUARD\n#define GUARD\n#else\n#include <cmath>\n#endif",
        "#if 0\n#ifndef GUARD\n#define GUARD\n#endif\n#include <host.h>\n#endif",
        "/*\n#include <cmath>\n*/", "#include <cfloat>", "#include <cuda_fp16.h>"}) {
    EXPECT_EQ(passes_over(code + "\n#ifdef M_PI\n#error\n#endif"), 1) << code;
  }
}

TEST_F(Additions, GiveWayToASourceThatSwitchesAHeaderOffByItsGuard) {
  scratch.write("lib/host.h", "#ifndef HOST_H\n#define HOST_H\n#include <cmath>\n#endif\n");
  EXPECT_EQ(passes_over("#define HOST_H\n#include <host.h>\n#ifdef M_PI\n#error\n#endif"), 2);
}

TEST_F(Additions, LetAHeaderStartWithAByteOrderMark) {
  scratch.write("lib/marked/outer.h",
                "\xEF\xBB\xBF#pragma once\n#include \"inner.h\"\nstruct S {};");
  for (const int value : {kFirst, kSecond}) {
    scratch.write("lib/marked/inner.h", core::formatted("\xEF\xBB\xBF#define VALUE {}", value));
    EXPECT_TRUE(holds(compile("#include <marked/outer.h>\n#include \"lib/marked/outer.h\"\n"
                              "__global__ void k(int* x) { *x = VALUE; }"),
                      value));
  }
}

TEST_F(Additions, NameAByteOrderMarkThatTheyCannotHide) {
  scratch.write("a/a.h", "#include \"config.h\"");
  scratch.write("config.h", "");
  const std::string marked = scratch.write("a/config.h", "\xEF\xBB\xBF#define A 1\n");
  EXPECT_THAT(error_in("#include \"config.h\"\n#include \"a/a.h\""),
              HasSubstr(marked + " starts with a byte-order mark"));
}

TEST_F(Additions, LeaveHostCodeToNvcc) {
  const auto suggests_nvcc = HasSubstr("compiler=\"nvcc\"");
  EXPECT_THAT(error_in("#include <vector>"), AllOf(HasSubstr("\"vector\""), suggests_nvcc));
  EXPECT_THAT(error_in("__global__ void j() {}\nvoid run() { j<<<1, 1>>>(); }"), suggests_nvcc);
  EXPECT_THAT(error_in("__host__ void run() {}"), suggests_nvcc);
  EXPECT_THAT(error_in("#include \"misspelt.h\""), Not(suggests_nvcc));
  EXPECT_THAT(error_in("#include <cstdio>\nuint f() { return oops; }"),
              AllOf(HasSubstr("\"oops\""), Not(HasSubstr("\"uint\"")), Not(suggests_nvcc)));
}

TEST_F(Additions, AndTheDoctorNameThePackageOfAMissingHeader) {
  scratch.write("toolkit/cuda_fp16.h", "");
  const std::string toolkit = scratch.path("toolkit");
  runtime = new_runtime({.toolkit_include = toolkit.c_str()});
  const auto names_both =
      ::testing::ContainsRegex("pip install nvidia-cuda-(crt|nvcc-cu12) nvidia-cuda-cccl");
  EXPECT_THAT(error_in("#include <cstdint>"), AllOf(names_both, Not(HasSubstr("compiler="))));
  EXPECT_THAT(open({.toolkit_include = toolkit.c_str()}).diagnose(), names_both);
}

}  // namespace
}  // namespace jitney::testing
