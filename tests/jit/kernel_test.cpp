// Runtimes and users' kernels, as far as they need no driver.
#include <filesystem>

#include "runtime/os/file.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

using Kernels = CacheTest;
using Settings = CacheTest;

TEST_F(Kernels, ACompileErrorHoldsTheLogAndIsNotCached) {
  const KernelOptions broken{
      .code = "__global__ void k() {\n  oops;\n}", .entry = "k", .arch = "90"};
  const Runtime runtime = open();
  const Kernel kernel(runtime, broken);
  for (int call = 0; call < 2; ++call) {
    EXPECT_THAT(error_of(JITNEY_ERROR_COMPILE, [&] { kernel.wait(); }),
                HasSubstr("kernel.cu(2): error: identifier \"oops\" is undefined"));
  }
  EXPECT_TRUE(kernel.poll());
  EXPECT_EQ(parsed(runtime.statistics())["failed"].integer(), 1);
  EXPECT_THAT(parsed(runtime.recording())["kernels"].items(), IsEmpty());
  EXPECT_THAT(cache_files(""), IsEmpty());
}

TEST_F(Kernels, TheEntryMustBeAKernel) {
  for (const char* entry : {"absent", "helper", "&variable", "declared"}) {
    const KernelOptions options{
        .code = "__device__ void helper() {} __device__ int variable; __global__ void declared();",
        .entry = entry,
        .arch = "90"};
    EXPECT_THAT(error_of(JITNEY_ERROR_COMPILE, [&] { fresh_status(options); }), HasSubstr(entry));
  }
}

TEST_F(Kernels, TheLogComesBackFromTheCacheToo) {
  const KernelOptions options{.source = scratch.write("k.cu",
                                                      "\xEF\xBB\xBF"
                                                      "extern \"C\" __global__ void k() {\r\n"
                                                      "  int idle;\r\n}"),
                              .entry = "k",
                              .arch = "sm_90a"};
  fresh_status(options);
  const Kernel kernel(open(), options);
  EXPECT_TRUE(kernel.poll());
  const JsonNode info = parsed(kernel.info());
  EXPECT_EQ(info["status"].text(), "cached");
  EXPECT_EQ(info["symbol"].text(), "k");
  EXPECT_EQ(info["arch"].text(), "sm_90a");
  EXPECT_THAT(info["log"].text(), HasSubstr("variable \"idle\" was declared but never referenced"));
}

TEST_F(Kernels, TheToolkitsHeadersAreFoundWithoutHelp) {
  EXPECT_EQ(fresh_status({.code = "#include <cuda_fp8.h>\n#include <cuda/std/type_traits>\n"
                                  "__global__ void k(__nv_fp8_e4m3* to, __half* from) {\n"
                                  "  static_assert(cuda::std::is_class_v<__half>);\n"
                                  "  *to = __nv_fp8_e4m3(*from);\n}",
                          .entry = "k",
                          .arch = "sm_90"}),
            "compiled");
}

TEST_F(Kernels, BadOptionsAreRefusedByName) {
  const std::pair<KernelOptions, const char*> cases[] = {
      {{.entry = "k", .arch = "90"}, "exactly one of code, source and op, got 0"},
      {{.code = "x", .source = "x.cu", .entry = "k"}, "exactly one of code, source and op, got 2"},
      {{.code = "x", .arch = "90"}, "entry: expected"},
      {{.source = "/absent/k.cu", .entry = "k", .arch = "90"}, "cannot open /absent/k.cu"},
      {{.source = scratch.root(), .entry = "k", .arch = "90"}, "Is a directory"},
      {{.code = "x", .entry = "k", .arch = "compute_90"}, "arch: expected a target such as"},
      {{.code = "x", .entry = "k", .arch = "80;90"}, "arch: expected one target"},
      {{.code = "x", .entry = "k", .options = {"-arch=sm_80"}}, "give the target as arch"},
      {{.code = "x", .entry = "k", .options = {"--pch"}}, "stale code"},
      {{.code = "x", .entry = "k", .options = {"-rdc=true"}}, "no cubin that can be loaded"},
      {{.code = "x", .entry = "k", .options = {"-I"}}, "expected a folder after -I"},
      {{.code = "x", .entry = "k", .headers = {{"a\"b", ""}}}, "headers: expected a name"},
      {{.code = "x", .entry = "k", .device = kHost}, "device: expected"},
      {{.entry = "k", .op = "stage"}, "op: expected no entry"},
      {{.op = "stag"}, "stage"},
      {{.op = "store_index_k", .op_params = R"({"page_size": 3})"}, "page_size: expected a power"}};
  for (const auto& test : cases) {
    EXPECT_THAT(refusal_of([&] { Kernel(open(), test.first); }), HasSubstr(test.second));
  }
}

TEST_F(Kernels, AKernelOutlivesItsRuntimeAndLogsNoMore) {
  const std::string not_a_folder = scratch.write("file", "");
  std::optional<Runtime> runtime = open({.cache_dir = not_a_folder.c_str()});
  const Kernel kernel(*runtime, scale_kernel());
  runtime.reset();
  warnings.clear();
  EXPECT_EQ(parsed(kernel.info())["status"].text(), "compiled");
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Kernels, WithoutNvrtcOrInStrictModeAMissSaysWhatToPrewarm) {
  fresh_status(scale_kernel(1));
  int factor = 1;
  for (const jitney_runtime_options& options : {jitney_runtime_options{.nvrtc_path = "none"},
                                                {.nvrtc_path = "/absent/libnvrtc.so"},
                                                {.strict = JITNEY_SWITCH_ON}}) {
    const Runtime runtime = open(options);
    EXPECT_EQ(status_of(runtime, scale_kernel(1)), "cached");
    const KernelOptions unseen = scale_kernel(++factor);
    const std::string message =
        error_of(JITNEY_ERROR_NOT_CACHED, [&] { status_of(runtime, unseen); });
    ASSERT_THAT(message, HasSubstr("jitney prewarm MANIFEST --arch sm_90"));
    open().prewarm(message.substr(message.find("{\"kernels\"")));
    EXPECT_EQ(status_of(runtime, unseen), "cached");
  }
}

TEST_F(Kernels, ARecordingPrewarmsAllThatWasUsed) {
  scratch.write("app/include/factor.h", "struct Factor { int value; };");
  const std::vector<KernelOptions> used{
      scale_kernel(),
      {.source = scratch.write("app/k.cu",
                               "#include <factor.h>\n#include \"memory.h\"\n"
                               "template <Factor F> __global__ void k(int* x) { BODY }"),
       .entry = "k<Factor{2}>",
       .defines = {"BODY={ *x = F.value * kOther; }"},
       .options = {"--use_fast_math"},
       .include_paths = {scratch.path("app/include")},
       .headers = {{"memory.h", "constexpr int kOther = 3;"}},
       .arch = "sm_80"},
      {.op = "stage", .arch = "sm_90"}};
  const std::string path = scratch.path("app/used.json");
  const Runtime serving = open({.record_path = path.c_str(), .strict = JITNEY_SWITCH_ON});
  for (const KernelOptions& kernel : used) {
    error_of(JITNEY_ERROR_NOT_CACHED, [&] { status_of(serving, kernel); });
  }
  EXPECT_THAT(contents_of(path), HasSubstr(R"("source":"k.cu")"));

  EXPECT_EQ(parsed(open().prewarm(R"({"manifests": ")" + path + "\"}"))["compiled"].integer(), 3);
  EXPECT_EQ(parsed(open().prewarm(serving.recording()))["cached"].integer(), 3);
  for (const KernelOptions& kernel : used) EXPECT_EQ(status_of(serving, kernel), "cached");
}

TEST_F(Kernels, ARecordingNeverOverwritesAnotherKindOfFile) {
  const std::string path = scratch.write("config.json", R"({"index_topk": 64})");
  status_of(open({.record_path = path.c_str()}), scale_kernel());
  EXPECT_EQ(contents_of(path), R"({"index_topk": 64})");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("not being recorded")));
}

TEST_F(Kernels, ARecordingHoldsEachLongTextOnce) {
  const std::string path = scratch.path("used.json");
  const Runtime serving = open({.record_path = path.c_str(), .strict = JITNEY_SWITCH_ON});
  constexpr std::size_t kBytes = 10'000;
  std::vector<KernelOptions> used{scale_kernel(1), scale_kernel(2), scale_kernel(3)};
  for (KernelOptions& kernel : used) {
    kernel.code.append(kBytes, ' ');
    kernel.headers = {{"long.h", std::string(kBytes, '\t')}};
    error_of(JITNEY_ERROR_NOT_CACHED, [&] { status_of(serving, kernel); });
  }
  for (const std::string& recording : {contents_of(path), serving.recording()}) {
    EXPECT_LT(recording.size(), 4 * kBytes);
    open().prewarm(recording);
    for (const KernelOptions& kernel : used) EXPECT_EQ(status_of(serving, kernel), "cached");
    EXPECT_THAT(cache_files(), SizeIs(3));

    const std::string last = parsed(recording)["kernels"].items().at(2).dump();
    EXPECT_REFUSED("a text that no item of this list has",
                   open().prewarm("{\"kernels\": " + last + '}'));
  }
}

TEST_F(Kernels, ARecordingThatIsFullFailsItsPrewarm) {
  const std::string path = scratch.path("used.json");
  const Runtime runtime = open({.record_path = path.c_str(), .strict = JITNEY_SWITCH_ON});
  for (const int factor : {1, 2}) {
    KernelOptions large = scale_kernel(factor);
    large.code.append(core::kMaxJsonBytes / 2 + factor, ' ');
    error_of(JITNEY_ERROR_NOT_CACHED, [&] { status_of(runtime, large); });
  }
  for (const std::string& recording : {contents_of(path), runtime.recording()}) {
    const std::vector<JsonNode> items = parsed(recording)["kernels"].items();
    ASSERT_THAT(items, SizeIs(2));
    EXPECT_THAT(open().prewarm(R"({"arch": 90, "kernels": )" + items[1].dump() + '}'),
                AllOf(HasSubstr(R"("failed": 1)"), HasSubstr("the recording lacks kernels")));
  }
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("size limit of 16.0 MiB")));
}

TEST_F(Settings, TheCacheFolderComesFromTheOptionsThenTheEnvironment) {
  Child child([] {
    const auto folder = [](jitney_runtime_options options = {}) {
      return parsed(Runtime(options).cache_command("stats"))["folders"]
          .items()
          .at(0)["path"]
          .text();
    };
    setenv("HOME", "/absent/home", 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    EXPECT_EQ(folder(), "/absent/home/.cache/jitney");
    setenv("XDG_CACHE_HOME", "/absent/xdg", 1);
    EXPECT_EQ(folder(), "/absent/xdg/jitney");
    setenv("JITNEY_CACHE_DIR", "~/own", 1);
    EXPECT_EQ(folder(), "/absent/home/own");
    EXPECT_EQ(folder({.cache_dir = "/absent/option"}), "/absent/option");
    return HasFailure() ? 1 : 0;
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(Settings, TheToolkitsFoldersAreResolvedWhenTheRuntimeIsCreated) {
  scratch.write("home/first/cuda_first.h", "");
  scratch.write("second/cuda_second.h", "");
  Child child([&] {
    setenv("HOME", scratch.path("home").c_str(), 1);
    std::filesystem::current_path(scratch.root());
    const Runtime runtime = open({.toolkit_include = "~/first:second"});
    std::filesystem::current_path("/");
    status_of(runtime,
              {.code = "#include <cuda_first.h>\n#include <cuda_second.h>\n__global__ void k() {}",
               .entry = "k",
               .arch = "sm_90"});
    return 0;
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(Settings, BadValuesAreRefusedByName) {
  for (const char* variable : {"JITNEY_STRICT", "JITNEY_CACHE_MAX_SIZE", "JITNEY_LOCK_TIMEOUT_MS",
                               "JITNEY_COMPILE_THREADS"}) {
    setenv(variable, "lots", 1);
    EXPECT_THAT(refusal_of([&] { open(); }), AllOf(HasSubstr(variable), HasSubstr("lots")));
    unsetenv(variable);
  }
  EXPECT_THAT(refusal_of([&] { open({.compile_threads = -1}); }), HasSubstr("compile_threads"));
}

}  // namespace
}  // namespace jitney::testing
